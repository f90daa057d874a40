package report

import (
	"bytes"
	"context"
	"encoding/xml"
	"fmt"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/internal/modeltest"
	"github.com/trellis-hmm/trellis/series"
)

// A tab is headless Chromium. Any console message, or request to the network, fails its test.
type tab struct {
	*testing.T
	ctx context.Context
}

func newTab(t *testing.T) tab {
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("no chromium on the PATH, so the page is not tried in a browser")
	} else if testing.Short() {
		t.Skip("slow")
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)

	var lock sync.Mutex
	var faults []string
	err = chromedp.Listen(ctx, func(event any) {
		lock.Lock()
		defer lock.Unlock()
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			faults = append(faults, e.ExceptionDetails.Exception.Description)
		case *runtime.EventConsoleAPICalled:
			faults = append(faults, fmt.Sprintf("console: %s", e.Args[0].Value))
		case *log.EventEntryAdded:
			faults = append(faults, e.Entry.Text)
		case *network.EventRequestWillBeSent:
			if scheme, _, _ := strings.Cut(e.Request.URL, ":"); !slices.Contains([]string{"file", "blob", "data"}, scheme) {
				faults = append(faults, "request: "+e.Request.URL)
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		lock.Lock()
		defer lock.Unlock()
		for _, fault := range faults {
			t.Error(fault)
		}
	})
	return tab{t, ctx}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

func (b tab) open(m *trellis.Model, data *series.Batch, o Options) {
	b.Helper()
	var text bytes.Buffer
	path := filepath.Join(b.TempDir(), "page.html")
	if err := os.WriteFile(path, must(&text, Write(b.ctx, &text, m, data, o)).Bytes(), 0o600); err != nil {
		b.Fatal(err)
	}
	b.do(chromedp.Navigate("file://" + path))
	b.wants(`document.querySelector("#timeline svg")`)
	if data.Steps() > 1 { // one step says nothing of stays
		b.wants(`document.querySelector("#stays svg")`)
	}
}

// wants waits for something to hold in the page.
func (b tab) wants(condition string) {
	b.Helper()
	if _, err := chromedp.Run(b.ctx, chromedp.Poll[bool]("Boolean("+condition+")", chromedp.WithPollingTimeout(15*time.Second))); err != nil {
		b.Fatalf("%s: %v", condition, err)
	}
}

func (b tab) shows(selector string, texts ...string) {
	b.Helper()
	for _, text := range texts {
		b.wants(fmt.Sprintf("document.querySelector(%q).textContent.includes(%q)", selector, text))
	}
}

// across gives a point so far across the main figure's time axis.
func (b tab) across(share float64) (x, y float64) {
	box := must(chromedp.Run(b.ctx, chromedp.Evaluate[map[string]float64](`document.querySelector("#timeline .overlay").getBoundingClientRect().toJSON()`)))
	return box["x"] + share*box["width"], box["y"] + 60
}

func (b tab) hover(share float64) {
	x, y := b.across(share)
	b.do(chromedp.MouseEvent(chromedp.MouseMoved, x, y))
}

func (b tab) download(button, name string) []byte {
	folder := b.TempDir()
	must(chromedp.Call(b.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: folder}))
	b.do(chromedp.Click(chromedp.CSS(button)))
	for {
		if saved, _ := os.ReadFile(filepath.Join(folder, name)); len(saved) > 0 {
			return saved
		}
		b.do(chromedp.Sleep(20 * time.Millisecond))
	}
}

func TestInABrowser(t *testing.T) {
	const markup = `</script><img src=x onerror=fail()>`
	b := newTab(t)
	values := make([]float64, 100)
	values[10], values[70] = 1.5, 101.25
	data := series.OfNumbers("x"+markup, values...)
	data.Lengths, data.Names = []int{60, 40}, []string{"north", "south" + markup}
	b.do(chromedp.EmulateViewport(1100, 900))
	b.open(regimes("calm", markup, "x"+markup), data, Options{Title: markup, Axis: markup, Label: func(row int) string { return fmt.Sprint(1900 + row) }})

	b.hover(0.705)
	b.shows("#tip", "sequence south"+markup+", 1970 (step 11)", "x"+markup+": 101.25", markup+" 100.0%")

	left, y := b.across(0.055)
	right, _ := b.across(0.245)
	b.do(chromedp.DragAndDropXY(left, y, right, y))
	b.shows("#shown", "1905 to 1924")
	b.shows("#timeline", "1910")
	b.hover(5.5 / 20)
	b.shows("#tip", "1910", ": 1.5", "decoded: calm")
	b.do(chromedp.Click(chromedp.CSS("#later")))
	b.shows("#shown", "1915 to 1934")
	b.do(chromedp.Click(chromedp.CSS("#reset")))
	b.shows("#shown", "1900 to 1999")

	b.do(chromedp.SendKeys(chromedp.CSS("#picker"), "s"))
	b.shows("#shown", "1960 to 1999 (steps 1 to 40)")
	b.wants(`document.images.length === 0`)

	if err := xml.Unmarshal(b.download("#save-svg", "states.svg"), new(struct{})); err != nil {
		t.Errorf("the SVG: %v", err)
	}
	if size, err := png.DecodeConfig(bytes.NewReader(b.download("#save-png", "states.png"))); err != nil || size.Width != 2880 {
		t.Errorf("the PNG: %v, %+v", err, size)
	}

	// Every kind of panel, on a phone, from thinned data down to single steps.
	b.do(chromedp.EmulateViewport(360, 740))
	m, data := windy()
	b.open(m, data, Options{})
	b.shows("main", "Moves by place", "on its boundary")
	for _, c := range []struct {
		family string
		steps  int
	}{{"categorical", 1}, {"categorical", 70_000}, {"word", 40}, {"poisson", 70_000}, {"ar", 200}, {"ring", 200}} {
		m := ring(50, 1)
		if c.family != "ring" {
			m = must(trellis.Load(bytes.NewReader(must(os.ReadFile("../testdata/models/" + c.family + ".json")))))
		}
		b.open(m, modeltest.Sample(m, c.steps), Options{})
		b.wants(`document.documentElement.scrollWidth <= 360`)
		must(chromedp.Run(b.ctx, chromedp.Evaluate[chromedp.Void](`document.querySelector("#timeline").scrollIntoView()`)))
		b.hover(0.5)
		b.shows("#tip", "decoded: ")
		must(chromedp.Run(b.ctx, chromedp.Evaluate[chromedp.Void](`for (let k = 0; k < 16; k++) document.querySelector("#zoom-in").click()`)))
	}
}
