package report

import (
	"math"

	"github.com/trellis-hmm/trellis/emission"
	"github.com/trellis-hmm/trellis/series"
)

// leastWeight is the expected number of rows below which a state is not described.
const leastWeight = 0.5

// A histogram holds the share of a state's data in each bar, and what the model expects there.
type histogram struct {
	From     float64   `json:"from"`
	Width    float64   `json:"width"`
	Whole    bool      `json:"whole"`
	Observed []float64 `json:"observed"`
	// Fitted is on the same scale. Unless the numbers are whole, it has several points for each bar.
	Fitted []float64 `json:"fitted"`

	fittedWeight float64
}

func barsFor(values int) int { return min(max(int(1.5*math.Sqrt(float64(values))), 12), 40) }

func newHistogram(from, to float64, bars int) histogram {
	return histogram{From: from, Width: (to - from) / float64(bars), Observed: make([]float64, bars)}
}

// histogramOver covers sorted values, but for the outermost half percent at each end.
func histogramOver(sorted []float64, domain *series.Domain) histogram {
	least, most := 0.0, 1.0
	if len(sorted) > 0 {
		tail := len(sorted) / 200
		least, most = sorted[tail], sorted[len(sorted)-1-tail]
	}
	margin := max((most-least)/10, math.Abs(most)*1e-12)
	if most-least < 1e-290 {
		margin = max(margin, 0.5)
	}
	least -= margin
	most += margin
	if domain != nil {
		least = max(least, domain.Min)
		most = min(most, domain.Max)
	}
	if domain == nil || !domain.Whole {
		return newHistogram(least, most, barsFor(len(sorted)))
	}
	least = math.Floor(least)
	most = math.Ceil(most)
	width := math.Ceil((most - least + 1) / 40)
	return histogram{From: least - 0.5, Width: width, Whole: true, Observed: make([]float64, int((most-least)/width)+1)}
}

func (h *histogram) span() float64 { return h.Width * float64(len(h.Observed)) }

func (h *histogram) add(x, weight float64) {
	at := (x - h.From) / h.Width
	if at >= 0 && at <= float64(len(h.Observed)) {
		h.Observed[min(int(at), len(h.Observed)-1)] += weight
	}
}

// expect adds a distribution to the fitted curve.
func (h *histogram) expect(distribution emission.Marginal, domain *series.Domain, weight float64) {
	fine := 3
	if h.Whole {
		fine = 1
	}
	if h.Fitted == nil {
		h.Fitted = make([]float64, fine*len(h.Observed))
	}
	below := distribution.CDF(h.From)
	if domain != nil && h.From == domain.Min { // Any mass at the domain's lower end belongs in the first bar.
		below = 0
	}
	for i := range h.Fitted {
		upTo := distribution.CDF(h.From + h.Width*float64(i+1)/float64(fine))
		h.Fitted[i] += weight * float64(fine) * (upTo - below)
		below = upTo
	}
	h.fittedWeight += weight
}

func (h *histogram) normalise(weight float64) {
	share := func(values []float64, total float64) {
		for i, v := range values {
			values[i] = math.Round(1e4*v/max(total, 1e-9)) / 1e4
		}
	}
	share(h.Observed, max(weight, leastWeight))
	share(h.Fitted, h.fittedWeight)
}
