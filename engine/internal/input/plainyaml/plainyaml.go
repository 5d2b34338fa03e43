// Package plainyaml reads, in one pass, the plain YAML that nearly all
// Kubernetes files are. It gives exactly the value that sigs.k8s.io/yaml gives,
// or declines. It has no errors of its own: whatever is broken, unusual or
// doubtful is left to that library.
package plainyaml

import (
	"strings"
	"unicode/utf8"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// Read returns the value of one document, with its keys sorted. The value is on
// the heap, and its strings may point into text.
//
// Read declines anchors, aliases, tags, directives, merge keys, keys that are
// repeated or are not strings, tabs, carriage returns, rare forms of numbers,
// and a document past value.MaxDepth or value.MaxValues.
func Read(text string) (v value.Value, ok bool) {
	r := reader{text: text, valuesLeft: value.MaxValues - 1}
	if hasMarker(text, "---") {
		r.pos = len("---")
	}
	if !isOrdinary(text[r.pos:]) {
		return value.Value{}, false
	}
	r.members, r.items = make([]value.Member, 0, 24), make([]value.Value, 0, 8)
	if r.pos > 0 {
		r.endLine()
	} else {
		r.skipToToken()
	}
	v = value.NullValue
	if !r.atEnd() {
		v = r.blockNode(noColumn)
	}
	if r.declined || !r.atEnd() {
		return value.Value{}, false
	}
	return v, true
}

// isOrdinary reports whether text has no document marker, and only printable
// characters and "\n". The reader then need not look for anything else.
func isOrdinary(text string) bool {
	for line := range strings.Lines(text) {
		if hasMarker(line, "---") || hasMarker(line, "...") {
			return false
		}
		for i := 0; i < len(line); i++ {
			if c := line[i]; c-' ' <= '~'-' ' || c == '\n' {
				continue
			}
			r, size := utf8.DecodeRuneInString(line[i:])
			if size == 1 || r < 0xA0 || r == '\u2028' || r == '\u2029' || r == '\uFEFF' || r == 0xFFFE || r == 0xFFFF {
				return false
			}
			i += size - 1
		}
	}
	return true
}

func hasMarker(text, marker string) bool {
	rest, ok := strings.CutPrefix(text, marker)
	return ok && (rest == "" || isBlank(rest[0]))
}

const (
	// end is the byte past the text, which has no zero byte of its own.
	end = 0
	// noColumn is left of every column: that of the root's parent, and of the end.
	noColumn = -1
)

func isBlank(c byte) bool { return c <= ' ' }

type reader struct {
	text      string
	pos       int
	lineStart int
	declined  bool

	depth      int
	valuesLeft int

	// The children of the open collections, and the scalar being put together.
	members []value.Member
	items   []value.Value
	scratch []byte
}

// decline gives up. It moves to the end of the text, where every loop stops.
func (r *reader) decline() {
	r.declined, r.pos = true, len(r.text)
}

func (r *reader) at(i int) byte {
	if uint(i) < uint(len(r.text)) {
		return r.text[i]
	}
	return end
}

func (r *reader) peek() byte { return r.at(r.pos) }

func (r *reader) atEnd() bool { return r.pos >= len(r.text) }

// atDash reports whether an entry of a block sequence starts here.
func (r *reader) atDash() bool { return r.peek() == '-' && isBlank(r.at(r.pos+1)) }

// column counts bytes. It matters only after spaces and dashes.
func (r *reader) column() int {
	if r.atEnd() {
		return noColumn
	}
	return r.pos - r.lineStart
}

func (r *reader) skipSpaces() {
	i := r.pos
	for r.at(i) == ' ' {
		i++
	}
	r.pos = i
}

func (r *reader) skipBreak() {
	r.pos++
	r.lineStart = r.pos
}

// skipBlanks returns how many line breaks it passed.
func (r *reader) skipBlanks() (breaks int) {
	for r.skipSpaces(); r.peek() == '\n'; r.skipSpaces() {
		r.skipBreak()
		breaks++
	}
	return breaks
}

// restOfLine stops before the line break.
func (r *reader) restOfLine() string {
	line, _, _ := strings.Cut(r.text[r.pos:], "\n")
	r.pos += len(line)
	return line
}

func (r *reader) skipToToken() {
	for r.skipBlanks(); r.peek() == '#'; r.skipBlanks() {
		r.restOfLine()
	}
}

// atLineEnd skips spaces, and reports whether at most a comment is left.
func (r *reader) atLineEnd() bool {
	r.skipSpaces()
	c := r.peek()
	return c == '\n' || c == '#' || c == end
}

// endLine moves to the next token, which must be on a later line.
func (r *reader) endLine() {
	if !r.atLineEnd() {
		r.decline()
	}
	r.skipToToken()
}
