// Package wildcard matches the policy language's globs: * is any run of
// characters, ? is exactly one, and there is no escape.
package wildcard

import (
	"strings"
	"unicode/utf8"
)

// Has reports whether s contains a wildcard.
func Has(s string) bool {
	return strings.IndexByte(s, '*') >= 0 || strings.IndexByte(s, '?') >= 0
}

// Ends returns what comes before the first wildcard of a pattern that has one, and what comes after the last.
func Ends(pattern string) (prefix, suffix string) {
	return pattern[:strings.IndexAny(pattern, "*?")], pattern[strings.LastIndexAny(pattern, "*?")+1:]
}

// Match reports whether the whole of text matches pattern. It never
// backtracks past a star, so Cost bounds its work.
func Match(pattern, text string) bool {
	// Most texts that do not match differ at once.
	if pattern != "" && text != "" && pattern[0] != text[0] && pattern[0] != '*' && pattern[0] != '?' {
		return false
	}
	head, rest, starred := strings.Cut(pattern, "*")
	text, ok := cutPrefix(head, text)
	if !ok || !starred {
		return ok && text == ""
	}
	for {
		var part string
		if part, rest, starred = strings.Cut(rest, "*"); !starred {
			return hasSuffix(part, text)
		}
		if text, ok = cutFirst(part, text); !ok {
			return false
		}
	}
}

// MatchAny reports whether text matches one of the patterns.
func MatchAny(patterns []string, text string) bool {
	for _, pattern := range patterns {
		if Match(pattern, text) {
			return true
		}
	}
	return false
}

// Cost bounds the bytes that Match reads. Only a ? between two stars makes
// that more than linear.
func Cost(pattern, text string) int {
	if len(text) > 64 && len(pattern) > 8 {
		if first, last := strings.IndexByte(pattern, '*'), strings.LastIndexByte(pattern, '*'); first < last &&
			strings.IndexByte(pattern[first:last], '?') >= 0 {
			return int(min(int64(len(pattern))*int64(len(text)), 1<<30))
		}
	}
	return len(pattern) + len(text)
}

// cutPrefix removes part, which has no star, from the start of text.
func cutPrefix(part, text string) (rest string, ok bool) {
	for i := range len(part) {
		switch {
		case text == "":
			return "", false
		case part[i] == '?':
			_, size := utf8.DecodeRuneInString(text)
			text = text[size:]
		case part[i] == text[0]:
			text = text[1:]
		default:
			return "", false
		}
	}
	return text, true
}

func hasSuffix(part, text string) bool {
	for i := len(part) - 1; i >= 0; i-- {
		switch {
		case text == "":
			return false
		case part[i] == '?':
			_, size := utf8.DecodeLastRuneInString(text)
			text = text[:len(text)-size]
		case part[i] == text[len(text)-1]:
			text = text[:len(text)-1]
		default:
			return false
		}
	}
	return true
}

// cutFirst removes text up to the end of part's first occurrence.
func cutFirst(part, text string) (rest string, ok bool) {
	if strings.IndexByte(part, '?') < 0 {
		_, rest, ok = strings.Cut(text, part)
		return rest, ok
	}
	for i := range text {
		if rest, ok = cutPrefix(part, text[i:]); ok {
			return rest, true
		}
	}
	return "", false
}
