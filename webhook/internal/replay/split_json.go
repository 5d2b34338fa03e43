package replay

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
)

var (
	itemsFollow = regexp.MustCompile(`"items"\s*:\s*$`)
	listType    = regexp.MustCompile(`"(kind|apiVersion)"\s*:\s*"([^"\\]*?)(?:List)?"`)
)

// jsonSplitter yields each object of a stream, an array or a List, without holding the List. It follows only
// brackets and strings: a record is checked when it is read.
type jsonSplitter struct {
	sink
	text        []byte
	line, start int
	// Records are the objects that open at the depth base. A base over 0 is within an array or a List.
	depth, base        int
	inString, isEscape bool
	// itemType has the members that a list's own type implies for its items.
	itemType []byte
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
		s.base, s.itemType = 1, nil
	case c == '{' && s.depth == s.base+1 && s.start == 0:
		s.text, s.start = append(s.text[:0], c), s.line
	case c == '[' && s.depth == 2 && s.base == 0 && itemsFollow.Match(s.text[max(0, len(s.text)-32):len(s.text)-1]):
		if kind := bytes.Contains(s.text, []byte(`"kind":`)); kind && !bytes.Contains(s.text, []byte(`List"`)) {
			return
		}
		s.base, s.start, s.itemType = 2, 0, nil
		for _, member := range listType.FindAllSubmatch(s.text, 2) {
			s.itemType = fmt.Appendf(s.itemType, `"%s":"%s",`, member[1], member[2])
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
		s.base, s.itemType = 0, nil
	case s.depth < s.base:
		s.base = afterItems
	}
	return err
}

func (s *jsonSplitter) typed() []byte {
	hasKind := false
	if s.itemType == nil || eachMember(s.text, func(key, _ []byte) bool { hasKind = string(key) == "kind"; return !hasKind }) != nil || hasKind {
		return s.text
	}
	return slices.Concat([]byte("{"), s.itemType, s.text[1:])
}
