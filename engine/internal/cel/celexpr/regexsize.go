package celexpr

import (
	"regexp/syntax"
	"strings"
)

// regexSize is about the number of a pattern's instructions. Only a counted repeat makes that more than its length.
func regexSize(pattern string) int {
	if strings.Contains(pattern, "{") {
		if tree, err := syntax.Parse(pattern, syntax.Perl); err == nil {
			return max(len(pattern), instructionsOf(tree))
		}
	}
	return len(pattern)
}

func instructionsOf(tree *syntax.Regexp) int {
	size := 1
	if tree.Op == syntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, part := range tree.Sub {
		size += instructionsOf(part)
	}
	return size * max(tree.Min, tree.Max, 1)
}
