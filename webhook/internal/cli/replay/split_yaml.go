package replay

import (
	"bufio"
	"bytes"
	"cmp"
	"regexp"
)

var (
	documentMarker = regexp.MustCompile(`^(---|\.\.\.)(\s|$)`)
	itemsKey       = regexp.MustCompile(`^items:\s*(#.*\s*)?$`)
	// foreignKind keeps an object that merely has a field "items" in one piece.
	foreignKind = regexp.MustCompile(`(?m)^kind:\s*["']?(\w+)`)
)

// yamlSplitter yields each document, and each item of a List in block style, without holding the List.
type yamlSplitter struct {
	sink
	text  []byte
	start int
	// In a List, indent is that of the items' dashes, or -1 before the first.
	inList, inItems bool
	indent          int
}

func splitYAML(in *bufio.Reader, to sink) error {
	s := yamlSplitter{sink: to, start: 1}
	err := eachLine(in, to, s.line)
	return cmp.Or(err, s.cut(0))
}

func (s *yamlSplitter) line(line []byte, number int) (err error) {
	content := bytes.TrimLeft(line, " ")
	indent, isBlank := len(line)-len(content), len(bytes.TrimSpace(content)) == 0 || content[0] == '#'
	isItem := bytes.HasPrefix(content, []byte("- ")) || string(bytes.TrimSpace(content)) == "-"
	switch {
	case indent == 0 && documentMarker.Match(line):
		err = s.cut(number)
		s.inList, s.inItems = false, false
	case !s.inList && indent == 0 && itemsKey.Match(line):
		if kind := foreignKind.FindSubmatch(s.text); kind == nil || bytes.HasSuffix(kind[1], []byte("List")) {
			s.text, s.inList, s.inItems, s.indent = s.text[:0], true, true, -1
			return nil
		}
	case s.inItems && isItem && (s.indent < 0 || indent == s.indent):
		err = s.cut(number)
		s.text, s.indent = append(s.text, line...), indent
		s.text[indent] = ' '
		return err
	case s.inItems && indent == 0 && !isBlank:
		err = s.cut(number)
		s.inItems = false
	}
	if (!s.inList || s.inItems) && len(s.text) <= maxRecordBytes {
		s.text = append(s.text, line...)
	}
	return err
}

// cut ends a record. The next one starts on a line.
func (s *yamlSplitter) cut(next int) (err error) {
	if len(s.text) > maxRecordBytes {
		s.bad(s.start, tooLong)
	} else if len(s.text) > 0 {
		err = s.add(record{s.text, s.start, true})
	}
	s.text, s.start = s.text[:0], next
	return err
}
