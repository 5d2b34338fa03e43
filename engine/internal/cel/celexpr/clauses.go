package celexpr

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"github.com/stile-policy/stile/engine/internal/rule/match"
)

// AsksNothing reports whether the expression calls none of Kyverno's functions, and looks nothing up.
func (x *Expression) AsksNothing() bool { return x.needs == 0 && len(x.extras) == 0 }

// Clauses gives what is necessary for a condition to be true, when "object" is the subject or null.
// Where they do not hold, it is false or an error.
func (x *Expression) Clauses() match.Clauses {
	tree, issues := environment().cel.Parse(x.source)
	if issues.Err() != nil {
		return nil
	}
	return clausesOf(tree.NativeRep().Expr())
}

func clausesOf(e ast.Expr) match.Clauses {
	call := e.AsCall()
	switch function, args := call.FunctionName(), call.Args(); {
	case function == operators.LogicalAnd:
		return clausesOf(args[0]).And(clausesOf(args[1]))
	case function == operators.LogicalOr:
		return match.AnyOf(len(args), func(i int) match.Clauses { return clausesOf(args[i]) })
	case function == operators.Equals && isText(args[0]):
		return clausesOfTest(args[1], match.Equals, args[:1])
	case function == operators.Equals:
		return clausesOfTest(args[0], match.Equals, args[1:])
	case function == operators.In && args[1].Kind() == ast.ListKind:
		return clausesOfTest(args[0], match.Equals, args[1].AsList().Elements())
	case function == "startsWith" && call.IsMemberFunction():
		return clausesOfTest(call.Target(), match.HasPrefix, args)
	case function == "endsWith" && call.IsMemberFunction():
		return clausesOfTest(call.Target(), match.HasSuffix, args)
	}
	return nil
}

// clausesOfTest is for a test of what read gives against any one of the operands.
func clausesOfTest(read ast.Expr, test match.Test, operands []ast.Expr) match.Clauses {
	var texts []string
	for _, operand := range operands {
		if !isText(operand) {
			return nil
		}
		texts = append(texts, textOf(operand.AsLiteral()))
	}
	if call := read.AsCall(); call.IsMemberFunction() && call.FunctionName() == "orValue" && len(call.Args()) == 1 {
		// If the fallback passes the test, so does an object without the field.
		fallback := call.Args()[0]
		if !isText(fallback) || slices.ContainsFunc(texts, func(text string) bool { return test.Holds(textOf(fallback.AsLiteral()), text) }) {
			return nil
		}
		read = call.Target()
	}
	keys, _ := keysOf(read)
	if len(keys) == 4 && slices.Equal(keys[:3], []string{"object", "metadata", "labels"}) {
		return match.OneOf(match.Label, keys[3], test, texts...)
	}
	for field, path := range indexedPaths {
		if slices.Equal(keys, strings.Split(path, ".")) {
			return match.OneOf(field, "", test, texts...)
		}
	}
	return nil
}

var indexedPaths = map[match.Field]string{
	match.RequestNamespace: "request.namespace",
	match.RequestName:      "request.name",
	match.ObjectNamespace:  "object.metadata.namespace",
	match.ObjectName:       "object.metadata.name",
}
