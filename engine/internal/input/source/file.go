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

// file is a decoded text. Every offset in this package counts its bytes.
type file struct {
	name string
	text string
	// aliasBytes is what aliases may add to it.
	aliasBytes int64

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
	return number, int(f.lineStarts[number-1]), int(f.lineStarts[number]) - 1
}

// at gives d the position of offset.
func (f *file) at(offset int, d diag.Diagnostic) diag.Diagnostic {
	number, start, end := f.line(offset)
	d.File, d.Line, d.Column = f.name, number, 1+utf8.RuneCountInString(f.text[start:offset])
	d.SourceLine = f.text[start:end]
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
