package live

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"
)

// tail follows a file by its name.
type tail struct {
	path   string
	lines  *lineSplitter
	file   *os.File
	offset int64
	// head is how the file began. It shows a truncation even if the file has grown again since.
	head []byte
}

const headBytes = 256

func (t *tail) run(ctx context.Context) {
	defer t.close()
	var reported string
	for {
		if err := t.poll(); err != nil && !errors.Is(err, fs.ErrNotExist) && err.Error() != reported {
			reported = err.Error()
			t.lines.log.Warn("the decision log cannot be read", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollInterval):
		}
	}
}

func (t *tail) poll() error {
	named, nameErr := os.Stat(t.path)
	if t.file != nil {
		opened, err := t.file.Stat()
		if err == nil {
			err = t.readTo(opened.Size()) // A rotated file is read to its end first.
		}
		if err != nil || nameErr != nil || os.SameFile(opened, named) {
			return errors.Join(err, nameErr)
		}
		t.close()
	}
	if nameErr != nil {
		return nameErr
	}
	file, err := os.OpenFile(t.path, openWithoutWaiting, 0)
	if err != nil {
		return err
	}
	// What lies further back would not fit in the feed.
	t.file, t.head, t.offset = file, nil, max(0, named.Size()-maxRecentBytes)
	return t.readTo(named.Size())
}

func (t *tail) readTo(size int64) error {
	head := make([]byte, headBytes)
	n, err := t.file.ReadAt(head, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if size < t.offset || !bytes.HasPrefix(head[:n], t.head) {
		t.offset = 0
		t.lines.endLine()
	}
	t.head = head[:n]
	read, err := io.Copy(t.lines, io.NewSectionReader(t.file, t.offset, size-t.offset))
	t.offset += read
	return err
}

func (t *tail) close() {
	if t.file != nil {
		t.lines.endLine()
		_ = t.file.Close() // Nothing was written.
		t.file = nil
	}
}
