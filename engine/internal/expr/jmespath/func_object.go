package jmespath

import (
	"math/bits"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

var objectFunctions = []*function{
	define("items", takes(anObject|anArray, aString, aString), anArray, entries,
		"An object for each key, in sorted order, or each index; the two strings name its key and its value."),
	define("label_match", takes(anObject, anObject), aBoolean, labelMatch, "Whether the second object has each key of the first, with an equal value."),
	define("lookup", takes(anObject|anArray, aString|aNumber), anything, lookup, "The value at a computed key or index, or null."),
	define("object_from_lists", takes(anArray, anArray), anObject, objectFromLists, "An object of these keys and these values; a key without a value gets null."),
}

func entries(m *Machine, _ *callNode, args []value.Value) (value.Value, error) {
	container := args[0]
	sorting := 0
	for _, member := range container.Members() {
		sorting += bits.Len(uint(container.Len())) * (1 + len(member.Key)/itemBytes)
	}
	each := itemBytes + 3*memberBytes + len(args[1].Str())
	if !m.reserve(int64(container.Len())*int64(each)) || !m.Meter.Spend(sorting) {
		return m.exceeded()
	}
	results := m.Arena.Items(container.Len())
	entry := func(key, v value.Value) value.Value {
		object := m.Arena.NewObject()
		object.Add(args[1].Str(), key)
		object.Add(args[2].Str(), v)
		return object.Done()
	}
	for i, member := range m.Arena.SortedMembers(container) {
		results[i] = entry(value.OfString(member.Key), member.Value)
	}
	for i, item := range container.Items() {
		results[i] = entry(m.Arena.Int(int64(i)), item)
	}
	return value.OfItems(results), nil
}

func labelMatch(m *Machine, _ *callNode, args []value.Value) (value.Value, error) {
	if !m.Meter.Traverse(args[0]) || !m.Meter.Traverse(args[1]) {
		return m.exceeded()
	}
	labels := value.NewIndex(args[1])
	for _, wanted := range args[0].Members() {
		if found := labels.Get(wanted.Key); !found.Exists() || !value.Equal(wanted.Value, found) {
			return value.False, nil
		}
	}
	return value.True, nil
}

func lookup(m *Machine, c *callNode, args []value.Value) (value.Value, error) {
	container, key := args[0], args[1]
	if container.Kind() == value.Array {
		switch i, whole := key.Int(); {
		case !whole:
			return c.fail("invalid type: the index of an array must be a whole number")
		case i < 0 || i >= int64(container.Len()):
			return value.NullValue, nil
		default:
			return container.Items()[i], nil
		}
	}
	switch {
	case key.Kind() != value.String:
		return c.fail("invalid type: the key of an object must be a string")
	case !m.Meter.Spend(container.Len()):
		return m.exceeded()
	}
	return container.Get(key.Str()).OrNull(), nil
}

func objectFromLists(m *Machine, c *callNode, args []value.Value) (value.Value, error) {
	object, values := m.Arena.NewObject(), args[1].Items()
	for i, key := range args[0].Items() {
		if !m.Meter.Reserve(memberBytes + textLength(key)) {
			object.Abandon()
			return m.exceeded()
		}
		if key.IsNil() || key.IsContainer() {
			object.Abandon()
			return c.fail("invalid type: a key must be a string, a number or a boolean")
		}
		v := value.NullValue
		if i < len(values) {
			v = values[i]
		}
		object.Add(m.text(key), v)
	}
	return object.Done(), nil
}
