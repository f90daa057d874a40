package files

import (
	"io"
	"os"

	"github.com/natefinch/atomic"
)

func replace(path string, fill func(io.Writer) error) error {
	r, w := io.Pipe()
	filled := make(chan struct{})
	go func() {
		defer close(filled)
		w.CloseWithError(fill(w))
	}()
	err := atomic.WriteFile(path, r)
	r.CloseWithError(err)
	<-filled
	return err
}

func isDescriptor(string) bool { return false }

func openStream(target string) (*os.File, error) { return os.OpenFile(target, os.O_WRONLY, 0) }
