// Command bridge is the shared library inside the Python package. Build it with -buildmode=c-shared.
//
// It has one entry (export.go). A call names a verb, and brings the handle of a Go object, arguments
// in JSON, and arrays. Python owns every array, those for results too, so data are read and results
// are written in place. The verbs check each array's size, and Python its type and strides.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/series"
	"github.com/trellis-hmm/trellis/timeline"
)

func main() {}

type call struct {
	handle uint64
	args   string
	arrays [][]byte
}

type verb func(*call) (reply any, err error)

var verbs = map[string]verb{
	"release": release,
	"threads": setThreads, "family_options": familyOptions, "select_columns": selectColumns, "spell": spell,

	"load": load, "save": on(save), "write_file": writeFile, "describe": on(describe),
	"build": build, "tables": on(tables), "long_run": on(longRun),

	"score": on(score), "decode": on(decode), "decode_posterior": on(decodePosterior),
	"filter": on(filter), "smooth": on(smooth), "delayed": on(delayed),
	"segments": segments, "best_paths": on(bestPaths), "draw_paths": on(drawPaths),
	"sample": on(sample), "simulate": on(simulate),

	"stream": on(newStream), "push": onStream(push), "stream_scores": onStream(streamScores),
	"residuals": onStream(residuals), "checkpoint": onStream(checkpoint), "restore": onStream(restore),
	"forecast_width": onStream(forecastWidth), "forecast": onStream(forecast),

	"time_candidates": timeCandidates, "arrange": arrange, "fill_arranged": on(fillArranged), "with_timing": on(withTiming),
	"note_times": onStream(noteTimes), "check_suspect": checkSuspect, "suspect_rows": suspectRows,

	"held_to": on(heldTo), "evaluate": on(evaluate), "classify": classify,
	"report": on(page), "explain": on(lesson),

	"fit": fit, "await": on(await), "reestimate": on(reestimate),
	"likelihood": on(newLikelihood), "gradient": on(gradient), "model_at": on(modelAt),
	"fit_remote": fitRemote, "answer": on(answer), "task": loadTask, "expect": on(expect),
}

// A failure is an error, sorted for Python's exceptions.
type failure struct {
	Kind    string        `json:"kind"`
	Message string        `json:"message"`
	Place   *series.Place `json:"place"`
	Errno   syscall.Errno `json:"errno"` // if the system refused
}

func failureOf(err error) failure {
	kind := "data"
	switch {
	case is[*trellis.ImpossibleError](err):
		kind = "impossible"
	case is[*trellis.ModelError](err), errors.Is(err, trellis.ErrOtherModel):
		kind = "model"
	case is[trellis.OptionError](err), is[timeline.OptionError](err):
		kind = "option"
	}
	if doubt, ok := errors.AsType[*trellis.CodeError](err); ok {
		err = fmt.Errorf("%w; if it is one, replace it with NaN, and if it is data, set keep=[%s]", err, doubt.Text())
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	return failure{kind, err.Error(), series.PlaceOf(err), errno}
}

func is[E error](err error) bool { return errors.As(err, new(E)) }

// run turns a panic into a failure, because it would end the interpreter.
func (c *call) run(name string) (reply []byte) {
	fail := func(f failure) { reply, _ = json.Marshal(map[string]failure{"error": f}) }
	defer func() {
		if cause := recover(); cause != nil {
			fail(failure{Kind: "bug", Message: fmt.Sprintf("a fault in Trellis, in %s: %v\n%s", name, cause, debug.Stack())})
		}
	}()
	value, err := verbs[name](c)
	if err == nil && value != nil {
		reply, err = json.Marshal(map[string]any{"value": value})
	}
	if err != nil {
		fail(failureOf(err))
	}
	return reply
}

// parse reads the arguments, if there are any.
func (c *call) parse(into any) error {
	if c.args == "" {
		return nil
	}
	decoder := json.NewDecoder(strings.NewReader(c.args))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return trellis.OptionError(fmt.Sprintf("%s cannot be this %s; it takes %v", wrong.Field, wrong.Value, wrong.Type))
	} else if err != nil {
		return trellis.OptionError(strings.Replace(err.Error(), "json: unknown field", "there is no option", 1))
	}
	return nil
}

func setThreads(c *call) (any, error) {
	var threads int
	if err := c.parse(&threads); err != nil {
		return nil, err
	}
	if threads > 0 {
		runtime.GOMAXPROCS(threads)
	} else {
		runtime.SetDefaultGOMAXPROCS()
	}
	return nil, nil
}
