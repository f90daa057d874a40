// Command benchadapter times one operation of the public API, for the scripts in bench/.
//
//	benchadapter FOLDER score|decode|smooth|em THREADS
//
// FOLDER holds model.json, observations.npy and lengths.npy. It prints the fastest call's seconds,
// and that call's log-probability. If CPUPROFILE names a file, it runs longer and writes a profile there.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strconv"
	"time"

	"codeberg.org/sbinet/npyio"

	"github.com/trellis-hmm/trellis"
	"github.com/trellis-hmm/trellis/internal/binding"
	"github.com/trellis-hmm/trellis/series"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(args []string) error {
	if len(args) != 3 {
		return errors.New("usage: benchadapter FOLDER OPERATION THREADS")
	}
	threads, err := strconv.Atoi(args[2])
	if err != nil {
		return err
	}
	runtime.GOMAXPROCS(threads)
	model, data, err := load(args[0])
	if err != nil {
		return err
	}
	call, known := operations(model, data)[args[1]]
	if !known {
		return fmt.Errorf("unknown operation %q", args[1])
	}
	budget := 300 * time.Millisecond
	if path := os.Getenv("CPUPROFILE"); path != "" {
		out, err := os.Create(path)
		if err != nil {
			return err
		}
		if err := pprof.StartCPUProfile(out); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
		budget *= 10
	}
	best, logProb := time.Hour, 0.0
	var spent time.Duration
	for calls := 0; calls < 2 || spent < budget; calls++ {
		began := time.Now()
		logProb, err = call()
		if err != nil {
			return err
		}
		took := time.Since(began)
		best = min(best, took)
		spent += took
	}
	return json.NewEncoder(os.Stdout).Encode(map[string]float64{"seconds": best.Seconds(), "logprob": logProb})
}

func operations(model *trellis.Model, data *series.Batch) map[string]func() (float64, error) {
	var w trellis.Workspace
	return map[string]func() (float64, error){
		"score":  func() (float64, error) { r, err := w.Score(model, data); return r.Total, err },
		"decode": func() (float64, error) { r, err := w.Decode(model, data); return r.Total, err },
		"smooth": func() (float64, error) { r, err := w.Smooth(model, data); return r.Total, err },
		"em":     func() (float64, error) { _, logLik, err := binding.Reestimate(&w, model, data); return logLik, err },
	}
}

// load leaves the observations as the file has them. Queries do all the checking and rearranging.
func load(folder string) (*trellis.Model, *series.Batch, error) {
	read := func(name string, parse func(*os.File) error) error {
		file, err := os.Open(filepath.Join(folder, name))
		if err != nil {
			return err
		}
		return errors.Join(parse(file), file.Close())
	}
	var model *trellis.Model
	if err := read("model.json", func(f *os.File) (err error) { model, err = trellis.Load(f); return err }); err != nil {
		return nil, nil, err
	}
	data := model.Schema().Empty()
	var observations any = &data.Numbers.Values
	if len(data.Symbols.Columns) > 0 {
		observations = &data.Symbols.Codes
	}
	var lengths []int64
	err := errors.Join(
		read("observations.npy", func(f *os.File) error { return npyio.Read(f, observations) }),
		read("lengths.npy", func(f *os.File) error { return npyio.Read(f, &lengths) }),
	)
	for _, length := range lengths {
		data.Lengths = append(data.Lengths, int(length))
	}
	return model, data, err
}
