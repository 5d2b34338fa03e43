// Package spool holds what is too large for memory in a temporary file.
package spool

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// bufferBytes is how much stays in memory, so a small run makes no file.
const bufferBytes = 1 << 20

// ErrUnwritable is in the error of each write that fails, as on a full disk.
var ErrUnwritable = errors.New("a temporary file cannot be written (TMPDIR chooses its folder)")

// File is bytes that are appended, and read at any offset. The zero File is empty.
// Reads may be concurrent with each other, but not with a write.
//
// Only its owner can read the temporary file, and the system removes it however the
// process ends. Where none can be made, as in a read-only container, the bytes stay in memory.
type File struct {
	disk    *os.File
	noDisk  bool
	flushed int64
	tail    []byte
	err     error
}

// Write appends. After an error every write fails.
func (f *File) Write(p []byte) (int, error) {
	if len(f.tail)+len(p) > bufferBytes && f.err == nil {
		f.flush()
	}
	if f.err != nil {
		return 0, f.err
	}
	f.tail = append(f.tail, p...)
	return len(p), nil
}

func (f *File) flush() {
	if f.disk == nil && !f.noDisk {
		disk, err := create(filepath.Join(os.TempDir(), "stile-"+rand.Text()))
		f.disk, f.noDisk = disk, err != nil
	}
	if f.noDisk {
		return
	}
	_, err := f.disk.Write(f.tail)
	if err != nil {
		f.err = fmt.Errorf("%w: %w", ErrUnwritable, err)
		return
	}
	f.flushed += int64(len(f.tail))
	f.tail = f.tail[:0]
}

// Size returns how much has been written.
func (f *File) Size() int64 { return f.flushed + int64(len(f.tail)) }

// ReadAt implements [io.ReaderAt].
func (f *File) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < f.flushed {
		n, err = f.disk.ReadAt(p[:min(int64(len(p)), f.flushed-offset)], offset)
		if err != nil || n == len(p) {
			return n, err
		}
		offset = f.flushed
	}
	n += copy(p[n:], f.tail[min(offset, f.Size())-f.flushed:])
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// Reader reads all that has been written so far.
func (f *File) Reader() io.Reader { return io.NewSectionReader(f, 0, f.Size()) }

// Extent is where some bytes are in a [File].
type Extent struct{ Offset, Size int64 }

// Append is [File.Write] that says where the bytes are.
func (f *File) Append(p []byte) (Extent, error) {
	extent := Extent{f.Size(), int64(len(p))}
	_, err := f.Write(p)
	return extent, err
}

// Bytes returns a copy of what is at an extent.
func (f *File) Bytes(at Extent) ([]byte, error) {
	p := make([]byte, at.Size)
	_, err := f.ReadAt(p, at.Offset)
	return p, err
}

// Close frees the temporary file.
func (f *File) Close() {
	if f.disk != nil {
		_ = f.disk.Close() // What it held is not needed.
	}
}
