package celexpr

import (
	"slices"

	"github.com/google/cel-go/common/ast"

	"github.com/stile-policy/stile/engine/internal/limit/regexcost"
)

// sourceSize is what an expression is charged against its policy's size, before it is parsed.
func sourceSize(source string) int { return 4<<10 + 64*len(source) }

// compiledSize is the charge for checking and planning a parsed expression. It
// stands for time too: for each call, the checker copies all that it has inferred.
func compiledSize(tree *ast.AST) int {
	var nodes, calls int
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		nodes++
		switch e.Kind() {
		case ast.ListKind, ast.MapKind:
			if e.AsList().Size()+e.AsMap().Size() == 0 {
				calls++ // It has a type to infer.
			}
		case ast.CallKind:
			calls++
		default:
		}
	}))
	depth := typeDepth(tree.Expr())
	return nodes * (128 + 2*calls + depth*depth)
}

// ownSize is what an expression keeps apart from its program: its text, its constants and what survey notes.
func (x *Expression) ownSize() int {
	size := 256 + 2*len(x.source) + 48*len(x.constants) + 48*(len(x.variables)+len(x.extras))
	for _, field := range x.fields {
		size += 48 + 24*len(field.path)
	}
	return size
}

// programSize is what the program of a parsed expression keeps, with the regular expressions that it compiles now or later.
func programSize(tree *ast.AST) int {
	const fixedBytes, nodeBytes, most = 256, 144, 1 << 26
	size := fixedBytes
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		size += nodeBytes
		if e.Kind() != ast.CallKind || size > most {
			return
		}
		// The pattern follows the text. Until the tree is checked, regex.replace(…) looks like a method of a variable.
		call := e.AsCall()
		name, at := call.FunctionName(), 1
		if call.IsMemberFunction() && call.Target().AsIdent() == "regex" && slices.Contains(regexFunctions, "regex."+name) {
			name = "regex." + name
		} else if call.IsMemberFunction() {
			at = 0
		}
		copies := 1
		if slices.Contains(everyMatchFunctions, name) {
			copies += regexcost.CounterCopies
		}
		if slices.Contains(regexFunctions, name) && at < len(call.Args()) && call.Args()[at].Kind() == ast.LiteralKind {
			size += copies * regexcost.Bytes(textOf(call.Args()[at].AsLiteral()))
		}
	}))
	return size
}

// typeDepth is at least how deep the types in e nest. The checker's work on a type grows with the square of that.
func typeDepth(e ast.Expr) (depth int) {
	deepest := func(parts ...ast.Expr) {
		for _, part := range parts {
			depth = max(depth, typeDepth(part))
		}
	}
	switch e.Kind() {
	case ast.ListKind:
		deepest(e.AsList().Elements()...)
		depth++
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			deepest(entry.AsMapEntry().Key(), entry.AsMapEntry().Value())
		}
		depth++
	case ast.SelectKind:
		deepest(e.AsSelect().Operand())
	case ast.CallKind:
		if deepest(e.AsCall().Args()...); e.AsCall().IsMemberFunction() {
			deepest(e.AsCall().Target())
		}
		if name := e.AsCall().FunctionName(); name == "of" || name == "ofNonZeroValue" { // They make an optional.
			depth++
		}
	case ast.ComprehensionKind:
		// The body builds on the variables, which have the types of the range and the start.
		loop := e.AsComprehension()
		deepest(loop.IterRange(), loop.AccuInit())
		depth += typeDepth(loop.LoopStep()) + typeDepth(loop.Result())
	default:
	}
	return depth
}

// boundTypes keeps types from doubling at each step, as that of x.map(x, {x: x}).map(x, {x: x})
// does. Only a map whose key's type is inferred can double one. In an expression
// with many such maps, they are left untyped.
func boundTypes(tree *ast.AST) {
	const maxDoublings = 6
	var inferred []ast.Expr
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		isComputed := func(entry ast.EntryExpr) bool { return entry.AsMapEntry().Key().Kind() != ast.LiteralKind }
		if e.Kind() == ast.MapKind && (e.AsMap().Size() == 0 || slices.ContainsFunc(e.AsMap().Entries(), isComputed)) {
			inferred = append(inferred, e)
		}
	}))
	if len(inferred) <= maxDoublings {
		return
	}
	factory, id := ast.NewExprFactory(), ast.MaxID(tree)
	for i, e := range inferred {
		e.SetKindCase(factory.NewCall(e.ID(), "dyn", factory.NewMap(id+1+int64(i), e.AsMap().Entries())))
	}
}
