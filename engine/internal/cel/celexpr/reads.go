package celexpr

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"github.com/stile-policy/stile/engine/internal/expr/template"
)

// needsRequest reports whether an expression may read what only a request has.
func needsRequest(tree *ast.AST) bool {
	identifiers := ast.MatchDescendants(ast.NavigateAST(tree), ast.KindMatcher(ast.IdentKind))
	return slices.ContainsFunc(identifiers, func(e ast.NavigableExpr) bool {
		switch strings.TrimPrefix(e.AsIdent(), ".") {
		case "oldObject", "authorizer", "authorizer.requestResource":
			return true
		case "request":
			return !template.IsStoredField(fieldTakenFrom(e))
		}
		return false
	})
}

// fieldTakenFrom gives the f of e.f, e.?f, e["f"] or e[?"f"], or "" if e is used in any other way.
func fieldTakenFrom(e ast.NavigableExpr) string {
	parent, hasParent := e.Parent()
	if !hasParent {
		return ""
	}
	if parent.Kind() == ast.SelectKind {
		return parent.AsSelect().FieldName()
	}
	if parent.Kind() != ast.CallKind {
		return ""
	}
	call := parent.AsCall()
	takesField := slices.Contains([]string{operators.OptSelect, operators.Index, operators.OptIndex}, call.FunctionName())
	if takesField && call.Args()[1].Kind() == ast.LiteralKind {
		return textOf(call.Args()[1].AsLiteral())
	}
	return ""
}
