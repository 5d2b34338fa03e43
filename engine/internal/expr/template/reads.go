package template

import (
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/expr/jmespath"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
)

// storedFields are the fields of a request that can be made up again from the stored object.
var storedFields = []string{"object", "name", "namespace", "operation", "kind", "requestKind", "resource", "requestResource", "dryRun"}

// IsStoredField reports whether a field of "request" is known without the request.
func IsStoredField(name string) bool { return slices.Contains(storedFields, name) }

func needsRequest(path []string) bool {
	switch path[0] {
	case "serviceAccountName", "serviceAccountNamespace":
		return true
	case "request", RequestAsSent, RequestWithoutView:
		return len(path) == 1 || !IsStoredField(path[1])
	}
	return false
}

func (c compiler) noteReads(reads jmespath.Reads) {
	readsRequest := reads.Root || slices.ContainsFunc(reads.Paths, needsRequest)
	c.at.Report().Reads.Add(cursor.Reads{Request: readsRequest && !c.isFilter, Varies: reads.Varies})
}

// readsOfBuilt is for an expression with variables in it. It parses that with a name, or else a number, in the place
// of each. Where a variable is more than a key, an index or a part of a literal, the expression may read anything.
func readsOfBuilt(segments []segment) jmespath.Reads {
	const name = "stilevariable"
	startsWithVariable := func(path []string) bool { return strings.Contains(path[0], name) }
	for _, placeholder := range []string{name, "0"} {
		var outline strings.Builder
		for _, segment := range segments {
			switch {
			case segment.inside == nil:
				outline.WriteString(segment.text)
			case opensIndex(outline.String()):
				outline.WriteString("0")
			default:
				outline.WriteString(placeholder)
			}
		}
		reads, err := jmespath.ReadsOf(outline.String())
		if err == nil && !slices.ContainsFunc(reads.Paths, startsWithVariable) {
			return reads
		}
	}
	return jmespath.Reads{Root: true, Varies: true}
}

// opensIndex tells "a[" from the "[" of a list, whose items are expressions.
func opensIndex(text string) bool {
	before, hasBracket := strings.CutSuffix(text, "[")
	return hasBracket && strings.TrimRight(before, " .,:|&![({<>=") == before && before != ""
}
