//go:build !windows

package files

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/google/renameio/v2"
)

func replace(path string, fill func(io.Writer) error) (err error) {
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Cleanup()) }()
	if err := fill(file); err != nil {
		return err
	}
	err = takeOwner(file.File, path)
	if errors.Is(err, fs.ErrPermission) { // only root can give a file away
		return overwrite(path, file.File)
	}
	if err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// takeOwner gives a new file the owner and the group of the one that it will replace, if there is one.
func takeOwner(file *os.File, old string) error {
	var was, is syscall.Stat_t
	err := syscall.Stat(old, &was)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := errors.Join(err, syscall.Stat(file.Name(), &is)); err != nil {
		return err
	}
	if is.Uid == was.Uid && is.Gid == was.Gid {
		return nil
	}
	return file.Chown(int(was.Uid), int(was.Gid))
}

// overwrite copies a finished file into another.
func overwrite(path string, finished *os.File) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, io.NewSectionReader(finished, 0, math.MaxInt64))
	return errors.Join(err, file.Close())
}

// isDescriptor reports whether a resolved path is one of the program's open descriptors, as /dev/stdout is.
func isDescriptor(target string) bool {
	descriptors, err := filepath.EvalSymlinks("/dev/fd")
	return err == nil && filepath.Dir(target) == descriptors
}

// openStream shares a descriptor's position. Opened again by name, a redirected log would be written from its start.
func openStream(target string) (*os.File, error) {
	if !isDescriptor(target) {
		return os.OpenFile(target, os.O_WRONLY, 0)
	}
	number, err := strconv.Atoi(filepath.Base(target))
	if err != nil {
		return nil, fs.ErrNotExist
	}
	duplicate, err := syscall.Dup(number)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(duplicate), target), nil
}
