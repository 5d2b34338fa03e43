package mutate

import (
	"errors"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/expr/wildcard"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/k8s/jsonpatch"
	"github.com/stile-policy/stile/engine/internal/rule/pattern"
)

// A failed anchor unwinds like an error, as far as the list item or the patch
// that it guards.
var (
	errCondition = errors.New("a conditional anchor does not hold")
	errGlobal    = errors.New("a global anchor does not hold")
)

// Apply returns the patched object.
func (p *Patch) Apply(env *template.Env, checker *pattern.Checker, object value.Value, at Place) (value.Value, error) {
	if p.operations != nil {
		operations, err := p.operations.Eval(env)
		if err != nil {
			return object, err
		}
		if !env.Meter.Traverse(operations) {
			return object, env.Meter.Err()
		}
		return wholeObject(jsonpatch.Apply(env.Arena, &env.Meter, object, operations))
	}
	holes, err := p.holes.Fill(env)
	if err != nil {
		return object, err
	}
	checker.Holes = holes
	m := merger{env: env, checker: checker}
	patched, err := m.apply(p.merge, object, at)
	if errors.Is(err, errCondition) || errors.Is(err, errGlobal) {
		return object, nil
	}
	return wholeObject(patched, err)
}

func wholeObject(patched value.Value, err error) (value.Value, error) {
	if err == nil && patched.Kind() != value.Object {
		err = errors.New("the patch would leave no object")
	}
	return patched, err
}

// merger applies a strategic merge patch. Each method returns what its target
// becomes: the target itself if nothing changes, and Absent if it goes.
type merger struct {
	env     *template.Env
	checker *pattern.Checker
	// writes counts the parts of the patch that got past their anchors, whether or not they changed anything.
	writes int
}

func (m *merger) filled(constant value.Value, hole int32) value.Value {
	if hole != 0 {
		return m.checker.Holes[hole-1]
	}
	return constant
}

func (m *merger) apply(n *node, target value.Value, at Place) (value.Value, error) {
	switch {
	case n.anchors == 0:
		m.writes++
		return m.mergeData(m.filled(n.data, n.hole), target, at)
	case n.items != nil:
		return m.applyList(n, target, at)
	}
	return m.applyObject(n, target, at, false)
}

func (m *merger) applyObject(n *node, target value.Value, at Place, keepName bool) (value.Value, error) {
	if !m.env.Meter.Spend(len(n.fields) * (1 + target.Len()/4)) {
		return target, m.env.Meter.Err()
	}
	result := target
	if n.replace {
		result = value.EmptyObject
	}
	for i := range n.fields {
		f := &n.fields[i]
		key := m.filled(value.OfString(f.key), f.keyHole)
		if err := template.CheckKey(key); err != nil {
			return target, err
		}
		existing := target.Get(key.Str())
		if f.isCondition() {
			if err := m.checkCondition(f, existing); err != nil {
				return target, err
			}
		}
		if f.node == nil || f.anchor == cursor.AddIfMissing && existing.Exists() || keepName && key.Str() == "name" {
			continue
		}
		old := result.Get(key.Str())
		merged, err := m.apply(f.node, old, at.below(key.Str()))
		switch {
		case err != nil:
			return target, under(key.Str(), err)
		case !merged.Exists() && result.IsNil() && f.anchor == cursor.AddIfMissing:
			result = value.EmptyObject // A null adds no key but, as without the anchor, makes the object.
		case value.Same(merged, old):
		case !target.IsNil() && target.Kind() != value.Object:
			return target, &typeError{patch: value.Object, target: target.Kind()}
		default:
			result = m.env.Arena.With(result, key.Str(), merged)
		}
	}
	if n.delete {
		return value.Value{}, nil
	}
	return result, nil
}

