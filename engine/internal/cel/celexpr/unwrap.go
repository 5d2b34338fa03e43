package celexpr

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// unwrap turns a CEL value into JSON. An empty optional is absent in an ApplyConfiguration, and else an error.
func (f *Frame) unwrap(v ref.Val, depth int) (value.Value, error) {
	const valueBytes = 32
	arena := f.session.Env().Arena
	if depth > value.MaxDepth {
		return value.Value{}, fmt.Errorf("the value is nested deeper than %d levels", value.MaxDepth)
	}
	if !f.meter.Reserve(valueBytes) {
		return value.Value{}, f.meter.Err()
	}
	switch v := v.(type) {
	case *object:
		return f.traversed(v.value)
	case *list:
		return f.traversed(v.value)
	case types.String:
		return f.traversed(value.OfString(string(v)))
	case types.Bool:
		return value.OfBool(bool(v)), nil
	case types.Null:
		return value.NullValue, nil
	case types.Int:
		return arena.Int(int64(v)), nil
	case types.Uint:
		return arena.ParseString(fmt.Sprint(uint64(v)))
	case types.Double:
		if math.IsInf(float64(v), 0) || math.IsNaN(float64(v)) {
			return value.Value{}, fmt.Errorf("%v cannot be written as JSON", float64(v))
		}
		return arena.Float(float64(v)), nil
	case types.Bytes:
		return f.traversed(value.OfString(base64.StdEncoding.EncodeToString(v)))
	case types.Timestamp:
		return value.OfString(v.Format(time.RFC3339Nano)), nil
	case types.Duration:
		return value.OfString(textOf(v.ConvertToType(types.StringType))), nil // in seconds, as in 3600s
	case serviceAccount:
		return f.unwrap(v.fields(), depth+1)
	case *types.Err:
		return value.Value{}, v.Unwrap()
	case *types.Optional:
		if !v.HasValue() && f.inConfiguration {
			return value.Value{}, nil
		}
		return f.unwrap(v.GetValue(), depth+1)
	case traits.Mapper:
		return f.unwrapMap(v, depth)
	case traits.Lister:
		return f.unwrapList(v, depth)
	}
	return value.Value{}, fmt.Errorf("a %s cannot be written as JSON", v.Type().TypeName())
}

// traversed charges for a part that is not copied now, since whoever writes the whole will copy it.
func (f *Frame) traversed(v value.Value) (value.Value, error) {
	f.build(value.Weight(v, maxBuiltBytes))
	return v, f.meter.Err()
}

func (f *Frame) unwrapList(l traits.Lister, depth int) (value.Value, error) {
	var items []value.Value
	for it := l.Iterator(); it.HasNext() == types.True; {
		item, err := f.unwrap(it.Next(), depth+1)
		if err != nil {
			return item, err
		}
		items = append(items, item.OrNull())
	}
	return value.OfItems(items), nil
}

// unwrapMap sorts the keys, since a CEL map has no order of its own.
func (f *Frame) unwrapMap(m traits.Mapper, depth int) (value.Value, error) {
	var members []value.Member
	for it := m.Iterator(); it.HasNext() == types.True; {
		key := it.Next()
		name, isString := key.(types.String)
		if !isString {
			return value.Value{}, fmt.Errorf("a map with a key of type %s cannot be written as JSON", key.Type().TypeName())
		}
		member, err := f.unwrap(m.Get(key), depth+1)
		if err != nil {
			return member, err
		}
		if member.Exists() {
			members = append(members, value.Member{Key: string(name), Value: member})
		}
	}
	slices.SortFunc(members, func(a, b value.Member) int { return cmp.Compare(a.Key, b.Key) })
	return value.OfMembers(members), nil
}
