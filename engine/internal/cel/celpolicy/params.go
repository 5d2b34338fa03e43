package celpolicy

import (
	"cmp"
	"errors"

	"github.com/stile-policy/stile/engine/internal/cel/celexpr"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/rule/match"
	"github.com/stile-policy/stile/engine/internal/run/eval"
)

// paramKind is zero if a policy takes no parameters.
type paramKind struct {
	apiVersion, kind string
	// asList gives several parameters to one run, under params.items, as Kyverno
	// does. Kubernetes runs once for each, where such an expression is an error.
	asList bool
}

type paramRef struct {
	namespace, name string
	selector        *match.Selector
	mayBeMissing    bool
}

// compileParamKind comes after the expressions.
func compileParamKind(n cursor.Node, scope *celexpr.Scope) paramKind {
	if !n.Allow("apiVersion", "kind") {
		return paramKind{}
	}
	return paramKind{n.Field("apiVersion").Required().String(), n.Field("kind").Required().String(), scope.ReadsParamItems}
}

func compileParamRef(n cursor.Node) *paramRef {
	if !n.Allow("name", "namespace", "selector", "parameterNotFoundAction") {
		return nil
	}
	n.Choice("name", "selector")
	return &paramRef{
		n.Field("namespace").String(), n.Field("name").String(), match.CompileSelector(n.Field("selector")),
		n.Field("parameterNotFoundAction").OneOf("Allow", "Deny") == "Allow",
	}
}

var (
	errNoParams   = errors.New("no params found for policy binding with `Deny` parameterNotFoundAction")
	withoutParams = []value.Value{value.NullValue}
)

// find returns the parameters to run with, one after another.
func (k paramKind) find(s eval.Session, ref *paramRef) ([]value.Value, error) {
	if k.kind == "" || ref == nil {
		return withoutParams, nil
	}
	found, err := s.Find(k.apiVersion, k.kind, cmp.Or(ref.namespace, s.Request().ObjectNamespace()), ref.name, ref.selector)
	if err == nil && found == nil && !ref.mayBeMissing {
		err = errNoParams
	}
	if k.asList && len(found) > 1 && !found[0].Get("items").Exists() {
		found = []value.Value{s.Env().Arena.With(value.EmptyObject, "items", value.OfItems(found))}
	}
	return found, err
}
