package lint

import (
	"cmp"
	"maps"
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/k8s/schema"
)

// shape is one type that a value may have. One of its first four fields is set.
type shape struct {
	builtin schema.Type
	// custom is a node of a CustomResourceDefinition's schema.
	custom    value.Value
	variables *scope
	// made is the items of a list that an expression makes.
	made *shapes

	isResource bool
}

// shapes are all the types that a value may have. Nil is a value of which nothing is known.
type shapes []shape

// maxShapes bounds a union. A wider one is taken for unknown.
const maxShapes = 64

func builtin(t schema.Type) shapes {
	if t == schema.Unknown {
		return nil
	}
	return shapes{{builtin: t}}
}

func custom(node value.Value, isResource bool) shapes {
	s := shape{custom: node, isResource: isResource || node.Get("x-kubernetes-embedded-resource").IsTrue()}
	if !node.Exists() || s.kind() == value.Absent {
		return nil
	}
	return shapes{s}
}

// scope is the known members of an object. Unless it is closed, it may have others.
type scope struct {
	members  map[string]shapes
	outer    *scope
	isClosed bool
}

func (s *scope) lookUp(name string) (shapes, bool) {
	if is, has := s.members[name]; has || s.outer == nil {
		return is, has || !s.isClosed
	}
	return s.outer.lookUp(name)
}

func variables(members map[string]shapes) shapes {
	return shapes{{variables: &scope{members: members}}}
}

func either(a, b shapes) shapes {
	if a == nil || b == nil || len(a)+len(b) > maxShapes {
		return nil
	}
	return append(slices.Clip(a), slices.DeleteFunc(slices.Clone(b), func(s shape) bool { return slices.Contains(a, s) })...)
}

var customKinds = map[string]value.Kind{
	"object": value.Object, "array": value.Array, "string": value.String, "boolean": value.Bool, "integer": value.Number, "number": value.Number,
}

func (s shape) kind() value.Kind {
	switch {
	case s.builtin != "":
		return s.builtin.Kind()
	case s.variables != nil:
		return value.Object
	case s.made != nil:
		return value.Array
	}
	return customKinds[s.custom.Get("type").Str()]
}

func (s shape) field(name string) (shapes, bool) {
	switch properties, others := s.custom.Get("properties"), s.custom.Get("additionalProperties"); {
	case s.kind() != value.Object:
		return nil, false
	case s.variables != nil:
		return s.variables.lookUp(name)
	case s.builtin != "":
		t, ok := s.builtin.Field(name)
		return builtin(t), ok
	case s.isResource && name == "metadata":
		return builtin(schema.Metadata), true
	case properties.Get(name).Exists():
		return custom(properties.Get(name), false), true
	case s.isResource && (name == "apiVersion" || name == "kind"):
		return builtin("s"), true
	default:
		return custom(others, false), !properties.Exists() || others.Exists() || s.custom.Get("x-kubernetes-preserve-unknown-fields").IsTrue()
	}
}

func (s shape) item() shapes {
	switch {
	case s.made != nil:
		return *s.made
	case s.builtin != "":
		item, _ := s.builtin.Items()
		return builtin(item)
	}
	return custom(s.custom.Get("items"), false)
}

// union joins what each of the shapes gives. ok is false if none gives anything.
func (all shapes) union(of func(shape) (shapes, bool)) (joined shapes, ok bool) {
	for _, s := range all {
		if some, has := of(s); has && ok {
			joined = either(joined, some)
		} else if has {
			joined, ok = some, true
		}
	}
	return joined, ok || all == nil
}

func (all shapes) field(name string) (shapes, bool) {
	return all.union(func(s shape) (shapes, bool) { return s.field(name) })
}

func (all shapes) item() shapes {
	items, _ := all.union(func(s shape) (shapes, bool) { return s.item(), s.kind() == value.Array })
	return items
}

// flat gives the items of a list, or of the lists in it.
func (all shapes) flat() shapes {
	items, _ := all.item().union(func(s shape) (shapes, bool) {
		if s.kind() == value.Array {
			return s.item(), true
		}
		return shapes{s}, true
	})
	return items
}

func (all shapes) mayBe(kind value.Kind) bool {
	return all == nil || slices.ContainsFunc(all, func(s shape) bool { return s.kind() == kind })
}

// is reports whether the value may be one of these structs of Kubernetes.
func (all shapes) is(names ...string) bool {
	return slices.ContainsFunc(all, func(s shape) bool {
		return s.builtin != "" && s.kind() == value.Object && slices.Contains(names, s.builtin.Name())
	})
}

func (all shapes) fieldNames() (names []string) {
	for _, s := range all {
		if s.builtin != "" {
			names = append(names, s.builtin.Fields()...)
		} else if s.variables != nil && s.variables.isClosed {
			names = slices.AppendSeq(names, maps.Keys(s.variables.members))
		} else if s.isResource {
			names = append(names, "metadata")
		}
		for _, property := range s.custom.Get("properties").Members() {
			names = append(names, property.Key)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// String says what the value is, for a message.
func (all shapes) String() string {
	if s := all[0]; s.builtin != "" && s.builtin.Fields() != nil {
		return s.builtin.Name()
	}
	return cmp.Or(cursor.KindNames[all[0].kind()], "this value")
}
