package diag

import (
	"strings"
	"unicode"
)

// Printable replaces the characters that would drive a terminal or reorder its text.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t' || r == '\n':
			return ' '
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, s)
}

// Excerpt returns the part of a line around column that fits a terminal, and
// how many characters of it come before that column.
func Excerpt(line string, column int) (excerpt string, before int) {
	const width = 160
	// A file of JSON may be one line of megabytes, with a thousand findings.
	start, end, seen := 0, len(line), 0
	for offset := range line {
		if seen++; seen == column-width {
			start = offset
		} else if seen > max(column, 0)+2*width {
			end = offset
			break
		}
	}
	if start > 0 {
		column = width + 1
	}
	runes := []rune(Printable(line[start:end]))
	before = min(max(column-1, 0), len(runes))
	if cut := before - width/2; len(runes) > width && cut > 0 {
		runes, before = append([]rune{'…'}, runes[cut:]...), before-cut+1
	}
	if len(runes) > width {
		runes = append(runes[:width], '…')
	}
	return string(runes), before
}
