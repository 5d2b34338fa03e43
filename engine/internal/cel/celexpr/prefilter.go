package celexpr

import (
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"

	"github.com/stile-policy/stile/engine/internal/rule/prefilter"
)

// A policy's condition cannot be handed to the API server as it is. That lacks Kyverno's functions and
// the policy's variables, sees no Pod in a controller, and settles an error without asking Stile, where an
// exception or Audit would have. So this file writes another condition, from the comparisons of a field with
// literals. It holds whenever the policy's own is true or an error. For example,
//
//	object.spec.type == "NodePort" && variables.isPublic
//
// becomes
//
//	(!object[?"spec"][?"type"].hasValue() || type(object[?"spec"].orValue({})) != map || object[?"spec"][?"type"].value() == "NodePort")

// maxNesting keeps the result far below the depth that the API server's parser takes.
const maxNesting = 16

// Prefilter lets through each request on which a condition is not false. template is the path to
// the Pod template, if the condition reads a controller as its Pod.
func (x *Expression) Prefilter(c prefilter.Circumstances, template []string) prefilter.Filter {
	tree, issues := environment().cel.Parse(x.source)
	if issues.Err() != nil {
		return prefilter.Unknown
	}
	markSpellings(tree.NativeRep(), x.source)
	condition := rewriter{c.ObjectMayChange, template}.mayBe(true, tree.NativeRep().Expr(), 0)
	if condition == "" {
		return prefilter.Unknown
	}
	return prefilter.Where(condition).And(prefilter.Unknown)
}

type rewriter struct {
	objectMayChange bool
	template        []string
}

// mayBe writes a condition that holds whenever e is wanted or an error. It gives "" for one that always holds.
func (r rewriter) mayBe(wanted bool, e ast.Expr, depth int) string {
	function, args := e.AsCall().FunctionName(), e.AsCall().Args()
	switch {
	case depth > maxNesting:
		return ""
	case function == operators.LogicalNot:
		return r.mayBe(!wanted, args[0], depth+1)
	case function == operators.LogicalAnd || function == operators.LogicalOr:
		sides := []string{r.mayBe(wanted, args[0], depth+1), r.mayBe(wanted, args[1], depth+1)}
		if needsBoth := wanted == (function == operators.LogicalAnd); needsBoth {
			return prefilter.AllOf(slices.DeleteFunc(sides, func(side string) bool { return side == "" }))
		}
		if slices.Contains(sides, "") {
			return ""
		}
		return prefilter.AnyOf(sides)
	}
	subject, test := r.comparison(e)
	if subject == nil || test == "" {
		return ""
	}
	if !wanted {
		test = "!(" + test + ")"
	}
	return prefilter.AnyOf(append(subject.troubles(), test))
}

// comparison rewrites a test of one field. The result is no error unless the field has one of its troubles.
func (r rewriter) comparison(e ast.Expr) (subject *field, test string) {
	if e.Kind() == ast.SelectKind && e.AsSelect().IsTestOnly() {
		return r.presence(e.AsSelect().Operand(), e.AsSelect().FieldName())
	}
	call := e.AsCall()
	switch function, args := call.FunctionName(), call.Args(); {
	case function == operators.Equals || function == operators.NotEquals:
		read, other := args[0], args[1]
		if read.Kind() == ast.LiteralKind {
			read, other = other, read
		}
		sign, _ := operators.FindReverse(function)
		subject = r.fieldOf(read)
		return subject, subject.compared(" "+sign+" ", literalOf(other))
	case function == operators.In && args[1].Kind() == ast.ListKind:
		subject = r.fieldOf(args[0])
		return subject, subject.compared(" in ", literalListOf(args[1]))
	case function == operators.In && isText(args[0]):
		return r.membership(args[1], textOf(args[0].AsLiteral()))
	case call.IsMemberFunction() && len(args) == 1 && isText(args[0]) && slices.Contains([]string{"startsWith", "endsWith", "contains"}, function):
		subject = r.fieldOf(call.Target())
		if !subject.isShortText() {
			return nil, ""
		}
		return subject, subject.compared("."+function, "("+literalOf(args[0])+")")
	case call.IsMemberFunction() && function == "hasValue":
		subject = r.fieldOf(call.Target())
		if subject == nil || !subject.isOptional {
			return nil, ""
		}
		return subject, subject.optional() + ".hasValue()"
	}
	return nil, ""
}

// presence rewrites has(parent.name).
func (r rewriter) presence(parent ast.Expr, name string) (*field, string) {
	subject := r.fieldOf(parent)
	if subject == nil || subject.fallback != "" || subject.isOptional || subject.path[0] == "request" {
		return nil, ""
	}
	child := r.resolve(append(slices.Clone(subject.written), name))
	if child == nil {
		return nil, ""
	}
	child.required = subject.required
	return child, child.optional() + ".hasValue()"
}

// membership rewrites `"text" in collection`, for the collections whose type is known.
func (r rewriter) membership(collection ast.Expr, text string) (*field, string) {
	subject := r.fieldOf(collection)
	if subject == nil || subject.isOptional || subject.fallback != "" {
		return nil, ""
	}
	switch strings.Join(subject.written[1:], ".") {
	case "metadata.labels", "metadata.annotations", "userInfo.groups":
		if subject.path[0] == "request" || subject.written[1] == "metadata" {
			return subject, strconv.Quote(text) + " in " + subject.optional() + ".value()"
		}
	}
	return nil, ""
}

func isText(e ast.Expr) bool {
	return e.Kind() == ast.LiteralKind && e.AsLiteral().Type() == types.StringType
}

// literalOf writes a string, a boolean or an integer again. It gives "" for anything else.
func literalOf(e ast.Expr) string {
	switch literal := e.AsLiteral().(type) {
	case types.String:
		return strconv.Quote(string(literal))
	case types.Bool:
		return strconv.FormatBool(bool(literal))
	case types.Int:
		return strconv.FormatInt(int64(literal), 10)
	}
	return ""
}

// literalListOf writes a list of strings again. It gives "" for any other list.
func literalListOf(e ast.Expr) string {
	var texts []string
	for _, item := range e.AsList().Elements() {
		if !isText(item) {
			return ""
		}
		texts = append(texts, textOf(item.AsLiteral()))
	}
	return prefilter.List(texts)
}
