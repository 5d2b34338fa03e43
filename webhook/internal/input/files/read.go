package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/stile-policy/stile/engine"
)

// Read returns the content of a file of at most [engine.MaxFileSize] bytes. The
// path [Stdin] reads stdin, which is nil where there is none to read.
func Read(path string, stdin io.Reader) ([]byte, error) {
	if path == Stdin {
		if stdin == nil {
			return nil, errNoStdin
		}
		return readAtMost(Name(path), stdin, 0)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, pathError(path, err)
	}
	defer func() { _ = file.Close() }() // Nothing was written.
	info, err := file.Stat()
	if err != nil {
		return nil, pathError(path, err)
	}
	if info.Size() > engine.MaxFileSize {
		return nil, tooLarge(path)
	}
	return readAtMost(path, file, int(info.Size()))
}

var errNoStdin = errors.New(Stdin + ": standard input cannot be read here")

// Open is [Read] for a file of any size. The reader's errors name the file too.
func Open(path string, stdin io.Reader) (io.ReadCloser, error) {
	if path == Stdin {
		if stdin == nil {
			return nil, errNoStdin
		}
		return namedReader{io.NopCloser(stdin), Name(path)}, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, pathError(path, err)
	}
	return namedReader{file, path}, nil
}

type namedReader struct {
	io.ReadCloser
	name string
}

func (r namedReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = pathError(r.name, err)
	}
	return n, err
}

// Name returns what to call a path in a message.
func Name(path string) string {
	if path == Stdin {
		return "<stdin>"
	}
	return path
}

func readAtMost(name string, from io.Reader, sizeHint int) ([]byte, error) {
	content := bytes.NewBuffer(make([]byte, 0, sizeHint+bytes.MinRead))
	if _, err := content.ReadFrom(io.LimitReader(from, engine.MaxFileSize+1)); err != nil {
		return nil, pathError(name, err)
	}
	if content.Len() > engine.MaxFileSize {
		return nil, tooLarge(name)
	}
	return content.Bytes(), nil
}

func tooLarge(name string) error {
	return fmt.Errorf("%s: larger than the limit of %d MiB; split it", name, engine.MaxFileSize>>20)
}
