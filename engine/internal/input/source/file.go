package source

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/stile-policy/stile/engine/internal/input/diag"
)

const splitIt = "split it into smaller ones"

// maxCopiedLine is the length from which diagnostics share a line, since it may have thousands of them.
const maxCopiedLine = 1 << 10

// file is a decoded text. Every offset in this package counts its bytes.
type file struct {
	name string
	text string
	// aliasBytes is what aliases may add to sharedBy bytes of text.
	aliasBytes, sharedBy int64

	// The text of a [FilePart] has more of its file before it.
	linesBefore, columnsBefore int
	// wholeLine is set if the first and last lines go on outside the text. It returns the one with a start.
	wholeLine func(start int) string

	indexed    sync.Once
	lineStarts []int32
}

// line returns the number of the line that holds offset, and its bounds.
func (f *file) line(offset int) (number, start, end int) {
	f.indexed.Do(func() {
		f.lineStarts = make([]int32, 1, strings.Count(f.text, "\n")+2)
		for line := range strings.SplitSeq(f.text, "\n") {
			f.lineStarts = append(f.lineStarts, f.lineStarts[len(f.lineStarts)-1]+int32(len(line)+1))
		}
	})
	number, _ = slices.BinarySearch(f.lineStarts, int32(offset+1))
	return f.linesBefore + number, int(f.lineStarts[number-1]), int(f.lineStarts[number]) - 1
}

// position returns the line and the column of offset.
func (f *file) position(offset int) (line, column int) {
	line, start, _ := f.line(offset)
	column = 1 + utf8.RuneCountInString(f.text[start:offset])
	if start == 0 {
		column += f.columnsBefore
	}
	return line, column
}

// at gives d the position of offset.
func (f *file) at(offset int, d diag.Diagnostic) diag.Diagnostic {
	_, start, end := f.line(offset)
	d.File, d.SourceLine = f.name, f.text[start:end]
	d.Line, d.Column = f.position(offset)
	if f.wholeLine != nil && (start == 0 || end == len(f.text)) {
		d.SourceLine = f.wholeLine(start)
	} else if len(d.SourceLine) < maxCopiedLine { // So that a diagnostic does not keep its part in memory.
		d.SourceLine = strings.Clone(d.SourceLine)
	}
	return d
}

// section is one YAML document, or one JSON value, that is not yet parsed.
type section struct {
	file       *file
	start, end int
	isJSON     bool

	outlined sync.Once
	root     *node
}

func (s *section) text() string { return s.file.text[s.start:s.end] }

// body returns the text from its first token on, past comments and "---".
func (s *section) body() string {
	text := s.text()
	if hasMarker(text, "---") {
		text = text[len("---"):]
	}
	for {
		text = strings.TrimLeft(text, " \t\n")
		if !strings.HasPrefix(text, "#") {
			return text
		}
		_, text, _ = strings.Cut(text, "\n")
	}
}

func (s *section) bodyStart() int { return s.end - len(s.body()) }

// split cuts the file at its document markers, which YAML allows nowhere else
// at the start of a line, and drops the sections that are empty. Directives are
// dropped too: kubectl reads every file as YAML 1.1.
func (f *file) split() ([]*section, *diag.Diagnostic) {
	var sections []*section
	start, offset := 0, 0
	cut := func(next int) {
		if s := (section{file: f, start: start, end: offset}); s.body() != "" {
			sections = append(sections, &section{file: f, start: start, end: offset})
		}
		start = next
	}
	for line := range strings.Lines(f.text) {
		switch {
		case hasMarker(line, "---"):
			cut(offset)
		case hasMarker(line, "..."):
			cut(offset + len("..."))
		case hasMarker(line, "%YAML"), hasMarker(line, "%TAG"):
			cut(offset + len(line))
		}
		offset += len(line)
		if len(sections) > maxDocuments {
			break
		}
	}
	cut(offset)
	if len(sections) > maxDocuments {
		return nil, new(f.tooManyDocuments())
	}
	return sections, nil
}

func (f *file) tooManyDocuments() diag.Diagnostic {
	return diag.Diagnostic{File: f.name, Message: fmt.Sprintf("the file has more than %d documents", maxDocuments), Suggestion: splitIt}
}

func hasMarker(text, marker string) bool {
	rest, ok := strings.CutPrefix(text, marker)
	return ok && (rest == "" || isSpace(rest[0]))
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\n' }
