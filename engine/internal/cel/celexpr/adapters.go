package celexpr

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// container is an object or a list of the engine's, as a library's function sees it. What is common
// runs on it directly, and the rest on a copy in cel-go's own types.
type container struct {
	value value.Value
	reader
}

// reader makes CEL values of the engine's.
type reader struct {
	frame *Frame
	// doubles is set within what Kyverno parses from text. Every number there is a double, so 3 / 4 is not 0.
	doubles bool
}

type (
	object container
	list   container
)

var (
	_ traits.Mapper = (*object)(nil)
	_ traits.Lister = (*list)(nil)
)

// wrap reads a number as Kubernetes does: as an int unless it is written as a fraction.
func (f *Frame) wrap(v value.Value) ref.Val { return reader{frame: f}.wrap(v) }

// decoded reads every number as a double.
func (f *Frame) decoded(v value.Value) ref.Val { return reader{f, true}.wrap(v) }

func (r reader) wrap(v value.Value) ref.Val {
	switch v.Kind() {
	case value.String:
		return types.String(v.Str())
	case value.Bool:
		return types.Bool(v.IsTrue())
	case value.Number:
		if text, _ := v.Text(); !r.doubles && !strings.ContainsAny(text, ".eE") {
			if n, ok := v.Int(); ok {
				return types.Int(n)
			}
		}
		return types.Double(v.Float())
	case value.Array:
		return (*list)(r.newContainer(v))
	case value.Object:
		return (*object)(r.newContainer(v))
	default:
		return types.NullValue
	}
}

func (r reader) newContainer(v value.Value) *container {
	f := r.frame
	if len(f.containers) == cap(f.containers) {
		f.containers = make([]container, 0, slabContainers)
	}
	f.containers = append(f.containers, container{v, r})
	return &f.containers[len(f.containers)-1]
}

func (o *object) Find(key ref.Val) (ref.Val, bool) {
	name, isString := key.(types.String)
	switch member := o.frame.member(o.value, string(name)); {
	case member.isError():
		return o.frame.box(member), true
	case isString && member.exists():
		return o.wrap(member.json), true
	}
	return nil, false
}

// describeShort is for the errors of libraries, which may quote an operand.
func describeShort(v value.Value, copied func() ref.Val) string {
	const short = 1024
	if value.Weight(v, short) > short {
		return "a large " + v.Kind().String()
	}
	return fmt.Sprint(copied())
}

func found(m traits.Mapper, key ref.Val) ref.Val {
	if v, ok := m.Find(key); ok {
		return v
	}
	return types.NewErr("no such key: %v", key)
}

func has(m traits.Mapper, key ref.Val) ref.Val {
	_, ok := m.Find(key)
	return types.Bool(ok)
}

func (o *object) copied() ref.Val {
	members := make(map[ref.Val]ref.Val, o.value.Len())
	for _, member := range o.value.Members() {
		members[types.String(member.Key)] = o.wrap(member.Value)
	}
	return types.NewRefValMap(adapter, members)
}

func (o *object) Get(key ref.Val) ref.Val                     { return found(o, key) }
func (o *object) Contains(key ref.Val) ref.Val                { return has(o, key) }
func (o *object) Size() ref.Val                               { return types.Int(o.value.Len()) }
func (o *object) IsZeroValue() bool                           { return o.value.Len() == 0 }
func (o *object) Type() ref.Type                              { return types.MapType }
func (o *object) String() string                              { return describeShort(o.value, o.copied) }
func (o *object) Value() any                                  { return o.copied().Value() }
func (o *object) ConvertToType(to ref.Type) ref.Val           { return o.copied().ConvertToType(to) }
func (o *object) ConvertToNative(t reflect.Type) (any, error) { return o.copied().ConvertToNative(t) }

func (o *object) Iterator() traits.Iterator {
	return &iterator{members: o.value.Members()}
}

func (o *object) Equal(other ref.Val) ref.Val {
	switch other := other.(type) {
	case *object:
		return types.Bool(value.Equal(o.value, other.value))
	case traits.Mapper:
		return types.Bool(o.Size() == other.Size() && o.copied().Equal(other) == types.True)
	}
	return types.False
}

func (l *list) appendTo(items []ref.Val) []ref.Val {
	for _, item := range l.value.Items() {
		items = append(items, l.wrap(item))
	}
	return items
}

func (l *list) copied() traits.Lister {
	return types.NewRefValList(adapter, l.appendTo(make([]ref.Val, 0, l.value.Len())))
}

func (l *list) Get(index ref.Val) ref.Val {
	i, err := types.IndexOrError(index)
	if err != nil {
		return types.ValOrErr(index, "%v", err)
	}
	if i < 0 || i >= l.value.Len() {
		return types.NewErr("index '%d' out of range in list size '%d'", i, l.value.Len())
	}
	return l.wrap(l.value.Items()[i])
}

func (l *list) Add(other ref.Val) ref.Val {
	if more, isList := other.(traits.Lister); isList && more.Size() == types.IntZero {
		return l
	}
	if own, isOwn := other.(*list); isOwn && own.doubles == l.doubles {
		return l.wrap(l.frame.concatenate(l.value, own.value))
	}
	return l.copied().Add(other)
}

func (l *list) Contains(wanted ref.Val) ref.Val {
	for _, item := range l.value.Items() {
		if wanted.Equal(l.wrap(item)) == types.True {
			return types.True
		}
	}
	return types.False
}

func (l *list) Equal(other ref.Val) ref.Val {
	switch other := other.(type) {
	case *list:
		return types.Bool(value.Equal(l.value, other.value))
	case traits.Lister:
		return types.Bool(l.Size() == other.Size() && l.copied().Equal(other) == types.True)
	}
	return types.False
}

func (l *list) Size() ref.Val                               { return types.Int(l.value.Len()) }
func (l *list) IsZeroValue() bool                           { return l.value.Len() == 0 }
func (l *list) Type() ref.Type                              { return types.ListType }
func (l *list) String() string                              { return describeShort(l.value, func() ref.Val { return l.copied() }) }
func (l *list) Value() any                                  { return l.copied().Value() }
func (l *list) ConvertToType(to ref.Type) ref.Val           { return l.copied().ConvertToType(to) }
func (l *list) ConvertToNative(t reflect.Type) (any, error) { return l.copied().ConvertToNative(t) }
func (l *list) Iterator() traits.Iterator {
	return &iterator{frame: l.frame, doubles: l.doubles, items: l.value.Items()}
}

// iterator gives a list's items, or an object's keys.
type iterator struct {
	types.Null // for the methods of a value, which nothing calls on an iterator
	// These two are a reader, taken apart so that doubles fills the padding and an iterator fits 64 bytes.
	doubles bool
	frame   *Frame
	items   []value.Value
	members []value.Member
}

func (it *iterator) HasNext() ref.Val { return types.Bool(len(it.items)+len(it.members) > 0) }

func (it *iterator) Next() (next ref.Val) {
	if len(it.items) > 0 {
		next, it.items = reader{it.frame, it.doubles}.wrap(it.items[0]), it.items[1:]
	} else if len(it.members) > 0 {
		next, it.members = types.String(it.members[0].Key), it.members[1:]
	}
	return next
}
