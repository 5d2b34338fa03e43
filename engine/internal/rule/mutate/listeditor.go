package mutate

import (
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// listEditor changes a list by copy on write.
type listEditor struct {
	arena  *value.Arena
	base   value.Value
	edited []value.Value
	front  []value.Value // goes before the other items
}

func (e *listEditor) items() []value.Value {
	if e.edited != nil {
		return e.edited
	}
	return e.base.Items()
}

// set replaces an item, or removes it if v is Absent.
func (e *listEditor) set(i int, v value.Value) {
	if value.Same(e.items()[i], v) {
		return
	}
	if e.edited == nil {
		e.edited = e.arena.Items(e.base.Len())
		copy(e.edited, e.base.Items())
	}
	e.edited[i] = v
}

// moveToFront takes an item out, and puts v behind those that are already in front.
func (e *listEditor) moveToFront(i int, v value.Value) {
	e.set(i, value.Value{})
	if e.front == nil {
		e.front = e.arena.Items(e.base.Len())[:0]
	}
	if v.Exists() {
		e.front = append(e.front, v)
	}
}

// done returns the list, which is the very same if each item is where it was.
func (e *listEditor) done() value.Value {
	if e.edited == nil && len(e.front) == 0 {
		return e.base
	}
	list := e.arena.NewList()
	for _, part := range [...][]value.Value{e.front, e.items()} {
		for _, item := range part {
			if item.Exists() {
				list.Add(item)
			}
		}
	}
	result := list.Done()
	if slices.EqualFunc(result.Items(), e.base.Items(), value.Same) {
		return e.base
	}
	return result
}
