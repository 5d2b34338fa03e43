package celpolicy

import (
	"regexp"
	"strings"

	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/limit/regexcost"
)

var globParts = regexp.MustCompile(`(?s)\\.|\[[^\]]*\]|\*+|.`)

// compileGlob reads *, ?, [a-z], [!a-z] and {a,b}.
func compileGlob(at cursor.Node) *regexp.Regexp {
	const longest = 1024
	glob := at.String()
	if len(glob) > longest {
		at.ValueErrorf("a glob can have at most %d bytes", longest)
		return nil
	}
	braces := 0
	text := globParts.ReplaceAllStringFunc(glob, func(part string) string {
		switch {
		case part[0] == '*':
			return ".*"
		case part == "?":
			return "."
		case part[0] == '[':
			return strings.Replace(part, "[!", "[^", 1)
		case part == "{":
			braces++
			return "(?:"
		case part == "," && braces > 0:
			return "|"
		case part == "}" && braces > 0:
			braces--
			return ")"
		}
		return regexp.QuoteMeta(strings.TrimPrefix(part, `\`))
	})
	text = "(?s)^" + text + "$"
	if !at.Keep(regexcost.Bytes(text)) {
		return nil
	}
	compiled, err := regexp.Compile(text)
	if err != nil {
		at.ValueErrorf("the glob has a bracket or a brace that is not closed, or a range that is empty")
	}
	return compiled
}
