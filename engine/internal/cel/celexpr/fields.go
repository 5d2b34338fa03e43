package celexpr

import (
	"slices"

	"github.com/google/cel-go/common/ast"

	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/k8s/schema"
)

// objectPath returns the fields that e selects from "object" or "oldObject".
func objectPath(e ast.Expr) (path []string, ok bool) {
	for ; e.Kind() == ast.SelectKind; e = e.AsSelect().Operand() {
		path = append(path, e.AsSelect().FieldName())
	}
	slices.Reverse(path)
	return path, e.AsIdent() == "object" || e.AsIdent() == "oldObject"
}

// fieldRead is a path from the object, and the offset of its last field.
type fieldRead struct {
	path   []string
	offset int
}

// checkFields warns of a field that no matched kind has, since has() of it is never true.
// It is no error: the cluster may be newer than the engine's schemas.
func (s *Scope) checkFields(n cursor.Node, x *Expression) {
	for _, read := range x.fields {
		known := 0
		for _, subject := range s.Subjects {
			known = max(known, knownLength(subject, read.path))
		}
		// Each shorter path is listed too, so only the first unknown field is reported.
		if s.Subjects != nil && known == len(read.path)-1 {
			n.Warnf("undefined field '%s'; no kind that the rule matches has it there", read.path[known]).AtOffset(n.Value.Str(), read.offset)
		}
	}
}

func knownLength(t schema.Type, path []string) int {
	for i, name := range path {
		var ok bool
		if t, ok = t.Field(name); !ok {
			return i
		}
	}
	return len(path)
}
