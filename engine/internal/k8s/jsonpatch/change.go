package jsonpatch

import (
	"errors"
	"unsafe"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
)

// action is what happens at the end of a path.
type action uint8

const (
	insert action = iota
	insertWithParents
	overwrite
	discard
)

const (
	itemBytes   = int(unsafe.Sizeof(value.Value{}))
	memberBytes = int(unsafe.Sizeof(value.Member{}))
)

// change returns root with v put at pointer. It copies only the containers on the way.
func (p *patcher) change(root value.Value, pointer string, do action, v value.Value) (value.Value, error) {
	switch {
	case pointer != "":
		return p.changeIn(root, pointer, do, v)
	case !v.IsContainer():
		return root, errRoot
	}
	return v, nil
}

func (p *patcher) changeIn(parent value.Value, pointer string, do action, v value.Value) (value.Value, error) {
	token, rest := cutToken(p.arena, pointer)
	switch {
	case parent.Kind() == value.Object:
		return p.changeMember(parent, token, rest, do, v)
	case parent.Kind() == value.Array && rest == "":
		return p.changeItem(parent, token, do, v)
	case parent.Kind() == value.Array:
		return p.changeInItem(parent, token, rest, do, v)
	case do == discard:
		return parent, nil
	case parent.IsNil():
		return parent, errMissing
	}
	return parent, errScalar
}

func (p *patcher) changeMember(object value.Value, key, rest string, do action, v value.Value) (_ value.Value, err error) {
	child := object.Get(key)
	switch {
	case rest != "" && child.IsNil() && do == insertWithParents:
		v, err = p.create(rest, v)
	case rest != "":
		v, err = p.changeIn(child, rest, do, v)
	case do == overwrite && !child.Exists():
		err = errMissing
	}
	if err != nil {
		return object, err
	}
	if !p.meter.Reserve((object.Len() + 1) * memberBytes) {
		return object, p.meter.Err()
	}
	return p.arena.With(object, key, v), nil
}

func (p *patcher) changeItem(list value.Value, token string, do action, v value.Value) (value.Value, error) {
	places, replaced := list.Len(), 1
	if do == insert || do == insertWithParents {
		if token == "-" {
			return p.splice(list, list.Len(), 0, v)
		}
		places, replaced = places+1, 0
	}
	i, err := position(token, places)
	switch {
	case do == discard && errors.Is(err, errRange):
		return list, nil
	case err != nil:
		return list, err
	}
	return p.splice(list, i, replaced, v)
}

func (p *patcher) changeInItem(list value.Value, token, rest string, do action, v value.Value) (value.Value, error) {
	i, err := position(token, list.Len())
	switch {
	case do == insertWithParents && (err != nil || list.Items()[i].IsNil()):
		return p.createItem(list, token, rest, v)
	case err != nil && do == discard:
		return list, nil
	case err != nil:
		return list, err
	}
	if v, err = p.changeIn(list.Items()[i], rest, do, v); err != nil || value.Same(v, list.Items()[i]) {
		return list, err
	}
	return p.splice(list, i, 1, v)
}

// create makes the containers that put v at pointer: a list for an index or
// "-", and otherwise an object.
func (p *patcher) create(pointer string, v value.Value) (value.Value, error) {
	if pointer == "" {
		return v, nil
	}
	token, rest := cutToken(p.arena, pointer)
	if token == "-" && rest == "" {
		token = "0"
	}
	if _, isIndex := value.ParseInt(token); isIndex || token == "-" {
		return p.createItem(value.EmptyArray, token, rest, v)
	}
	return p.changeMember(value.EmptyObject, token, rest, insertWithParents, v)
}

// createItem inserts a new item that holds v at rest. It may lie past the end.
func (p *patcher) createItem(list value.Value, token, rest string, v value.Value) (value.Value, error) {
	i, err := position(token, list.Len()+1)
	if beyond, _ := value.ParseInt(token); beyond > int64(list.Len()) {
		i, err = int(min(beyond, budget.MaxRuleBytes)), nil // The meter refuses any more.
	}
	if err == nil {
		v, err = p.create(rest, v)
	}
	if err != nil {
		return list, err
	}
	return p.splice(list, i, 0, v)
}

// splice replaces n items at i by v, or by nothing if v is Absent. It fills a
// gap before i with nulls.
func (p *patcher) splice(list value.Value, i, n int, v value.Value) (value.Value, error) {
	head, tail := list.Items()[:min(i, list.Len())], list.Items()[min(i+n, list.Len()):]
	size := i + len(tail)
	if v.Exists() {
		size++
	}
	if !p.meter.Reserve(size * itemBytes) {
		return list, p.meter.Err()
	}
	items := p.arena.Items(size)
	for gap := copy(items, head); gap < i; gap++ {
		items[gap] = value.NullValue
	}
	if v.Exists() {
		items[i] = v
	}
	copy(items[size-len(tail):], tail)
	return value.OfItems(items), nil
}
