package diag

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Closest returns the candidate that word is most likely a slip for, or "".
func Closest(word string, candidates []string) string {
	const longestWord = 253 // an object's name
	if len(word) > longestWord {
		return ""
	}
	best, bestDistance := "", min(max(len(word)/3, 1), 3)+1
	for _, candidate := range candidates {
		if d := distance(word, candidate); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	return best
}

// distance counts the edits between a and b, whatever their case. One letter
// out of its place, as in "knid" for "kind", is one edit and not two.
func distance(a, b string) int {
	a, b = strings.ToLower(a), strings.ToLower(b)
	edits := levenshtein.ComputeDistance(a, b)
	isMissing := func(letter rune) bool { return strings.Count(a, string(letter)) != strings.Count(b, string(letter)) }
	if edits == 2 && !strings.ContainsFunc(a+b, isMissing) {
		return 1
	}
	return edits
}

// IsSlip reports whether word is so near to meant, for its length, that it can hardly be another word.
func IsSlip(word, meant string) bool {
	const lettersPerSlip = 7
	return meant != "" && distance(word, meant) <= min(len(meant)/lettersPerSlip, 2)
}
