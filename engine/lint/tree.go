package lint

import (
	"slices"
	"strconv"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// firstItem is the step of a path into a list, which put makes if need be.
const firstItem = "[]"

func extend(path []string, steps ...string) []string { return slices.Concat(path, steps) }

// put returns a copy of tree that has v at path, or nothing if v does not exist.
func put(tree value.Value, path []string, v value.Value) value.Value {
	if len(path) == 0 {
		return v
	}
	if path[0] == firstItem || tree.Kind() == value.Array {
		items := slices.Clone(tree.Items())
		i, _ := strconv.Atoi(path[0])
		if i < 0 || i >= len(items) {
			i, items = len(items), append(items, value.Value{})
		}
		items[i] = put(items[i], path[1:], v)
		return listOf(items...)
	}
	members := slices.Clone(tree.Members())
	i := slices.IndexFunc(members, func(m value.Member) bool { return m.Key == path[0] })
	if i < 0 {
		i, members = len(members), append(members, value.Member{Key: path[0]})
	}
	members[i].Value = put(members[i].Value, path[1:], v)
	return objectOf(members)
}

func get(tree value.Value, path []string) value.Value {
	for _, step := range path {
		if step == firstItem {
			tree = first(tree)
		} else {
			tree = tree.Get(step)
		}
	}
	return tree
}

func first(list value.Value) value.Value {
	if items := list.Items(); len(items) > 0 {
		return items[0]
	}
	return value.Value{}
}

// listOf leaves out the items that do not exist, and objectOf such members.
func listOf(items ...value.Value) value.Value {
	return value.OfItems(slices.DeleteFunc(items, func(v value.Value) bool { return !v.Exists() }))
}

func objectOf(members []value.Member) value.Value {
	return value.OfMembers(slices.DeleteFunc(members, func(m value.Member) bool { return !m.Value.Exists() }))
}

// merged lays top over base. Lists meet in their first items.
func merged(base, top value.Value) value.Value {
	switch {
	case !top.Exists():
		return base
	case base.Kind() == value.Object && top.Kind() == value.Object:
		return mergedObjects(base, top)
	case base.Kind() == value.Array && len(top.Items()) > 0:
		return put(top, []string{firstItem}, merged(first(base), first(top)))
	}
	return top
}

func mergedObjects(base, top value.Value) value.Value {
	members := slices.Clone(base.Members())
	places := make(map[string]int, len(members))
	for i, member := range members {
		places[member.Key] = i
	}
	for _, member := range top.Members() {
		if i, isShared := places[member.Key]; isShared {
			members[i].Value = merged(members[i].Value, member.Value)
		} else {
			members = append(members, member)
		}
	}
	return objectOf(members)
}

// numberOf does not exist if text is no number.
func numberOf(text string) value.Value {
	if parsed, err := value.Parse([]byte(text)); err == nil && parsed.Kind() == value.Number {
		return parsed
	}
	return value.Value{}
}
