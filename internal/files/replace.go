package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Replace writes a file atomically: if fill fails, or the program dies, an existing one stays as it was.
// It writes through links, and keeps the file's owner and permissions. A device, a pipe or an open
// descriptor such as /dev/stdout is written as it is.
func Replace(path string, fill func(io.Writer) error) error {
	var failed error
	err := write(resolve(path), func(w io.Writer) error {
		failed = fill(w)
		return failed
	})
	if err != nil && failed == nil {
		return unwritable(path, err)
	}
	return err
}

func write(target string, fill func(io.Writer) error) error {
	if err := checkExisting(target); err != nil {
		return err
	}
	if !isStream(target) {
		return replace(target, fill)
	}
	stream, err := openStream(target)
	if err != nil {
		return err
	}
	return errors.Join(fill(stream), stream.Close())
}

// CheckWritable finds out whether [Replace] could write a file, before the work that fills it.
func CheckWritable(path string) error {
	target := resolve(path)
	err := checkExisting(target)
	if err == nil && !isStream(target) {
		err = checkFolder(filepath.Dir(target))
	}
	if err != nil {
		return unwritable(path, err)
	}
	return nil
}

// checkExisting refuses a folder, and a file that is protected, which a rename would replace all the same.
func checkExisting(target string) error {
	info, err := os.Stat(target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.IsDir():
		return syscall.EISDIR
	case isStream(target):
		return nil
	}
	file, err := os.OpenFile(target, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return file.Close()
}

func checkFolder(folder string) error {
	probe, err := os.CreateTemp(folder, ".trellis")
	if err != nil {
		return err
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// unwritable names the user's path, and not that of a temporary file.
func unwritable(path string, err error) error {
	cause, wrapped := errors.AsType[*fs.PathError](err)
	if wrapped {
		err = cause.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

func isStream(target string) bool {
	info, err := os.Stat(target)
	return isDescriptor(target) || err == nil && !info.Mode().IsRegular()
}

// Same reports whether two paths name one file, which need not exist yet.
func Same(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(infoA, infoB)
	}
	a, b = resolve(a), resolve(b)
	folderA, errA := os.Stat(filepath.Dir(a))
	folderB, errB := os.Stat(filepath.Dir(b))
	return errA == nil && errB == nil && os.SameFile(folderA, folderB) && filepath.Base(a) == filepath.Base(b)
}

// resolve follows links. Unlike filepath.EvalSymlinks, it follows one whose target does not exist yet,
// and stops at an open descriptor.
func resolve(path string) string {
	const mostLinks = 255 // opening the path then reports the loop
	for range mostLinks {
		folder, name := filepath.Split(path)
		folder, err := filepath.EvalSymlinks(folder + ".")
		if err != nil {
			return path
		}
		path = filepath.Join(folder, name)
		target, err := os.Readlink(path)
		if err != nil || isDescriptor(path) {
			return path
		}
		path = target
		if !filepath.IsAbs(target) {
			path = folder + string(filepath.Separator) + target // Join would take ".." out before any link in it is followed
		}
	}
	return path
}
