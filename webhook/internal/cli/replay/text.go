package replay

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	bufferBytes = 256 << 10
	// headBytes is how much of an input tells its format.
	headBytes = 64 << 10
)

var (
	gzipMagic     = []byte{0x1f, 0x8b}
	otherMagics   = []string{"\x28\xb5\x2f\xfd", "PK\x03\x04", "\xfd7zX", "BZh"}
	byteOrderMark = []byte("\uFEFF")
)

// stickyReader repeats an error, which a bufio.Reader gives only once, to its Peek.
type stickyReader struct {
	io.Reader
	err error
}

func (s *stickyReader) Read(into []byte) (n int, _ error) {
	if s.err == nil {
		n, s.err = s.Reader.Read(into)
	}
	if errors.Is(s.err, io.ErrUnexpectedEOF) {
		s.err = errors.New("the compressed data is cut short")
	}
	return n, s.err
}

// asText undoes gzip, and UTF-16 that has a byte order mark.
func asText(from io.Reader) (*bufio.Reader, error) {
	buffer := func(r io.Reader) *bufio.Reader { return bufio.NewReaderSize(&stickyReader{Reader: r}, bufferBytes) }
	in := buffer(from)
	if head, _ := in.Peek(2); bytes.Equal(head, gzipMagic) {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return nil, err
		}
		in = buffer(unzipped)
	}
	head, _ := in.Peek(4)
	if slices.ContainsFunc(otherMagics, func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }) {
		return nil, errors.New("it is compressed, and not with gzip; unpack it into standard input")
	}
	in = buffer(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	// A file whose lines end in CR alone would be one line.
	if head, _ := in.Peek(headBytes); !bytes.Contains(head, []byte("\n")) && bytes.Contains(head, []byte("\r")) {
		in = buffer(oldLineEnds{in})
	}
	return in, nil
}

type oldLineEnds struct{ io.Reader }

func (o oldLineEnds) Read(into []byte) (int, error) {
	n, err := o.Reader.Read(into)
	copy(into, bytes.ReplaceAll(into[:n], []byte("\r"), []byte("\n")))
	return n, err
}
