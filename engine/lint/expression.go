package lint

import (
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/jmespath"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
)

func eachString(n cursor.Node, visit func(cursor.Node)) {
	switch n.Value.Kind() {
	case value.String:
		visit(n)
	case value.Array:
		for _, item := range n.Items() {
			eachString(item, visit)
		}
	case value.Object:
		for _, member := range n.Members() {
			eachString(member, visit)
		}
	}
}

// texts checks the variables in every string under root.
func (r *ruleLinter) texts(root cursor.Node, c check) {
	eachString(root, func(n cursor.Node) {
		for _, text := range template.Expressions(n.Value.Str()) {
			r.infer(n, text, c)
		}
	})
}

// query checks a string that is one expression, and returns what that gives.
func (r *ruleLinter) query(n cursor.Node) shapes {
	if template.HasVariables(n.Value.Str()) {
		r.texts(n, unknownField)
		return nil
	}
	return r.infer(n, n.Value.Str(), unknownField)
}

func (r *ruleLinter) infer(at cursor.Node, text string, c check) shapes {
	expression, err := jmespath.Compile(text)
	if err != nil || r.isFull() {
		return nil // The compiler has said so.
	}
	reading := &reader{rule: r, at: at, check: c}
	defer reading.report()
	return jmespath.Infer[shapes](expression, shapes{{variables: r.scope}}, reading)
}

// reader follows one expression's fields, and notes those that cannot be there.
type reader struct {
	rule  *ruleLinter
	at    cursor.Node
	check check
	found []note
}

func (r *reader) report() {
	for _, n := range r.found {
		r.rule.report(r.at, n)
	}
}

func (r *reader) Field(owner shapes, name string) shapes {
	const mostNotes = 20
	is, has := owner.field(name)
	if !has && len(r.found) < mostNotes && !r.rule.isFull() {
		n, _ := absentField(owner, name, nil)
		n.check, n.near = r.check, name
		r.found = append(r.found, n)
	}
	if !r.check.isWarning {
		r.rule.use.saw(owner, name, r.at)
	}
	return is
}

// Or goes easy on one side if the other is a field that exists, since the first may be there for another kind.
func (r *reader) Or(left, right func() shapes) shapes {
	first := len(r.found)
	a, b := left(), right()
	if known := slices.Concat(a, b); len(r.found) > first && known != nil {
		for i := first; i < len(r.found); i++ {
			r.found[i].check = r.check.mildly()
		}
		return known
	}
	return either(a, b)
}

func (*reader) Item(of shapes) shapes     { return of.item() }
func (*reader) Flat(of shapes) shapes     { return of.flat() }
func (*reader) List(item shapes) shapes   { return shapes{{made: &item}} }
func (*reader) Either(a, b shapes) shapes { return either(a, b) }
