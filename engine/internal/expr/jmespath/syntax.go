package jmespath

import (
	"slices"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// form is the kind of a syntax node, under the name that Tree prints.
type form string

const (
	formCurrent       form = "Current"
	formField         form = "Field"
	formLiteral       form = "Literal"
	formIndex         form = "Index"
	formSlice         form = "Slice"
	formSubexpression form = "Subexpression"
	formPipe          form = "Pipe"
	formOr            form = "Or"
	formAnd           form = "And"
	formNot           form = "Not"
	formComparison    form = "Comparison"
	formList          form = "MultiSelectList"
	formHash          form = "MultiSelectHash"
	formEntry         form = "Entry"
	formFunction      form = "Function"
	formReference     form = "ExpressionReference"

	// The children of a projection are its source, its body and a filter's condition.
	formProjection       form = "Projection"
	formFlatProjection   form = "FlattenProjection"
	formValueProjection  form = "ValueProjection"
	formFilterProjection form = "FilterProjection"
)

// syntax is a node of the tree between the parser and the compiler.
type syntax struct {
	form     form
	name     string      // of a field, entry, function or comparator
	literal  value.Value // of a literal
	bounds   [3]bound    // of a slice; an index is the first
	children []*syntax
	offset   int
	height   int
	size     int // nodes in this subtree
}

// bound is a number in brackets, which a slice may leave out.
type bound struct {
	n     int
	given bool
}

func (b bound) String() string {
	if !b.given {
		return ""
	}
	return strconv.Itoa(b.n)
}

func (s *syntax) appendTo(dst []byte, depth int) []byte {
	dst = append(append(dst, strings.Repeat("  ", depth)...), s.form...)
	switch s.form {
	case formField, formEntry:
		dst = value.AppendString(append(dst, ' '), s.name)
	case formFunction, formComparison:
		dst = append(append(dst, ' '), s.name...)
	case formLiteral:
		dst = value.AppendJSON(append(dst, ' '), s.literal)
	case formIndex:
		dst = append(dst, " "+s.bounds[0].String()...)
	case formSlice:
		dst = append(dst, " "+s.bounds[0].String()+":"+s.bounds[1].String()+":"+s.bounds[2].String()...)
	}
	dst = append(dst, '\n')
	for _, child := range s.children {
		dst = child.appendTo(dst, depth+1)
	}
	return dst
}

// pathList collects the paths that an expression reads from its root.
type pathList [][]string

// add takes an expression that runs on the root.
func (l *pathList) add(s *syntax) {
	if path, _ := l.follow(s, nil); len(path) > 0 {
		*l = append(*l, slices.Clip(path))
	}
}

// follow extends path, where s runs, by the fields that s starts with. plain
// says that the result of s is the value at the longer path.
func (l *pathList) follow(s *syntax, path []string) (longer []string, plain bool) {
	switch s.form {
	case formCurrent:
		return path, true
	case formField:
		return append(path, s.name), true
	case formSubexpression, formPipe:
		if path, plain = l.follow(s.children[0], path); plain {
			return l.follow(s.children[1], path)
		}
	case formProjection, formFlatProjection, formValueProjection, formFilterProjection:
		path, _ = l.follow(s.children[0], path)
	case formReference:
	default:
		if len(path) == 0 {
			for _, child := range s.children {
				l.add(child)
			}
		}
	}
	return path, false
}
