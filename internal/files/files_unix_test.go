//go:build !windows

package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writing(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	if err != nil || string(got) != want {
		t.Errorf("%s holds %q, %v; want %q", path, got, err, want)
	}
}

func TestADescriptorIsWrittenWhereItStands(t *testing.T) {
	t.Chdir(t.TempDir())
	log, err := os.Create("log")
	must(t, err)
	must(t, writing("before ")(log))
	must(t, os.Symlink(fmt.Sprint("/dev/fd/", log.Fd()), "stdout"))
	must(t, CheckWritable("stdout"))
	must(t, Replace("stdout", writing("ours ")))
	must(t, writing("after")(log))
	must(t, log.Close())
	holds(t, "log", "before ours after")
}

func TestADanglingLinkStaysALink(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.MkdirAll("runs/today", 0o777))
	must(t, os.Symlink("runs/today", "current"))
	must(t, os.Symlink("../model.json", "runs/today/latest"))
	if !Same("current/latest", "./runs/model.json") || Same("current/latest", "model.json") {
		t.Error("the link's target is misplaced")
	}
	must(t, Replace("current/latest", writing("new")))
	holds(t, "runs/model.json", "new")
	_, err := os.Readlink("runs/today/latest")
	must(t, err)
}

func TestTheOwnerStays(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can make another user's file")
	}
	path := filepath.Join(t.TempDir(), "theirs")
	must(t, os.WriteFile(path, []byte("old"), 0o640))
	must(t, os.Chown(path, 1234, 5678))
	must(t, Replace(path, writing("new")))
	var stat syscall.Stat_t
	must(t, syscall.Stat(path, &stat))
	if stat.Uid != 1234 || stat.Gid != 5678 || stat.Mode&0o777 != 0o640 {
		t.Errorf("owner %d:%d, mode %o", stat.Uid, stat.Gid, stat.Mode)
	}
	holds(t, path, "new")
}

func TestAFailureLeavesTheOldFileAlone(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("model.json", []byte("old"), 0o666))
	must(t, CheckWritable("model.json"))
	err := Replace("model.json", func(w io.Writer) error { return errors.Join(writing("half")(w), io.ErrShortWrite) })
	left, _ := os.ReadDir(".")
	if !errors.Is(err, io.ErrShortWrite) || len(left) != 1 {
		t.Errorf("%v, and %d files are left", err, len(left))
	}
	holds(t, "model.json", "old")
}

func TestWhatCannotBeWrittenIsFoundFirst(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.Symlink("loop", "loop"))
	for path, cause := range map[string]error{"nodir/m.json": fs.ErrNotExist, "nodir/": fs.ErrNotExist, ".": syscall.EISDIR, "loop": syscall.ELOOP} {
		err := CheckWritable(path)
		if !errors.Is(err, cause) || !strings.HasPrefix(err.Error(), "cannot write "+path+": ") {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestCompressedFilesReadBack(t *testing.T) {
	const skippable = "\x5e\x2a\x4d\x18\x02\x00\x00\x00hi"
	for _, c := range []struct{ path, lead string }{{"m.json", ""}, {"m.json.GZ", ""}, {"m.zst", ""}, {"m.zst", skippable}} {
		var packed strings.Builder
		must(t, Compress(&packed, c.path, writing("{}")))
		in, err := Unpacked(strings.NewReader(c.lead + packed.String()))
		must(t, err)
		text, err := io.ReadAll(in)
		if err != nil || string(text) != "{}" || (packed.String() == "{}") != (c.path == "m.json") {
			t.Errorf("%s: %q from %q, %v", c.path, text, packed.String(), err)
		}
	}
}
