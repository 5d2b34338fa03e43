// Package schema knows the fields of Kubernetes' stable kinds.
//
// kinds.txt, which tools/gen/schema writes, has a line for each struct: its name,
// then field:TYPE for each field. A TYPE is s, n, b, * for anything, a struct's
// name, {}TYPE for a map, or [KEYS]TYPE for a list whose items those fields
// identify. "!" before one means that it is replaced whole, never merged.
package schema

import (
	"cmp"
	_ "embed"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
)

//go:embed kinds.txt
var table string

var structs = sync.OnceValue(func() map[string]string {
	fields := map[string]string{}
	for line := range strings.Lines(table) {
		name, _, _ := strings.Cut(line, " ")
		fields[name] = strings.TrimSuffix(line[len(name):], "\n")
	}
	return fields
})

// Type is a type in the table's spelling.
type Type string

// Unknown is the type of a custom resource, and of a field that may hold anything.
const Unknown Type = "*"

// Of returns the type of a kind's objects.
func Of(kind admission.GroupVersionKind) Type {
	group, domain, _ := strings.Cut(kind.Group, ".")
	name := cmp.Or(group, "core") + "." + kind.Version + "." + kind.Kind
	if structs()[name] == "" || domain != "" && !strings.HasSuffix("."+domain, ".k8s.io") {
		return Unknown
	}
	return Type(name)
}

var byKind = sync.OnceValue(func() map[string][]Type {
	types := map[string][]Type{}
	for name, fields := range structs() {
		if strings.Contains(fields, " metadata:"+string(Metadata)) {
			kind := name[strings.LastIndexByte(name, '.')+1:]
			types[kind] = append(types[kind], Type(name))
		}
	}
	return types
})

// Named returns the types of the kinds of that name, in any group.
func Named(kind string) []Type { return byKind()[kind] }

// Metadata is the type of every object's metadata.
const Metadata Type = "meta.v1.ObjectMeta"

// IsAtomic reports whether a value is replaced whole.
func (t Type) IsAtomic() bool { return t[0] == '!' }

func (t Type) bare() string { return strings.TrimPrefix(string(t), "!") }

// Kind is what JSON must be to have the type, or Absent if it may be anything.
func (t Type) Kind() value.Kind {
	switch bare := t.bare(); {
	case bare[0] == '[':
		return value.Array
	case len(bare) > 1:
		return value.Object
	default:
		return map[string]value.Kind{"s": value.String, "n": value.Number, "b": value.Bool}[bare]
	}
}

// Field returns the type of an object's member. ok is false if it can have none of that name.
func (t Type) Field(name string) (field Type, ok bool) {
	if t == Unknown {
		return t, true
	}
	if element, isMap := strings.CutPrefix(t.bare(), "{}"); isMap {
		return Type(element), true
	}
	for written := range strings.FieldsSeq(structs()[t.bare()]) {
		if key, rest, _ := strings.Cut(written, ":"); key == name {
			return Type(rest), true
		}
	}
	return Unknown, false
}

// Items returns the type of a list's items, and the fields that identify one,
// each as "name" or "name=default". Without them the list is a set, or atomic.
func (t Type) Items() (item Type, keys []string) {
	written, rest, isList := strings.Cut(strings.TrimPrefix(t.bare(), "["), "]")
	if !isList {
		return Unknown, nil
	}
	return Type(rest), strings.FieldsFunc(written, func(r rune) bool { return r == ',' })
}

// Fields lists the names of a struct's fields.
func (t Type) Fields() (names []string) {
	for written := range strings.FieldsSeq(structs()[t.bare()]) {
		name, _, _ := strings.Cut(written, ":")
		names = append(names, name)
	}
	return names
}

// Name is that of a struct, such as "PodSpec".
func (t Type) Name() string { return t.bare()[strings.LastIndexByte(t.bare(), '.')+1:] }

// Kinds lists every kind that the table has, sorted.
var Kinds = sync.OnceValue(func() (kinds []admission.GroupVersionKind) {
	groups := map[string]string{
		"core": "", "apps": "apps", "autoscaling": "autoscaling", "batch": "batch", "policy": "policy",
		"rbac": "rbac.authorization.k8s.io", "flowcontrol": "flowcontrol.apiserver.k8s.io",
	}
	for _, name := range slices.Sorted(maps.Keys(structs())) {
		if fields, parts := structs()[name], strings.Split(name, "."); strings.Contains(fields, " apiVersion:s") && strings.Contains(fields, " metadata:"+string(Metadata)) {
			group, isOdd := groups[parts[0]]
			if !isOdd {
				group = parts[0] + ".k8s.io"
			}
			kinds = append(kinds, admission.GroupVersionKind{Group: group, Version: parts[1], Kind: parts[2]})
		}
	}
	return kinds
})
