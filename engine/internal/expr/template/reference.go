package template

import (
	"strings"

	"github.com/stile-policy/stile/engine/internal/input/cursor"
)

// resolveReferences replaces each $(./../path) by the policy's own value at
// that path. `\$(` stands for "$(", and so does "$(" before anything but a
// path, such as the name of an environment variable.
func (c compiler) resolveReferences(text string) string {
	if !strings.Contains(text, "$(") {
		return text
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "$(")
		if !found {
			return out.String() + text
		}
		before, escaped := strings.CutSuffix(before, `\`)
		out.WriteString(before)
		path := strings.TrimLeft(after, "<>=!")
		end := -1
		if !escaped && c.site.Subject != "" && isReferencePath(path) {
			end = strings.IndexAny(path, ") ")
		}
		if end < 0 || path[end] != ')' {
			out.WriteString("$(")
			text = after
			continue
		}
		operator := after[:len(after)-len(path)]
		referenced := c.referenced(path[:end])
		if !c.at.Keep(len(referenced) + cursor.OperandsSize(referenced)) {
			return ""
		}
		out.WriteString(operator + referenced)
		text = path[end+1:]
	}
}

func isReferencePath(path string) bool {
	return strings.HasPrefix(path, "./") || strings.HasPrefix(path, "../") || strings.HasPrefix(path, "/")
}

func (c compiler) referenced(path string) string {
	n := c.at
	if strings.HasPrefix(path, "/") {
		n = c.site.Root
	}
	for step := range strings.SplitSeq(path, "/") {
		switch step {
		case "", ".":
		case "..":
			n, _ = n.Parent()
		default:
			n = child(n, step)
		}
	}
	text, ok := n.Value.Text()
	if !ok {
		c.at.ValueErrorf("the reference $(%s) leads to no value in this pattern", path).Near("$(").
			Suggest(`a reference reads the policy, not the resource; write \$( for the text itself`)
	}
	return text
}

// child finds an item by its index, or a member by its key without the anchor.
func child(n cursor.Node, step string) cursor.Node {
	if n.Spend(n.Value.Len()) {
		for _, candidate := range n.Children() {
			if _, key := cursor.ParseAnchor(candidate.Key()); key == step {
				return candidate
			}
		}
	}
	return n.Field(step)
}
