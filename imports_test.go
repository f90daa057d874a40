package trellis_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// The list says what is allowed, so that a new library for files, plots or flags cannot slip in.
func TestTheLibraryImportsOnlyArithmetic(t *testing.T) {
	allowed := regexp.MustCompile(`^(github\.com/trellis-hmm/trellis($|/(emission|series|internal/))|gonum\.org/v1/gonum/|golang\.org/x/sys/cpu$)`)
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", ".").Output()
	if err != nil || !strings.Contains(string(out), "trellis/series") {
		t.Fatalf("%v: %s", err, out)
	}
	for _, path := range strings.Fields(string(out)) {
		if !allowed.MatchString(path) {
			t.Errorf("the library imports %s", path)
		}
	}
}

func TestTheTableOfPackagesIsTrue(t *testing.T) {
	const module = "github.com/trellis-hmm/trellis"
	_, table, _ := strings.Cut(string(must(os.ReadFile("docs/architecture.md"))), "| Package |")
	table, _, _ = strings.Cut(table, "\n\n")
	rows := map[string]int{}
	for row, line := range strings.Split(table, "\n")[2:] {
		for name := range strings.SplitSeq(strings.Split(line, "|")[1], ",") {
			rows[module+"/"+strings.Trim(name, "` ")] = row + 1
		}
	}
	rows[module] = rows[module+"/trellis"]
	forDevelopers := regexp.MustCompile(`/(reference|modeltest|gen)$`)
	out := must(exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output())
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		if forDevelopers.MatchString(paths[0]) {
			continue
		}
		if rows[paths[0]] == 0 {
			t.Errorf("%s is not in the table", paths[0])
		}
		for _, path := range paths[1:] {
			if strings.HasPrefix(path, module) && rows[path] <= rows[paths[0]] {
				t.Errorf("%s imports %s, which is not below it", paths[0], path)
			}
		}
	}
}
