package lint

import (
	"slices"
	"strings"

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
	if strings.Contains(text, `request."object"`) || strings.Contains(text, `request."oldObject"`) {
		return nil // With the quotes, a Pod rule reads the controller itself.
	}
	reading := r.newReader(at, text, c)
	defer reading.report()
	return jmespath.Infer[shapes](expression, shapes{{variables: r.scope}}, reading)
}

// reader follows one expression's fields, and notes those that cannot be there.
type reader struct {
	rule  *ruleLinter
	at    cursor.Node
	check check
	found []note
	isCEL bool
	// isForOne is set if the text picks one container.
	isForOne bool
	// isWriting is set for a path at which a patch adds a value.
	isWriting bool
}

func (r *ruleLinter) newReader(at cursor.Node, text string, c check) *reader {
	return &reader{rule: r, at: at, check: c, isForOne: oneContainer.MatchString(text)}
}

func (r *reader) report() {
	for _, n := range r.found {
		r.rule.report(r.at, n)
	}
}

func (r *reader) Field(owner shapes, name string) shapes {
	const mostNotes = 20
	is, has := owner.field(name)
	// JMESPath has no bare null, but a field of that name is absent, and so is null too.
	if !has && name != "null" && len(r.found) < mostNotes && !r.rule.isFull() {
		r.found = append(r.found, r.absent(owner, name))
	}
	if has {
		r.rule.foundIn(owner)
	}
	if !r.check.isWarning {
		r.rule.saw(owner, name, r.at, !r.isForOne)
	}
	return is
}

func (r *reader) absent(owner shapes, name string) note {
	n, meant := absentField(owner, name, nil)
	n.check, n.near, n.claim.isWritten = r.check, name, r.isWriting
	switch isInList := !owner.mayBe(value.Object) && owner.mayBe(value.Array); {
	case !r.isCEL && (name == "true" || name == "false"):
		return n.so("write `%s`, with the backticks", name).meaningText(name, "`"+name+"`")
	case isInList && r.isCEL:
		return n.meaningText("."+name, "[0]."+name)
	case isInList:
		return n.meaningText("."+name, "[]."+name+" | [0]")
	case isSurelyMeant(owner, name, meant):
		return n.meaningText(name, meant).about(owner, meant)
	}
	return n
}

// foundIn notes that the rule has found a field of owner.
func (r *ruleLinter) foundIn(owner shapes) {
	if owner.is("PodSpec") {
		r.readsPod[r.node.Value.Get("name").Str()] = true
	}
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
