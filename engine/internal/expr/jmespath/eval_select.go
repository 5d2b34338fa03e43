package jmespath

import (
	"errors"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// itemBytes and memberBytes are what the Meter is charged for each element of
// a new container.
const (
	itemBytes   = 16
	memberBytes = 32
)

type currentNode struct{}

func (currentNode) eval(m *Machine, current value.Value) (value.Value, error) {
	if current.Exists() {
		return current, nil
	}
	root, err := m.scope.Root()
	if err != nil {
		return m.failScope(err)
	}
	return root.OrNull(), nil
}

type literalNode struct{ value value.Value }

func (n *literalNode) eval(*Machine, value.Value) (value.Value, error) { return n.value, nil }

// pathNode is a.b.c. A field of anything but an object is null.
type pathNode struct{ keys []string }

func (n *pathNode) eval(m *Machine, current value.Value) (value.Value, error) {
	next, scanned := 0, 0
	if !current.Exists() {
		var err error
		if current, err = m.scope.Variable(n.keys[0]); err != nil {
			return m.failScope(err)
		}
		next = 1
	}
	for ; next < len(n.keys) && current.Kind() == value.Object; next++ {
		scanned += current.Len()
		current = current.Get(n.keys[next])
	}
	const keysPerStep = 4
	switch {
	case !m.Meter.Spend(1 + next + scanned/keysPerStep):
		return m.exceeded()
	case !current.Exists():
		m.missing = (*missingKey)(&n.keys[next-1])
	case next < len(n.keys):
		return value.NullValue, nil
	}
	return current, nil
}

// chainNode gives each step the result of the one before, and stops at a missing key.
type chainNode struct{ steps []node }

func (n *chainNode) eval(m *Machine, current value.Value) (_ value.Value, err error) {
	for _, step := range n.steps {
		if current, err = step.eval(m, current); err != nil || !current.Exists() {
			break
		}
	}
	return current, err
}

type indexNode int

func (n indexNode) eval(_ *Machine, current value.Value) (value.Value, error) {
	items, i := current.Items(), int(n)
	if i < 0 {
		i += len(items)
	}
	if i < 0 || i >= len(items) {
		return value.NullValue, nil
	}
	return items[i].OrNull(), nil
}

type sliceNode struct{ start, stop, step bound }

var errZeroStep = errors.New("the step of a slice cannot be 0")

func (n *sliceNode) eval(m *Machine, current value.Value) (value.Value, error) {
	items, step := current.Items(), 1
	if n.step.given {
		step = n.step.n
	}
	var start, count int
	switch {
	case current.Kind() != value.Array:
		return value.NullValue, nil
	case step == 0:
		return value.Value{}, errZeroStep
	case step > 0:
		start = n.start.within(len(items), 0, 0)
		count = (n.stop.within(len(items), 0, len(items)) - start + step - 1) / step
	default:
		start = n.start.within(len(items), -1, len(items)-1)
		count = (n.stop.within(len(items), -1, -1) - start + step + 1) / step
	}
	switch {
	case count <= 0:
		return value.EmptyArray, nil
	case step == 1:
		return value.OfItems(items[start : start+count]), nil
	case !m.Meter.Reserve(count * itemBytes):
		return m.exceeded()
	}
	picked := m.Arena.Items(count)
	for i := range picked {
		picked[i] = items[start+i*step]
	}
	return value.OfItems(picked), nil
}

// within turns b into a position from lowest to lowest+length.
func (b bound) within(length, lowest, fallback int) int {
	switch {
	case !b.given:
		return fallback
	case b.n < 0:
		return max(b.n+length, lowest)
	}
	return min(b.n, lowest+length)
}

type listNode struct{ items []node }

func (n *listNode) eval(m *Machine, current value.Value) (value.Value, error) {
	if current.Kind() == value.Null {
		return current, nil
	}
	if !m.Meter.Reserve(len(n.items) * itemBytes) {
		return m.exceeded()
	}
	items := m.Arena.Items(len(n.items))
	for i, item := range n.items {
		result, err := item.eval(m, current)
		if err != nil {
			return value.Value{}, err
		}
		items[i] = result.OrNull()
	}
	return value.OfItems(items), nil
}

type hashNode struct {
	keys   []string
	values []node
}

func (n *hashNode) eval(m *Machine, current value.Value) (value.Value, error) {
	if current.Kind() == value.Null {
		return current, nil
	}
	if !m.Meter.Reserve(len(n.keys) * memberBytes) {
		return m.exceeded()
	}
	object := m.Arena.NewObject()
	for i, key := range n.keys {
		result, err := n.values[i].eval(m, current)
		if err != nil {
			object.Abandon()
			return value.Value{}, err
		}
		object.Add(key, result.OrNull())
	}
	return object.Done(), nil
}
