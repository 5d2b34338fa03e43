package celexpr

import (
	"strings"

	"github.com/google/cel-go/common/ast"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// Kyverno applies a policy for Pods to a controller by rewriting the texts "object.spec" and
// "object.metadata". Any other spelling, such as object.?spec, reads the controller as it is, and
// policies rely on that. So a variable gets a mark in front of its name where it is spelt in one of
// those ways, and only a marked one reads the Pod template. One program serves Pods and controllers.
const (
	// podMark is for the spec, the labels and the annotations.
	podMark = "#"
	// metadataMark is for the rest of the metadata, which is the controller's in a mutation.
	metadataMark = "%"
)

// markSpellings renames the variables through which an expression reads a controller as its Pod.
func markSpellings(tree *ast.AST, source string) {
	factory, characters := ast.NewExprFactory(), []rune(source)
	for _, e := range ast.MatchDescendants(ast.NavigateAST(tree), ast.KindMatcher(ast.IdentKind)) {
		const longest = len("request.oldObject.metadata.annotations")
		span, _ := tree.SourceInfo().GetOffsetRange(e.ID())
		start := min(int(span.Start), len(characters))
		mark := markOf(e.AsIdent(), string(characters[start:min(start+longest, len(characters))]))
		if mark == "" || isLocal(e) {
			continue
		}
		name := mark + e.AsIdent()
		e.SetKindCase(factory.NewIdent(e.ID(), name))
		tree.SetReference(e.ID(), ast.NewIdentReference(name, nil))
	}
}

// markOf takes a variable, and the text that starts with it.
func markOf(variable, text string) string {
	if variable == "request" {
		variable, _, _ = strings.Cut(strings.TrimPrefix(text, "request."), ".")
		text = strings.TrimPrefix(text, "request.")
	}
	if variable != "object" && variable != "oldObject" {
		return ""
	}
	isSpelt := func(fields string) bool { return strings.HasPrefix(text, variable+fields) }
	switch {
	case isSpelt(".spec"), isSpelt(".metadata.labels"), isSpelt(".metadata.annotations"):
		return podMark
	case isSpelt(".metadata"):
		return metadataMark
	}
	return ""
}

// isLocal reports whether a loop or cel.bind around an identifier has taken its name.
func isLocal(identifier ast.NavigableExpr) bool {
	inner := identifier
	for outer, hasOuter := inner.Parent(); hasOuter; outer, hasOuter = inner.Parent() {
		if outer.Kind() == ast.ComprehensionKind && binds(outer.AsComprehension(), identifier.AsIdent(), inner) {
			return true
		}
		inner = outer
	}
	return false
}

// binds reports whether a loop gives a name a meaning of its own in one of its parts.
func binds(loop ast.ComprehensionExpr, name string, part ast.Expr) bool {
	takesName := name == loop.IterVar() || name == loop.IterVar2() || name == loop.AccuVar()
	return takesName && part.ID() != loop.IterRange().ID() && part.ID() != loop.AccuInit().ID()
}

// withoutMark splits a variable's name.
func withoutMark(name string) (mark, variable string) {
	if strings.HasPrefix(name, podMark) || strings.HasPrefix(name, metadataMark) {
		return name[:1], name[1:]
	}
	return "", name
}

// markedInput reads a marked variable.
func markedInput(mark, variable string) input {
	isForPod := mark == podMark
	isViewed := func(view *View) bool { return view.IsSet && (isForPod || !view.IsForMutation) }
	switch variable {
	case "object":
		return func(f *Frame) datum {
			if isViewed(&f.inputs.View) {
				return orNull(f.inputs.View.Object)
			}
			return orNull(f.inputs.Object)
		}
	case "oldObject":
		return func(f *Frame) datum {
			if isViewed(&f.inputs.View) {
				return orNull(f.inputs.View.OldObject)
			}
			return orNull(f.inputs.OldObject)
		}
	}
	return func(f *Frame) datum {
		view := &f.inputs.View
		if !isViewed(view) {
			return orNull(f.session.Request().Value)
		}
		// The spelling reads nothing else of the request.
		return orNull(value.OfMembers([]value.Member{{Key: "object", Value: view.Object.OrNull()}, {Key: "oldObject", Value: view.OldObject.OrNull()}}))
	}
}
