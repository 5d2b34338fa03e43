package replay

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
)

var itemsFollow = regexp.MustCompile(`[{,]\s*"items"\s*:\s*$`)

// jsonSplitter yields each object of a stream, an array or a List, without holding the List. It follows only
// brackets and strings: a record is checked when it is read.
type jsonSplitter struct {
	sink
	text        []byte
	line, start int
	// Records are the objects that open at the depth base. A base over 0 is within an array or a List.
	depth, base        int
	inString, isEscape bool
	// itemKind and itemAPIVersion are what a list's own type, such as PodList, implies for its items.
	itemKind, itemAPIVersion string
}

func splitJSON(in *bufio.Reader, to sink) error {
	s := jsonSplitter{sink: to, line: 1}
	for {
		c, err := in.ReadByte()
		if errors.Is(err, io.EOF) {
			if s.depth > 0 {
				to.bad(s.line, "the JSON is cut short")
			}
			return nil
		} else if err == nil {
			err = s.step(c)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", s.line, err)
		}
	}
}

func (s *jsonSplitter) step(c byte) error {
	if c == '\n' {
		s.line++
	}
	isIndent := !s.inString && (c == ' ' || c == '\t' || c == '\r')
	if s.start > 0 && !isIndent && len(s.text) <= maxRecordBytes {
		s.text = append(s.text, c)
	}
	switch {
	case s.inString:
		s.inString, s.isEscape = c != '\n' && (s.isEscape || c != '"'), c == '\\' && !s.isEscape
	case c == '"':
		s.inString = true
	case c == '{' || c == '[':
		s.open(c)
	case c == '}' || c == ']':
		return s.close()
	case s.depth == 0 && c > ' ' && c < 0x80:
		return errors.New("text between JSON values; nothing after it is read")
	}
	return nil
}

func (s *jsonSplitter) open(c byte) {
	switch s.depth++; {
	case c == '[' && s.depth == 1:
		s.base = 1
	case c == '{' && s.depth == s.base+1 && s.start == 0:
		s.text, s.start = append(s.text[:0], c), s.line
	case c == '[' && s.depth == 2 && s.base == 0 && itemsFollow.Match(s.text[max(0, len(s.text)-32):len(s.text)-1]):
		kind := content(memberOf(s.text, "kind"))
		if itemKind, isList := bytes.CutSuffix(kind, []byte("List")); isList || kind == nil {
			s.base, s.start = 2, 0
			s.itemKind, s.itemAPIVersion = string(itemKind), string(content(memberOf(s.text, "apiVersion")))
		}
	}
}

// afterItems is a base that no depth reaches, for the rest of a List.
const afterItems = -2

func (s *jsonSplitter) close() (err error) {
	switch s.depth--; {
	case s.depth < 0:
		return errors.New("a bracket that closes nothing; nothing after it is read")
	case s.depth == s.base && s.start > 0:
		if len(s.text) > maxRecordBytes {
			s.bad(s.start, tooLong)
		} else {
			err = s.add(record{text: s.typed(), line: s.start})
		}
		s.start = 0
	case s.depth == 0:
		s.base, s.itemKind = 0, ""
	case s.depth < s.base:
		s.base = afterItems
	}
	return err
}

// typed returns the record, with the type of its list if it names no kind.
func (s *jsonSplitter) typed() []byte {
	if s.itemKind == "" || memberOf(s.text, "kind") != nil {
		return s.text
	}
	typed := fmt.Appendf(nil, `{"kind":"%s"`, s.itemKind)
	if s.itemAPIVersion != "" && memberOf(s.text, "apiVersion") == nil {
		typed = fmt.Appendf(typed, `,"apiVersion":"%s"`, s.itemAPIVersion)
	}
	if s.text[skipSpace(s.text, 1)] != '}' {
		typed = append(typed, ',')
	}
	return append(typed, s.text[1:]...)
}
