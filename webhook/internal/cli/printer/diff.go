package printer

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/stile-policy/stile/webhook/internal/cli/formats"
)

// diff prints the difference between two JSON objects, as YAML.
func (t *Text) diff(indent int, before, after []byte) {
	lines := strings.Split(strings.TrimSuffix(udiff.Unified("a", "b", asYAML(before), asYAML(after)), "\n"), "\n")
	const headerLines = 3 // the two names and the first hunk's range
	for _, text := range lines[min(headerLines, len(lines)):] {
		switch {
		case strings.HasPrefix(text, "+"):
			t.line(indent, span{green, text})
		case strings.HasPrefix(text, "-"):
			t.line(indent, span{red, text})
		case strings.HasPrefix(text, "@"):
			t.line(indent, span{faint, "  ..."})
		default:
			t.line(indent, span{faint, text})
		}
	}
}

func asYAML(object []byte) string {
	text, err := formats.ToYAML(object)
	if err != nil {
		return string(object) + "\n"
	}
	return string(text)
}
