// Package ssa merges an apply configuration into an object, as server-side apply does.
package ssa

import (
	"fmt"
	"strings"

	"github.com/stile-policy/stile/engine/internal/admission"
	"github.com/stile-policy/stile/engine/internal/budget"
	"github.com/stile-policy/stile/engine/internal/schema"
	"github.com/stile-policy/stile/engine/internal/value"
)

// Merger merges on an evaluation's arena and meter.
type Merger struct {
	Arena *value.Arena
	Meter *budget.Meter
	// RefusesAtomic is Kubernetes' rule for admission: what cannot be merged may not be touched.
	RefusesAtomic bool
}

// pathError is at a place that is filled in as the merge returns.
type pathError struct {
	path, problem string
}

func (e *pathError) Error() string { return "invalid ApplyConfiguration: " + e.path + ": " + e.problem }

// Merge takes a custom resource's lists for atomic, since it has no schema for them.
func (m Merger) Merge(object, configuration value.Value) (value.Value, error) {
	t := schema.Of(admission.KindOf(object.Get("apiVersion").Str(), object.Get("kind").Str()))
	merged, err := m.members(object, configuration, t, true)
	if err != nil {
		return object, err
	}
	return merged, m.Meter.Err()
}

func (m Merger) merge(old, given value.Value, t schema.Type) (value.Value, *pathError) {
	switch wanted := t.Kind(); {
	case given.IsNil():
		return value.Value{}, nil
	case wanted != value.Absent && wanted != given.Kind():
		return old, &pathError{"", fmt.Sprintf("expected %s, got %s", wanted, given.Kind())}
	case t.IsAtomic() && m.RefusesAtomic:
		return old, &pathError{"", "may not mutate atomic arrays, maps or structs"}
	case t.IsAtomic(), !given.IsContainer(), t == schema.Unknown && given.Kind() == value.Array:
		return given, nil
	case given.Kind() == value.Array:
		return m.items(old.Items(), given.Items(), t)
	}
	return m.members(old, given, t, false)
}

func (m Merger) members(old, given value.Value, t schema.Type, isRoot bool) (value.Value, *pathError) {
	if old.Kind() != value.Object {
		old = value.EmptyObject
	}
	for _, member := range given.Members() {
		fieldType, ok := t.Field(member.Key)
		if isRoot && member.Key == "metadata" {
			fieldType = schema.Metadata
		}
		merged, err := m.merge(old.Get(member.Key), member.Value, fieldType)
		// A field that the object has is real, though it may be newer than the table.
		if !ok && !old.Get(member.Key).Exists() {
			err = &pathError{"", "field not declared in schema"}
		}
		if err != nil {
			err.path = "." + member.Key + err.path
			return old, err
		}
		if !m.Meter.Spend(1 + old.Len()) {
			break
		}
		old = m.Arena.With(old, member.Key, merged)
	}
	return old, nil
}

// items keeps the given items in their order. The others stay before the given item that they preceded.
func (m Merger) items(old, given []value.Value, t schema.Type) (value.Value, *pathError) {
	itemType, keys := t.Items()
	places, isGiven := map[string]int{}, map[string]bool{}
	oldIDs, givenIDs := make([]string, len(old)), make([]string, len(given))
	for i, item := range old {
		oldIDs[i], _ = identity(item, keys)
		places[oldIDs[i]] = i + 1
	}
	var shared []string
	for i, item := range given {
		id, complete := identity(item, keys)
		if !complete || isGiven[id] {
			return value.Value{}, &pathError{fmt.Sprintf("[%d]", i), "each item needs its own " + strings.Join(keys, " and ")}
		}
		if givenIDs[i], isGiven[id] = id, true; places[id] > 0 {
			shared = append(shared, id)
		}
	}
	merged, cursor := make([]value.Value, 0, len(old)+len(given)), 0
	catchUp := func() {
		for ; cursor < len(old) && (len(shared) == 0 || oldIDs[cursor] != shared[0]); cursor++ {
			if !isGiven[oldIDs[cursor]] {
				merged = append(merged, old[cursor])
			}
		}
	}
	for i, item := range given {
		catchUp()
		var before value.Value
		if place := places[givenIDs[i]]; place > 0 {
			before, shared = old[place-1], shared[1:]
		}
		after, err := m.merge(before, item, itemType)
		if err != nil {
			err.path = fmt.Sprintf("[%d]", i) + err.path
			return value.Value{}, err
		}
		merged = append(merged, after.OrNull())
	}
	catchUp()
	m.Meter.Spend(16 * len(merged))
	return value.OfItems(merged), nil
}

func identity(item value.Value, keys []string) (id string, complete bool) {
	if len(keys) == 0 {
		return item.String(), true
	}
	for _, key := range keys {
		name, fallback, _ := strings.Cut(key, "=")
		text, ok := item.Get(name).Text()
		if complete = complete || ok; !ok {
			text = fallback
		}
		id += text + "\x00"
	}
	return id, complete
}
