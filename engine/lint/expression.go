package lint

import (
	"github.com/stile-policy/stile/engine/internal/jmespath"
	"github.com/stile-policy/stile/engine/internal/policy"
	"github.com/stile-policy/stile/engine/internal/template"
	"github.com/stile-policy/stile/engine/internal/value"
)

// texts checks the variables in every string under n.
func (r *ruleLinter) texts(n policy.Node, c check) {
	switch n.Value.Kind() {
	case value.String:
		for _, text := range template.Expressions(n.Value.Str()) {
			r.infer(n, text, c)
		}
	case value.Array:
		for _, item := range n.Items() {
			r.texts(item, c)
		}
	case value.Object:
		for _, member := range n.Members() {
			r.texts(member, c)
		}
	}
}

// query checks a string that is one expression, and returns what that gives.
func (r *ruleLinter) query(n policy.Node) shapes {
	if template.HasVariables(n.Value.Str()) {
		r.texts(n, unknownField)
		return nil
	}
	return r.infer(n, n.Value.Str(), unknownField)
}

func (r *ruleLinter) infer(at policy.Node, text string, c check) shapes {
	expression, err := jmespath.Compile(text)
	if err != nil {
		return nil // The compiler has said so.
	}
	return jmespath.Infer[shapes](expression, variables(r.scope), reader{r, at, c})
}

// reader follows one expression's fields, and reports those that cannot be there.
type reader struct {
	rule  *ruleLinter
	at    policy.Node
	check check
}

func (r reader) Field(owner shapes, name string) shapes {
	is, has := owner.field(name)
	if !has && !r.rule.isFull() {
		found, _ := absentField(owner, name, nil)
		found.check, found.near = r.check, name
		r.rule.report(r.at, found)
	}
	if !r.check.isWarning {
		r.rule.use.saw(owner, name, r.at)
	}
	return is
}

func (reader) Item(of shapes) shapes     { return of.item() }
func (reader) Flat(of shapes) shapes     { return of.flat() }
func (reader) List(item shapes) shapes   { return shapes{{made: &item}} }
func (reader) Either(a, b shapes) shapes { return either(a, b) }