func (m *merger) checkCondition(f *field, existing value.Value) error {
	holds := existing.Exists()
	if holds && f.condition != nil {
		var err error
		if holds, err = m.checker.Holds(f.condition, existing); err != nil {
			return err
		}
	}
	switch {
	case holds:
		return nil
	case f.anchor == cursor.Global:
		return errGlobal
	}
	return errCondition
}

// applyList applies each anchored item to the target's items, and then merges the plain items.
func (m *merger) applyList(n *node, target value.Value, at Place) (_ value.Value, err error) {
	moved := 0 // how many items the anchored ones have brought to the front
	for _, item := range n.items {
		if !m.env.Meter.Spend(target.Len()) {
			return target, m.env.Meter.Err()
		}
		if item.anchors.has(cursor.Global) {
			err = m.checkGlobal(item, target, at)
		} else {
			target, moved, err = m.applyToEach(item, target, moved, at)
		}
		if err != nil {
			return target, err
		}
	}
	if plain := m.filled(n.data, n.hole); plain.Exists() {
		m.writes++
		return m.mergeData(plain, target, at)
	}
	return target, nil
}

// nameOf returns the name that an item of the patch gives without an anchor.
func (m *merger) nameOf(item *node) value.Value {
	for i := range item.fields {
		if f := &item.fields[i]; f.key == "name" && f.anchor == cursor.NoAnchor {
			return m.filled(f.node.data, f.node.hole)
		}
	}
	return value.Value{}
}

// checkGlobal lets the patch go on if the item's global anchors hold for one of
// the target's items. Such an item changes nothing itself.
func (m *merger) checkGlobal(item *node, target value.Value, at Place) (result error) {
	candidates, writes := target.Items(), m.writes
	if !target.Exists() {
		candidates = m.env.Arena.Items(1)
	}
	for _, candidate := range candidates {
		_, err := m.apply(item, candidate, at)
		m.writes = writes
		switch {
		case errors.Is(err, errGlobal):
			result = err
		case !errors.Is(err, errCondition):
			return err
		}
	}
	return result
}

// applyToEach patches the items whose conditions hold. As in Kyverno, an item
// without a name is out of an anchor's reach, and in a list that is merged by
// one key the patched items go to the front, behind those already moved there.
func (m *merger) applyToEach(item *node, target value.Value, moved int, at Place) (value.Value, int, error) {
	var only string // Without a condition, a name says which items are meant.
	if !item.anchors.has(cursor.Conditional) {
		only, _ = m.nameOf(item).Text()
	}
	list := listEditor{arena: m.env.Arena, base: target}
	mayMove := only == "" && !at.keepsOrder && len(at.Schema.Keys()) == 1
	var matched, moves bool
	for i, existing := range target.Items() {
		merged, writes := existing, m.writes
		err := m.checkName(only, existing.Get("name"))
		if err == nil {
			merged, err = m.applyObject(item, existing, at, true)
		}
		switch {
		case errors.Is(err, errCondition):
			merged, m.writes = existing, writes
		case err != nil:
			return target, moved, err
		default:
			// From the first item that is written, all move. As Kyverno settles +() by the
			// first that fits, a later one cannot start that, and (name): "*" keeps the order.
			mayStart := mayMove && (!matched || !item.anchors.has(cursor.AddIfMissing))
			moves = moves || (mayStart && m.writes > writes)
			matched = true
		}
		if i < moved || (err == nil && moves) {
			list.moveToFront(i, merged)
		} else {
			list.set(i, merged)
		}
	}
	return list.done(), len(list.front), nil
}

// checkName is the condition that an item has a name, and that it fits glob if there is one.
func (m *merger) checkName(glob string, name value.Value) error {
	if glob == "" && !name.IsNil() {
		return nil
	}
	text, _ := name.Text()
	switch {
	case !m.env.Meter.Scan(wildcard.Cost(glob, text)):
		return m.env.Meter.Err()
	case name.IsNil(), !wildcard.Match(glob, text):
		return errCondition
	}
	return nil
}
