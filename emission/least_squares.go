package emission

import "gonum.org/v1/gonum/floats"

// A leastSquares is the weighted regression of some responses on some inputs and a constant.
type leastSquares struct {
	weight float64     // 0 if there were no data
	means  []float64   // of the responses, then of the inputs
	total  []float64   // each one's sum of squares about its mean
	slopes [][]float64 // response × input
	left   [][]float64 // the sums of products of the residuals
}

// regress takes the lower half of the products of (1, responses, inputs) with itself. It is
// Gauss-Jordan elimination in a fixed order, so that an input which the earlier ones explain to within
// rounding gets a slope of exactly 0, whatever its units.
func regress(sums []float64, responses, inputs int) leastSquares {
	d := responses + inputs
	weight, means, squares := scatter(sums, make([]float64, d))
	fit := leastSquares{weight, means, make([]float64, d), rowsOf(make([]float64, responses*inputs), inputs), nil}
	rows := rowsOf(squares, d)
	var used []int
	for i := range d {
		fit.total[i] = squares[i*d+i]
		if i < responses || rows[i][i] <= 1e-12*(fit.total[i]+weight*means[i]*means[i]) {
			continue
		}
		used = append(used, i)
		for other := range rows {
			if other != i {
				floats.AddScaled(rows[other], -rows[other][i]/rows[i][i], rows[i])
			}
		}
	}
	for r, slopes := range fit.slopes {
		for _, i := range used {
			slopes[i-responses] = rows[i][r] / rows[i][i]
		}
		rows[r][r] = max(rows[r][r], 1e-15*fit.total[r])
		fit.left = append(fit.left, rows[r][:responses])
	}
	return fit
}

// inputMeans is the part of means that is the inputs'.
func (f *leastSquares) inputMeans() []float64 { return f.means[len(f.slopes):] }

// intercept is a response's fitted value where all inputs are 0.
func (f *leastSquares) intercept(response int) float64 {
	return f.means[response] - floats.Dot(f.slopes[response], f.inputMeans())
}
