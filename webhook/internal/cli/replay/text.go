package replay

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

const (
	bufferBytes = 256 << 10
	// headBytes is how much of an input tells its format.
	headBytes = 64 << 10
)

var (
	gzipMagic     = []byte{0x1f, 0x8b}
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

// asText undoes gzip and wide encodings.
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
	var decoder transform.Transformer
	switch head, _ := in.Peek(4); {
	case len(head) < 4:
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")), bytes.HasPrefix(head, []byte("PK\x03\x04")), bytes.HasPrefix(head, []byte("\xfd7zX")), bytes.HasPrefix(head, []byte("BZh")):
		return nil, errors.New("it is compressed, and not with gzip; unpack it into standard input")
	case bytes.Equal(head, []byte{0xFF, 0xFE, 0, 0}), bytes.Equal(head, []byte{0, 0, 0xFE, 0xFF}):
		decoder = utf32.UTF32(utf32.LittleEndian, utf32.UseBOM).NewDecoder()
	case head[0] == 0xFF && head[1] == 0xFE, head[0] != 0 && head[1] == 0:
		decoder = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder()
	case head[0] == 0xFE && head[1] == 0xFF, head[0] == 0 && head[1] != 0:
		decoder = unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder()
	case bytes.HasPrefix(head, byteOrderMark):
		_, _ = in.Discard(len(byteOrderMark)) // It is buffered.
	}
	if decoder != nil {
		in = buffer(transform.NewReader(in, decoder))
	}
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
