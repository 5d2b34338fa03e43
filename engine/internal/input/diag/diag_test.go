package diag_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/input/diag"
)

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		"naïve 日本":        "naïve 日本",
		"a\tb\nc":         "a b c",
		"\x1b[2J\r\u009b": "\ufffd[2J\ufffd\ufffd",
		"\x9b":            "\ufffd",
		"a\u202eb\u2066c": "a\ufffdb\ufffdc",
	} {
		assert.Equal(t, want, diag.Printable(text), "%q", text)
	}
}

func TestExcerptKeepsTheCaretOnItsCharacter(t *testing.T) {
	for _, length := range []int{1, 80, 160, 161, 500} {
		for i := range length {
			excerpt, before := diag.Excerpt(strings.Repeat("é", i)+"X"+strings.Repeat("\t", length-i-1), i+1)
			runes := []rune(excerpt)
			require.LessOrEqual(t, len(runes), 161)
			require.Equal(t, 'X', runes[before], "column %d of %d", i+1, length)
		}
	}
	for column, want := range map[int]int{-1: 0, 0: 0, 99: 3} {
		_, before := diag.Excerpt("abc", column)
		assert.Equal(t, want, before)
	}
}

func TestClosest(t *testing.T) {
	candidates := []string{"pattern", "anyPattern", "message", "deny", "preconditions"}
	for word, want := range map[string]string{
		"patern": "pattern", "pattren": "pattern", "ANYPATTERN": "anyPattern", "precondition": "preconditions", "denny": "deny", "dney": "deny",
		"any": "", "": "", "mutate": "", strings.Repeat("pattern", 100): "",
	} {
		assert.Equal(t, want, diag.Closest(word, candidates), word)
	}
}
