// Package ssa merges an apply configuration into an object, as server-side apply does.
package ssa

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/k8s/schema"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
)

// Merger merges on an evaluation's arena and meter.
type Merger struct {
	Arena *value.Arena
	Meter *budget.Meter
	// RefusesAtomic is Kubernetes' rule for admission: what cannot be merged may not be touched.
	RefusesAtomic bool

	hasSchema bool
}

// pathError is at a place that is filled in as the merge returns.
type pathError struct {
	path, problem string
}

func (e *pathError) Error() string { return "invalid ApplyConfiguration: " + e.path + ": " + e.problem }

// Merge knows the stable built-in kinds. For any other it calls schemaOf, which
// gives an OpenAPI schema or null, unless the configuration is only of metadata.
func (m Merger) Merge(object, configuration value.Value, schemaOf func(admission.GroupVersionKind) (value.Value, error)) (value.Value, error) {
	kind := admission.KindOf(object.Get("apiVersion").Str(), object.Get("kind").Str())
	root := fieldType{builtin: schema.Of(kind), isResource: true}
	isOnlyMetadata := configuration.Len() == 1 && configuration.Get("metadata").Exists()
	m.hasSchema = root.builtin != schema.Unknown
	if !m.hasSchema && !isOnlyMetadata && kind.Kind != "" {
		openAPI, err := schemaOf(kind)
		if err != nil {
			return object, err
		}
		m.hasSchema = openAPI.Len() > 0
		root = fieldType{components: openAPI.At("components", "schemas")}.child(openAPI)
		root.isResource = true
	}
	merged, err := m.members(object, configuration, root)
	if err != nil {
		return object, err
	}
	return merged, m.Meter.Err()
}

func (m Merger) merge(old, given value.Value, t fieldType) (value.Value, *pathError) {
	switch wanted := t.kind(); {
	case given.IsNil():
		return value.Value{}, nil
	case wanted != value.Absent && wanted != given.Kind():
		return old, &pathError{"", fmt.Sprintf("expected %s, got %s", wanted, given.Kind())}
	case given.Kind() == value.Array && (wanted == value.Absent || (t.isAtomic() && t.isMapValue)):
		return m.replaceList(old, given)
	case t.isAtomic() && m.RefusesAtomic:
		return old, &pathError{"", "may not mutate atomic arrays, maps or structs"}
	case t.isAtomic(), !given.IsContainer():
		return given, nil
	case given.Kind() == value.Array:
		return m.items(old.Items(), given.Items(), t)
	}
	return m.members(old, given, t)
}

// replaceList is for a list that cannot be merged, and that Kubernetes' rule does
// not protect, since no schema declares it. It must keep the items that it has.
func (m Merger) replaceList(old, given value.Value) (value.Value, *pathError) {
	if m.hasSchema && !m.RefusesAtomic {
		return given, nil
	}
	for _, item := range old.Items() {
		if !m.Meter.Spend(given.Len()) || !m.Meter.Traverse(item) {
			break
		}
		if slices.ContainsFunc(given.Items(), func(other value.Value) bool { return value.Equal(item, other) }) {
			continue
		}
		if m.hasSchema {
			return old, &pathError{"", "the list would lose items, since the kind's schema does not say how to merge it: " +
				"give it an x-kubernetes-list-type, or replace it with a JSONPatch"}
		}
		return old, &pathError{"", "the list would lose items, since there is no schema to say how to merge it: " +
			"give the kind's CRD (in the cluster, with --crd-paths, in a test's clusterResources, or among the playground's resources), or use a JSONPatch"}
	}
	return given, nil
}

func (m Merger) members(old, given value.Value, t fieldType) (value.Value, *pathError) {
	if old.Kind() != value.Object {
		old = value.EmptyObject
	}
	for _, member := range given.Members() {
		memberType, ok := t.field(member.Key)
		merged, err := m.merge(old.Get(member.Key), member.Value, memberType)
		// A field that the object has is real, though it may be newer than the schema.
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
func (m Merger) items(old, given []value.Value, t fieldType) (value.Value, *pathError) {
	itemType, keys := t.items()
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
			return value.Value{}, &pathError{fmt.Sprintf("[%d]", i), "each item needs its own " + strings.TrimSuffix(strings.Join(keys, " and "), "=")}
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
	hasOne, allHaveDefaults := false, true
	for _, key := range keys {
		name, fallback, hasDefault := strings.Cut(key, "=")
		text, ok := item.Get(name).Text()
		if !ok {
			text = fallback
		}
		hasOne, allHaveDefaults = hasOne || ok, allHaveDefaults && hasDefault
		id += text + "\x00"
	}
	return id, hasOne || allHaveDefaults
}
