package source

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/diag"
)

// readJSON reads a stream of objects and arrays. After a broken object it goes
// on at the next line that starts with a brace.
func (r *result) readJSON(s *section) (docs []*Document, overLimit bool) {
	var arena value.Arena
	rest := s.body()
	for failures := 0; rest != "" && failures < maxRepeats; rest = strings.TrimLeft(rest, " \t\n"+byteOrderMark) {
		start := s.end - len(rest)
		if len(docs) == maxDocuments {
			r.found = []diag.Diagnostic{s.file.tooManyDocuments()}
			return nil, true
		}
		size, colons := measureJSON(rest)
		arena.Reset()
		v, err := arena.ParseString(rest[:size])
		if fault, failed := errors.AsType[*value.SyntaxError](err); failed {
			failures++
			offset := start + min(fault.Offset, len(strings.TrimRight(rest[:size], " \t\n")))
			d := s.file.at(offset, diag.Diagnostic{Message: "invalid JSON: " + fault.Reason})
			if isLimit(fault) {
				d.Message, overLimit = "the document has "+fault.Reason, true
			} else {
				d.Suggestion = suggestForCharacters(d.SourceLine)
			}
			r.found = append(r.found, d)
			from := max(fault.Offset-1, 0)
			next := strings.Index(rest[from:], "\n{")
			if next < 0 || rest[0] == '[' {
				break
			}
			rest = rest[from+next:]
			continue
		}
		one := &section{file: s.file, start: start, end: start + size, isJSON: true}
		if colons != countMembers(v) {
			r.warnAboutKeys(one)
		}
		docs, rest = append(docs, &Document{Value: value.Detach(v), section: one}), rest[size:]
	}
	return docs, overLimit
}

func isLimit(fault *value.SyntaxError) bool {
	return strings.HasPrefix(fault.Reason, "nesting") || strings.HasPrefix(fault.Reason, "more than")
}

// measureJSON returns where the first bracket of text closes, and how many
// members are written inside it.
func measureJSON(text string) (size, colons int) {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case ':':
			colons++
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth <= 0 {
				return i + 1, colons
			}
		}
	}
	return len(text), colons
}

func countMembers(v value.Value) int {
	n := len(v.Members())
	for _, member := range v.Members() {
		n += countMembers(member.Value)
	}
	for _, item := range v.Items() {
		n += countMembers(item)
	}
	return n
}

// outlineJSON outlines a section that is known to be valid JSON. A YAML parser
// will not do: it refuses surrogate pairs and long keys.
func outlineJSON(s *section) *node {
	text := s.text()
	tokens := json.NewDecoder(strings.NewReader(text))
	tokens.UseNumber()
	var read func() *node
	read = func() *node {
		n := &node{start: s.end - len(strings.TrimLeft(text[tokens.InputOffset():], " \t\n,:"))}
		token, _ := tokens.Token()
		n.text, _ = token.(string)
		n.textStart, n.textEnd = n.start, s.start+int(tokens.InputOffset())
		if bracket, opens := token.(json.Delim); opens {
			for tokens.More() {
				if child := read(); bracket == '[' {
					n.items = append(n.items, child)
				} else {
					n.members = append(n.members, member{key: child.text, start: child.start, value: read()})
				}
			}
			_, _ = tokens.Token() // the closing bracket
		}
		return n
	}
	return read()
}
