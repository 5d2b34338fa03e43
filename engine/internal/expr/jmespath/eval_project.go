package jmespath

import "github.com/stile-policy/stile/engine/internal/data/value"

// projectionNode is any of [*], [], [?…], .* and a slice's projection.
type projectionNode struct {
	source    node
	condition node // nil unless this is a filter
	body      node // nil for @
	cost      int  // steps for each element
	flatten   bool
	values    bool // over an object's values
	lenient   bool // Kyverno takes a function's error in the source for null
	spread    bool // a [] follows, and is done in the same pass
}

func (n *projectionNode) eval(m *Machine, current value.Value) (value.Value, error) {
	source, err := n.source.eval(m, current)
	switch {
	case err != nil && (!n.lenient && !n.spread || m.mustStop()):
		return value.Value{}, err
	case err != nil || !source.IsContainer() || n.values != (source.Kind() == value.Object):
		return value.NullValue, nil
	case source.Len() == 0:
		return value.EmptyArray, nil
	case n.body == nil && n.condition == nil && !n.values && isFlat(source.Items()):
		if !m.Meter.Spend(source.Len()) {
			return m.exceeded()
		}
		return source, nil
	}
	results := m.Arena.NewList()
	if n.values {
		err = n.project(m, results, nil, source.Members())
	} else {
		err = n.project(m, results, source.Items(), nil)
	}
	if err == nil {
		return m.finish(results)
	}
	if results.Abandon(); n.spread && !m.mustStop() {
		return value.NullValue, nil
	}
	return value.Value{}, err
}

// isFlat reports whether flattening items and dropping nulls changes nothing.
func isFlat(items []value.Value) bool {
	for _, item := range items {
		if item.IsNil() || item.Kind() == value.Array {
			return false
		}
	}
	return true
}

func (n *projectionNode) project(m *Machine, results value.ListBuilder, items []value.Value, members []value.Member) error {
	for i := range members {
		if err := n.visit(m, results, members[i].Value); err != nil {
			return err
		}
	}
	for i := range items {
		elements := items[i : i+1]
		if n.flatten && items[i].Kind() == value.Array {
			if elements = items[i].Items(); !m.Meter.Spend(1) {
				return m.Meter.Err()
			}
		}
		for _, element := range elements {
			if err := n.visit(m, results, element); err != nil {
				return err
			}
		}
	}
	return nil
}

func (n *projectionNode) visit(m *Machine, results value.ListBuilder, element value.Value) (err error) {
	if !m.Meter.Spend(n.cost) {
		return m.Meter.Err()
	}
	element = element.OrNull()
	if n.condition != nil {
		if verdict, err := n.condition.eval(m, element); err != nil || !isTruthy(verdict) {
			return err
		}
	}
	if n.body != nil {
		element, err = n.body.eval(m, element)
	}
	switch {
	case err != nil || element.IsNil():
		return err
	case !n.spread || element.Kind() != value.Array:
		results.Add(element)
	case !m.Meter.Reserve(element.Len() * itemBytes):
		return m.Meter.Err()
	default:
		for _, item := range element.Items() {
			if !item.IsNil() {
				results.Add(item)
			}
		}
	}
	return nil
}

// finish ends a list, if the Meter allows its copy.
func (m *Machine) finish(list value.ListBuilder) (value.Value, error) {
	count := len(list.Items())
	switch {
	case count == 0:
		return value.EmptyArray, nil
	case !m.Meter.Reserve(count * itemBytes):
		list.Abandon()
		return m.exceeded()
	}
	return list.Done(), nil
}
