//go:build unix

package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/trellis-hmm/trellis"
)

// A clone is a folder that holds the examples, as a user's does.
type clone struct {
	*testing.T
	folder string
}

func newClone(t *testing.T) clone {
	c := clone{t, t.TempDir()}
	if err := os.CopyFS(filepath.Join(c.folder, "examples"), os.DirFS("../../examples")); err != nil {
		t.Fatal(err)
	}
	return c
}

// shell runs a command line, and gives both of its outputs.
func (c clone) shell(line string) (string, error) {
	ctx, cancel := context.WithTimeout(c.Context(), 2*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, "sh", "-c", strings.ReplaceAll(line, "go run ./cmd/trellis", "trellis"))
	command.Dir, command.WaitDelay = c.folder, time.Second
	out, err := command.CombinedOutput()
	return string(out), err
}

func readFile(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// TestManualSessions runs each console block, and wants the lines that it shows, in order. "…" stands for lines left out.
func TestManualSessions(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	for _, page := range []string{"README.md", "docs/tutorial.md", "docs/report.md", "docs/explain.md", "docs/guide.md", "docs/tagging.md", "docs/classifying.md", "docs/structure.md", "docs/covariates.md", "docs/command.md", "docs/live.md", "docs/files.md", "docs/genomes.md", "docs/time.md", "docs/fitting.md", "docs/model.md"} {
		c, blocks := newClone(t), regexp.MustCompile("(?s)```console(\n.*?)\n```").FindAllStringSubmatch(readFile(t, "../../"+page), -1)
		if len(blocks) == 0 {
			t.Errorf("%s has no session", page)
		}
		for _, block := range blocks {
			for _, session := range strings.Split(block[1], "\n$ ")[1:] {
				lines := strings.Split(session, "\n")
				out, err := c.shell(lines[0])
				rest, found := out, err == nil
				for _, want := range lines[1:] {
					if found && want != "…" {
						_, rest, found = strings.Cut(rest, want)
					}
				}
				if !found {
					t.Errorf("%s shows\n%s\nbut the result is %v\n%s", page, session, err, out)
				}
			}
		}
	}
}

func verbs(c clone) (names []string) {
	help, _ := c.shell("trellis --help")
	_, list, _ := strings.Cut(help, "Available Commands:\n")
	list, _, _ = strings.Cut(list, "\n\n")
	for line := range strings.Lines(list) {
		if name := strings.Fields(line)[0]; name != "help" && name != "completion" {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		c.Fatalf("no verbs in\n%s", help)
	}
	return names
}

// Each verb has an example that runs. The others may fail only for want of the user's own files.
func TestHelpExamples(t *testing.T) {
	c := newClone(t)
	if out, err := c.shell("trellis fit examples/nile.csv --states 2 --column volume -o nile.json"); err != nil {
		t.Fatal(out)
	}
	for _, verb := range append(verbs(c), "") {
		help, _ := c.shell("trellis " + verb + " --help")
		_, examples, _ := strings.Cut(help, "Examples:\n")
		examples, _, _ = strings.Cut(examples, "\n\n")
		ran := false
		for line := range strings.Lines(examples) {
			out, err := c.shell(line)
			ran = ran || err == nil
			if err != nil && !strings.Contains(out, "no such file") {
				t.Errorf("%s%s", line, out)
			}
		}
		if !ran {
			t.Errorf("no example of %q runs", verb)
		}
	}
}

func TestTheManualNamesEveryVerbAndFlag(t *testing.T) {
	c, page := newClone(t), readFile(t, "../../docs/command.md")
	for _, verb := range verbs(c) {
		help, _ := c.shell("trellis " + verb + " --help")
		for _, name := range append(regexp.MustCompile(`--[a-z-]+`).FindAllString(help, -1), "trellis "+verb) {
			if !strings.Contains(page, name) {
				t.Errorf("docs/command.md lacks %q, of %s", name, verb)
			}
		}
	}
}

// Nothing tells a pipe that the search has begun, so the signal comes later and later until it lands there.
func TestCtrlCSavesBesideAnExistingModel(t *testing.T) {
	c := newClone(t)
	precious, partial := filepath.Join(c.folder, "model.json"), filepath.Join(c.folder, "model.partial1.json")
	if err := os.WriteFile(precious, []byte("precious"), 0o600); err != nil {
		t.Fatal(err)
	}
	for wait := 200 * time.Millisecond; wait < time.Minute; wait *= 2 {
		ctx, cancel := context.WithTimeout(t.Context(), wait)
		fit := exec.CommandContext(ctx, "trellis", "fit", "../../examples/opticks_50k.txt", "--tokens", "chars", "--states", "8-200", "-o", precious)
		fit.Cancel = func() error { return fit.Process.Signal(os.Interrupt) }
		out, _ := fit.CombinedOutput()
		cancel()
		if readFile(t, precious) != "precious" {
			t.Fatal("the existing file is replaced")
		}
		if _, err := os.Stat(partial); err != nil {
			continue
		}
		m, err := trellis.Load(strings.NewReader(readFile(t, partial)))
		if err != nil || m.Summary().Converged || fit.ProcessState.ExitCode() != interrupted || !strings.Contains(string(out), partial) {
			t.Fatalf("%v, %v:\n%s", err, fit.ProcessState, out)
		}
		return
	}
	t.Fatal("no model is saved")
}
