package template

import "strings"

// maxNesting bounds variables inside variables.
const maxNesting = 16

const tooDeep = -1

// segment is a piece of a string as written: plain text, or the inside of a
// variable, which may itself hold variables.
type segment struct {
	text   string
	inside []segment // nil for plain text
}

// scan splits text at its variables. As in Kyverno, a "{{" that is never
// closed is plain text, and `\{{` stands for "{{".
func scan(text string) (segments []segment, isTooDeep bool) {
	var plain strings.Builder
	for {
		start := strings.Index(text, "{{")
		if start < 0 {
			break
		}
		if start > 0 && text[start-1] == '\\' {
			plain.WriteString(text[:start-1] + "{{")
			text = text[start+2:]
			continue
		}
		variable, size := scanVariable(text[start:], 1)
		if size <= 0 {
			isTooDeep = isTooDeep || size == tooDeep
			plain.WriteString(text[:start+1])
			text = text[start+1:]
			continue
		}
		plain.WriteString(text[:start])
		segments = append(appendPlain(segments, plain.String()), variable)
		plain.Reset()
		text = text[start+size:]
	}
	return appendPlain(segments, plain.String()+text), isTooDeep
}

// scanVariable reads the variable at the start of text. size is 0 if it has no end, or tooDeep.
func scanVariable(text string, nesting int) (variable segment, size int) {
	if nesting > maxNesting {
		return segment{}, tooDeep
	}
	inside := []segment{}
	start, braces := len("{{"), 0
	for i := start; i < len(text); i++ {
		switch {
		case strings.HasPrefix(text[i:], `\{{`):
			i, braces = i+2, braces+2
		case strings.HasPrefix(text[i:], "{{") && !strings.HasPrefix(text[i:], "{{{"):
			nested, size := scanVariable(text[i:], nesting+1)
			if size <= 0 {
				return segment{}, size
			}
			inside = append(appendPlain(inside, text[start:i]), nested)
			start = i + size
			i = start - 1
		case text[i] == '{':
			braces++
		case text[i] == '}' && braces > 0:
			braces--
		case strings.HasPrefix(text[i:], "}}"):
			return segment{text[:i+2], appendPlain(inside, text[start:i])}, i + 2
		case text[i] == '}':
			return segment{}, 0
		}
		if braces > maxNesting {
			break
		}
	}
	return segment{}, 0
}

func appendPlain(segments []segment, text string) []segment {
	if text == "" {
		return segments
	}
	return append(segments, segment{text: text})
}

// HasVariables reports whether text holds a {{ variable }}.
func HasVariables(text string) bool {
	if !strings.Contains(text, "{{") {
		return false
	}
	segments, _ := scan(text)
	for _, segment := range segments {
		if segment.inside != nil {
			return true
		}
	}
	return false
}

// Expressions returns the text of each variable that has no other inside it.
func Expressions(text string) []string {
	segments, _ := scan(text)
	return appendExpressions(nil, segments)
}

func appendExpressions(found []string, segments []segment) []string {
	for _, s := range segments {
		if len(s.inside) == 1 && s.inside[0].inside == nil {
			found = append(found, strings.TrimSpace(strings.TrimPrefix(s.inside[0].text, "-")))
		} else {
			found = appendExpressions(found, s.inside)
		}
	}
	return found
}
