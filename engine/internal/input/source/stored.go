package source

import (
	"bytes"
	"errors"
	"io"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Scratch holds the text of files outside the engine. Write appends to it.
type Scratch interface {
	io.Writer
	io.ReaderAt
	Size() int64
}

// readBytes is how much of a stored text is in memory while it is searched.
// Package bufio is not used, since importing it would add to the page's download.
const readBytes = 64 << 10

// storedText is one file's text in a [Scratch].
type storedText struct {
	*io.SectionReader
	name string

	// The line that was last asked for. A file of JSON may be one line, which all its diagnostics then share.
	mu        sync.Mutex
	line      string
	lineStart int64
}

func storedFrom(name string, scratch Scratch, start int64) *storedText {
	return &storedText{SectionReader: io.NewSectionReader(scratch, start, scratch.Size()-start), name: name}
}

func (t *storedText) read(start, end int64) ([]byte, error) {
	content := make([]byte, end-start)
	_, err := io.ReadFull(io.NewSectionReader(t, start, end-start), content)
	return content, err
}

// errStop ends a search of the text early. As a constant it is left out of the page's download.
const errStop = stopError("stopped")

type stopError string

func (e stopError) Error() string { return string(e) }

// eachLine visits the lines between two offsets. A line of more than readBytes comes in several fragments.
func (t *storedText) eachLine(start, end int64, visit func(fragment []byte, offset int64, startsLine bool) error) error {
	buffer := make([]byte, min(readBytes, end-start))
	for startsLine := true; start < end; {
		chunk := buffer[:min(int64(len(buffer)), end-start)]
		n, err := t.ReadAt(chunk, start)
		if n < len(chunk) {
			return err
		}
		if last := bytes.LastIndexByte(chunk, '\n'); last >= 0 {
			chunk = chunk[:last+1]
		}
		for fragment := range bytes.Lines(chunk) {
			err = visit(fragment, start, startsLine)
			if err != nil {
				return err
			}
			start, startsLine = start+int64(len(fragment)), fragment[len(fragment)-1] == '\n'
		}
	}
	return nil
}

// lineAt returns the line that starts at an offset. It is "" if that is too long to hold, or cannot be read:
// a diagnostic still has its position.
func (t *storedText) lineAt(start int64) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lineStart == start+1 {
		return t.line
	}
	end := start
	_ = t.eachLine(start, min(t.Size(), start+MaxFileBytes+1), func(fragment []byte, offset int64, startsLine bool) error {
		if startsLine && offset > start {
			return errStop
		}
		end += int64(len(bytes.TrimSuffix(fragment, []byte("\n"))))
		return nil
	})
	t.line, t.lineStart = "", start+1 // One more, so that 0 is no line.
	if end-start > MaxFileBytes {
		return ""
	}
	line, err := t.read(start, end)
	if err == nil {
		t.line = string(line)
	}
	return t.line
}

// mark is a place in a stored text, with the number of lines before it, and of characters before it on its line.
type mark struct {
	offset, lineStart int64
	lines, columns    int
}

// advance returns the mark of a later offset.
func (t *storedText) advance(m mark, to int64) (mark, error) {
	err := t.eachLine(m.offset, to, func(fragment []byte, offset int64, _ bool) error {
		if fragment[len(fragment)-1] == '\n' {
			m.lines, m.columns, m.lineStart = m.lines+1, 0, offset+int64(len(fragment))
			return nil
		}
		for _, c := range fragment {
			if utf8.RuneStart(c) {
				m.columns++
			}
		}
		return nil
	})
	m.offset = to
	return m, err
}

// storeDecoded does to a stream what decode does to a string. broken is the
// offset of the first broken character of UTF-16, or -1.
func storeDecoded(to io.Writer, from io.Reader, isUTF16 bool) (broken int64, err error) {
	in := transform.NewReader(from, unicode.BOMOverride(transform.Nop))
	var unwritten bytes.Buffer
	broken = -1
	for written, atEnd := int64(0), false; !atEnd; {
		_, err = io.CopyN(&unwritten, in, readBytes)
		atEnd = errors.Is(err, io.EOF)
		if err != nil && !atEnd {
			return broken, err
		}
		size := unwritten.Len()
		if !atEnd {
			size = safeCut(unwritten.Bytes())
		}
		text := []byte(normalize(string(unwritten.Next(size)), written == 0))
		if isUTF16 && broken < 0 && bytes.Contains(text, []byte("\uFFFD")) {
			broken = written + int64(bytes.Index(text, []byte("\uFFFD")))
		}
		_, err = to.Write(text)
		if err != nil {
			return broken, err
		}
		written += int64(len(text))
	}
	return broken, nil
}

// safeCut returns an offset near the end of chunk that splits no character, no
// line ending, and no line ending from a byte order mark after it.
func safeCut(chunk []byte) int {
	cut := len(chunk) - 1
	for cut > len(chunk)-utf8.UTFMax && !utf8.RuneStart(chunk[cut]) {
		cut--
	}
	if chunk[cut-1] == '\n' {
		cut--
	}
	if chunk[cut-1] == '\r' {
		cut--
	}
	return cut
}
