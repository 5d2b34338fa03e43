package decode

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest returns `did you mean "x"?` for the candidate that word is most likely
// a slip for, or "" if none is close.
func Suggest(word string, candidates []string) string {
	const longestName = 253
	if len(word) > longestName {
		return ""
	}
	suggestion, best := "", min(len(word)/4+2, 4)
	for _, candidate := range candidates {
		if distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); distance < best {
			suggestion, best = fmt.Sprintf("did you mean %q?", candidate), distance
		}
	}
	return suggestion
}
