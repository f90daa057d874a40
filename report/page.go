package report

import (
	"bufio"
	"embed"
	"encoding/json"
	"html/template"
	"io"
	"sync"

	"github.com/trellis-hmm/trellis"
)

//go:embed page/*.* page/lib/*.js page/lib/*.LICENSE
var files embed.FS

// A page is all that the template reads. The template escapes it.
type page struct {
	Title, Opening               string
	Notes, Conditions            []string
	Fit                          *trellis.FitSummary
	Blocks, Surprises, Intervals table
	Charts                       struct {
		Groups     []group         `json:"groups"`
		Timeline   json.RawMessage `json:"timeline"`
		Transition [][]float64     `json:"transition"`
		Effects    []effect        `json:"effects"`
		Fits       []fit           `json:"fits"`
		Residuals  []residualCheck `json:"residuals"`
	}
}

// embedded gives one of our own files, which need no escaping.
func embedded[T ~string](name string) (T, error) {
	text, err := files.ReadFile("page/" + name)
	return T(text), err
}

var layout = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page.html").Funcs(template.FuncMap{
		"script": embedded[template.JS], "style": embedded[template.CSS], "text": embedded[string],
		"percent": percent, "grouped": grouped, "listed": listed,
	}).ParseFS(files, "page/page.html"))
})

func (p *page) write(w io.Writer) error {
	buffered := bufio.NewWriter(w)
	if err := layout().Execute(buffered, p); err != nil {
		return err
	}
	return buffered.Flush()
}
