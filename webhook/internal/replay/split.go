package replay

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

const bufferBytes = 256 << 10

var (
	byteOrderMark = []byte("\uFEFF")
	tooLong       = fmt.Sprintf("longer than the limit of %d MiB", maxRecordBytes>>20)
)

// sink hears of an input's records. add must copy what it keeps.
type sink struct {
	add func(record) error
	bad func(line int, cause string)
}

var (
	startsYAML = regexp.MustCompile(`^(\s*#.*\n)*\s*(---|%YAML|["']?[A-Za-z]+["']?:\s|\{\s*[A-Za-z])`)
	// startsJSON is JSON that is not one value to a line: an array, an object on several lines, or a List.
	startsJSON = regexp.MustCompile(`^\s*(\[\s*[{\]]|\{[ \t\r]*\n|\{(\s*"(kind|apiVersion|metadata)":\s*("[^"]*"|\{[^{}]*\}),)*\s*"items":|\{.*\n[ \t]+")`)
)

// split tells an input's format by its start, and cuts it into records.
func split(from io.Reader, to sink) error {
	in, err := asText(from)
	if err != nil {
		return err
	}
	switch head, _ := in.Peek(64 << 10); { // The splitter meets any error again.
	case isMostlyLines(head):
	case startsYAML.Match(head):
		return splitYAML(in, to)
	case startsJSON.Match(head) || isWrapped(head):
		return splitJSON(in, to)
	}
	return eachLine(in, to, func(line []byte, number int) error { return to.add(record{text: line, line: number}) })
}

// isMostlyLines keeps a damaged first line from deciding how a whole log is read.
func isMostlyLines(head []byte) bool {
	balance := 0
	for line := range bytes.Lines(head) {
		if trimmed := bytes.TrimSpace(line); isObject(line) && json.Valid(line) {
			balance++
		} else if !isFiller(trimmed) && bytes.HasSuffix(line, []byte("\n")) {
			balance--
		}
	}
	return balance > 0
}

// isFiller tells a trimmed line that holds no record.
func isFiller(line []byte) bool { return len(line) == 0 || line[0] == '#' || string(line) == "---" }

// isWrapped reports whether the first value is sound, and goes on past its line.
func isWrapped(head []byte) bool {
	first := bytes.TrimSpace(head)
	first = first[:endOfValue(first, 0)]
	return isObject(first) && bytes.Contains(first, []byte("\n")) && json.Valid(first)
}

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
	if head, _ := in.Peek(2); bytes.Equal(head, []byte{0x1f, 0x8b}) {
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
	if head, _ := in.Peek(64 << 10); !bytes.Contains(head, []byte("\n")) && bytes.Contains(head, []byte("\r")) {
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

// eachLine passes over a line that is too long, as a bad one.
func eachLine(in *bufio.Reader, to sink, visit func(line []byte, number int) error) error {
	var long []byte
	for number := 1; ; number++ {
		line, err := in.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			for long = append(long[:0], line...); errors.Is(err, bufio.ErrBufferFull); {
				if line, err = in.ReadSlice('\n'); len(long) <= maxRecordBytes {
					long = append(long, line...)
				}
			}
			line = long
		}
		if len(line) > maxRecordBytes {
			to.bad(number, tooLong)
		} else if err := visit(bytes.TrimPrefix(line, byteOrderMark), number); err != nil {
			return err
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
	}
}
