package ssa

import (
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/schema"
)

// fieldType is the type of one place in an object: builtin if that is set, and else openAPI.
type fieldType struct {
	builtin schema.Type
	openAPI value.Value
	// components are the schemas that a $ref can name.
	components value.Value
	// isResource is set where apiVersion, kind and metadata need no declaration.
	isResource bool
	// keepsUnknown is set at and below x-kubernetes-preserve-unknown-fields.
	keepsUnknown bool
	// isMapValue is set directly under additionalProperties.
	isMapValue bool
}

var anything = fieldType{builtin: schema.Unknown}

// child returns the type that a schema within t describes.
func (t fieldType) child(openAPI value.Value) fieldType {
	// The API server wraps a reference in allOf when the field has more to say, such as a default.
	reference := openAPI.Get("$ref").Str()
	if all := openAPI.Get("allOf").Items(); len(all) == 1 && reference == "" {
		reference = all[0].Get("$ref").Str()
	}
	if reference != "" {
		openAPI = t.components.Get(strings.TrimPrefix(reference, "#/components/schemas/"))
	}
	if openAPI.Kind() != value.Object {
		return anything
	}
	return fieldType{
		openAPI: openAPI, components: t.components,
		isResource:   openAPI.Get("x-kubernetes-embedded-resource").IsTrue(),
		keepsUnknown: t.keepsUnknown || openAPI.Get("x-kubernetes-preserve-unknown-fields").IsTrue(),
	}
}

// kind is what JSON must be to have the type, or Absent if it may be anything.
func (t fieldType) kind() value.Kind {
	if t.builtin != "" {
		return t.builtin.Kind()
	}
	switch t.openAPI.Get("type").Str() {
	case "object":
		return value.Object
	case "array":
		return value.Array
	case "string":
		return value.String
	case "integer", "number":
		return value.Number
	case "boolean":
		return value.Bool
	}
	return value.Absent
}

// isAtomic reports whether a value is replaced whole.
func (t fieldType) isAtomic() bool {
	switch {
	case t.builtin != "":
		return t.builtin.IsAtomic()
	case t.kind() != value.Array:
		return t.openAPI.Get("x-kubernetes-map-type").Str() == "atomic"
	}
	if listType := t.openAPI.Get("x-kubernetes-list-type").Str(); listType != "" {
		return listType != "map" && listType != "set"
	}
	return !strings.Contains(t.openAPI.Get("x-kubernetes-patch-strategy").Str(), "merge")
}

// field returns the type of an object's member. ok is false if it can have none of that name.
func (t fieldType) field(name string) (field fieldType, ok bool) {
	switch {
	case t.isResource && name == "metadata":
		return fieldType{builtin: schema.Metadata}, true
	case t.builtin != "":
		field.builtin, ok = t.builtin.Field(name)
		return field, ok
	}
	properties, others := t.openAPI.Get("properties"), t.openAPI.Get("additionalProperties")
	if declared := properties.Get(name); declared.Exists() {
		return t.child(declared), true
	}
	if others.Kind() == value.Object {
		field = t.child(others)
		field.isMapValue = true
		return field, true
	}
	isTypeMeta := t.isResource && (name == "apiVersion" || name == "kind")
	return anything, isTypeMeta || t.keepsUnknown || others.IsTrue() || properties.Len() == 0
}

// items returns the type of a list's items, and the fields that identify one,
// each as "name" or "name=default". Without them the list is a set.
func (t fieldType) items() (item fieldType, keys []string) {
	if t.builtin != "" {
		item.builtin, keys = t.builtin.Items()
		if len(keys) == 1 && keys[0] == "name" {
			keys = []string{"name="} // Kubernetes' own schemas give it the default "".
		}
		return item, keys
	}
	item = t.child(t.openAPI.Get("items"))
	names := t.openAPI.Get("x-kubernetes-list-map-keys").Items()
	if mergeKey := t.openAPI.Get("x-kubernetes-patch-merge-key"); len(names) == 0 && mergeKey.Exists() {
		names = []value.Value{mergeKey}
	}
	for _, name := range names {
		key := name.Str()
		if fallback := item.openAPI.At("properties", key, "default"); !fallback.IsNil() {
			text, _ := fallback.Text()
			key += "=" + text
		}
		keys = append(keys, key)
	}
	return item, keys
}
