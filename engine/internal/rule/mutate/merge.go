package mutate

import (
	"errors"
	"fmt"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

const directiveKey = "$patch"

// isUnsupportedDirective tells the directives of kubectl's strategic merge that
// Kyverno would copy into the object as fields.
func isUnsupportedDirective(key string) bool {
	return key == "$retainKeys" || strings.HasPrefix(key, "$setElementOrder/") || strings.HasPrefix(key, "$deleteFromPrimitiveList/")
}

// typeError is a patch and a target that cannot be merged.
type typeError struct {
	path          string
	patch, target value.Kind
}

func (e *typeError) Error() string {
	return fmt.Sprintf("the patch has type %s at %s, where the resource has type %s", e.patch, e.path, e.target)
}

func under(key string, err error) error {
	if mismatch, ok := errors.AsType[*typeError](err); ok {
		mismatch.path = "/" + key + mismatch.path
	}
	return err
}

// mergeData merges a patch that has no anchors. Null removes a field.
func (m *merger) mergeData(patch, target value.Value, at Place) (value.Value, error) {
	switch {
	case patch.IsNil():
		return value.Value{}, nil
	case !patch.IsContainer() && !target.IsContainer():
		if text, _ := patch.Text(); target.Kind() == value.String {
			patch = value.OfString(text) // As in Kyverno, a string stays one, as a label must.
		}
		return unlessEqual(patch, target), nil
	case !m.env.Meter.Spend(patch.Len() + target.Len()):
		return target, m.env.Meter.Err()
	case patch.Get(directiveKey).Str() == "delete":
		return value.Value{}, nil
	case patch.Get(directiveKey).Str() == "replace":
		replacement, err := m.mergeObject(patch, value.Value{}, at)
		return unlessEqual(replacement, target), err
	case !target.IsNil() && target.Kind() != patch.Kind():
		return target, &typeError{patch: patch.Kind(), target: target.Kind()}
	case patch.Kind() == value.Object:
		return m.mergeObject(patch, target, at)
	}
	return m.mergeList(patch, target, at)
}

// unlessEqual keeps the target when its replacement is no change.
func unlessEqual(replacement, target value.Value) value.Value {
	if target.Exists() && value.Equal(replacement, target) {
		return target
	}
	return replacement
}

func (m *merger) mergeObject(patch, target value.Value, at Place) (value.Value, error) {
	if target.IsNil() {
		target = value.EmptyObject
	}
	existing, index := target.Members(), value.NewIndex(target)
	var members []value.Member // a copy of existing, made at the first change
	for _, member := range patch.Members() {
		if member.Key == directiveKey {
			continue
		}
		var old value.Value
		i := index.Find(member.Key)
		if i >= 0 {
			old = existing[i].Value
		}
		var below Place // A scalar has no use for one, and finding it takes a search.
		if kind := member.Value.Kind(); kind == value.Object || kind == value.Array {
			below = at.below(member.Key)
		}
		merged, err := m.mergeData(member.Value, old, below)
		if err != nil {
			return target, under(member.Key, err)
		}
		if value.Same(merged, old) {
			continue
		}
		if members == nil {
			members = m.env.Arena.Members(len(existing) + patch.Len())
			members = members[:copy(members, existing)]
		}
		if i >= 0 {
			members[i].Value = merged
		} else {
			members = append(members, value.Member{Key: member.Key, Value: merged})
		}
	}
	if members == nil {
		return target, nil
	}
	kept := members[:0]
	for _, member := range members {
		if member.Value.Exists() {
			kept = append(kept, member)
		}
	}
	return value.OfMembers(kept), nil
}

// mergeList merges by key where Kubernetes does, and else replaces. As in
// Kyverno, the items that the patch names come first, in the patch's order.
// In a list that keeps its order, a new item goes behind only those first items that the patch names before it.
func (m *merger) mergeList(patch, target value.Value, at Place) (value.Value, error) {
	items, directive := m.cutListDirective(patch.Items())
	switch {
	case directive == "delete":
		return value.Value{}, nil
	case directive == "replace" || !at.Schema.Merges() || len(items) == 0 && target.IsNil():
		return unlessEqual(value.OfItems(items), target), nil
	}
	keys := at.Schema.Keys()
	// In a list that uses a second key, such as a port's protocol, Kyverno moves nothing.
	staysInPlace := len(keys) > 1 && (someHas(items, keys[1]) || someHas(target.Items(), keys[1]))
	list := listEditor{arena: m.env.Arena, base: target, front: m.env.Arena.Items(len(items))[:0]}
	var named, moved int // how many of the list's first items the patch has named, and are in front
	for _, item := range items {
		if !m.env.Meter.Spend(target.Len() + len(list.front)) {
			return target, m.env.Meter.Err()
		}
		if len(keys) > 0 && item.Get(keys[0]).IsNil() {
			return target, fmt.Errorf("an item of the patch lacks %q, by which its list is merged", keys[0])
		}
		inFront, inList := findItem(list.front, item, keys), findItem(list.items(), item, keys)
		var old value.Value
		if inFront >= 0 {
			old = list.front[inFront]
		} else if inList >= 0 {
			old = list.items()[inList]
		}
		merged, err := m.mergeData(item, old, at)
		switch {
		case err != nil:
			return target, err
		case inFront >= 0:
			list.front[inFront] = merged
		case inList < 0 && !merged.Exists(): // There is nothing to delete.
		case inList < 0:
			for ; moved < named; moved++ {
				list.moveToFront(moved, list.items()[moved])
			}
			list.front = append(list.front, merged)
		case at.keepsOrder:
			list.set(inList, merged)
			if inList == named {
				named++
			}
		case staysInPlace:
			list.set(inList, merged)
		default:
			list.moveToFront(inList, merged)
		}
	}
	return list.done(), nil
}

func someHas(items []value.Value, key string) bool {
	for _, item := range items {
		if !item.Get(key).IsNil() {
			return true
		}
	}
	return false
}

// cutListDirective removes an item that is only {$patch: …}, which speaks for
// the whole list.
func (m *merger) cutListDirective(items []value.Value) (rest []value.Value, directive string) {
	for i, item := range items {
		if directive = item.Get(directiveKey).Str(); directive != "" && item.Len() == 1 {
			rest = m.env.Arena.Items(len(items) - 1)
			copy(rest[copy(rest, items[:i]):], items[i+1:])
			return rest, directive
		}
	}
	return items, ""
}

// findItem finds by the merge key, and by each further key that both sides have.
func findItem(items []value.Value, wanted value.Value, keys []string) int {
candidates:
	for i, item := range items {
		if len(keys) == 0 && !value.Equal(item, wanted) {
			continue
		}
		for rank, key := range keys {
			x, y := item.Get(key), wanted.Get(key)
			if !value.Equal(x, y) && (rank == 0 || !x.IsNil() && !y.IsNil()) {
				continue candidates
			}
		}
		return i
	}
	return -1
}
