package celexpr

import (
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// datum is a CEL value as a program passes it on, in registers. What JSON can hold is the engine's
// own value, so reading an object allocates nothing. The zero datum is no value.
type datum struct {
	json value.Value
	// other is nil for JSON. Else it is one of the two marks below, or a [ref.Val] that is no string, bool or null.
	other any
}

type (
	// optional marks an optional of the JSON, which is absent for optional.none().
	optional struct{}
	// missingKey marks the error for a key that is not there, which is the JSON. Policies absorb it often.
	missingKey struct{}
)

var none = datum{other: optional{}}

func ofBool(b bool) datum     { return datum{json: value.OfBool(b)} }
func ofString(s string) datum { return datum{json: value.OfString(s)} }
func ofError(err error) datum { return datum{other: types.WrapErr(err)} }

// ofInt gives JSON for the numbers whose text is at hand.
func ofInt(n int64) datum {
	if small, isSmall := value.SmallInt(n); isSmall {
		return datum{json: small}
	}
	return datum{other: types.Int(n)}
}

func (d datum) exists() bool { return d.json.Exists() || d.other != nil }

// is reports whether d is JSON of that kind.
func (d datum) is(kind value.Kind) bool { return d.other == nil && d.json.Kind() == kind }

func (d datum) isError() bool {
	if d.other == nil {
		return false
	}
	switch d.other.(type) {
	case missingKey, *types.Err:
		return true
	}
	return false
}

// int reads a number as [reader.wrap] does.
func (d datum) int() (int64, bool) {
	if d.is(value.Number) {
		text, _ := d.json.Text()
		return value.ParseInt(text)
	}
	n, isInt := d.other.(types.Int)
	return int64(n), isInt
}

// content gives what an optional holds, which is no value for optional.none().
func (d datum) content() (content datum, isOptional bool) {
	switch other := d.other.(type) {
	case optional:
		return datum{json: d.json}, true
	case *types.Optional:
		return unbox(other.GetValue()), true
	}
	return datum{}, false
}

// optionalOf gives optional.none() for no value.
func (f *Frame) optionalOf(d datum) datum {
	if d.other == nil {
		return datum{d.json, optional{}}
	}
	return datum{other: types.OptionalOf(f.box(d))}
}

// box gives d in the form that cel-go's and Kubernetes' functions take.
func (f *Frame) box(d datum) ref.Val {
	switch other := d.other.(type) {
	case nil:
		return f.wrap(d.json)
	case optional:
		if !d.json.Exists() {
			return types.OptionalNone
		}
		return types.OptionalOf(f.wrap(d.json))
	case missingKey:
		return types.NewErr("no such key: %s", d.json.Str())
	default:
		return other.(ref.Val)
	}
}

func unbox(v ref.Val) datum {
	switch v := v.(type) {
	case types.Bool:
		return ofBool(bool(v))
	case types.String:
		return ofString(string(v))
	case types.Null:
		return datum{json: value.NullValue}
	case types.Int:
		if small, isSmall := value.SmallInt(int64(v)); isSmall {
			return datum{json: small}
		}
	case *list:
		if !v.doubles {
			return datum{json: v.value}
		}
	case *object:
		if !v.doubles {
			return datum{json: v.value}
		}
	case *types.Optional:
		if !v.HasValue() {
			return none
		}
	}
	return datum{other: v}
}

var errNoSuchOverload = datum{other: types.NoSuchOverloadErr()}

// notBool is the error for an operand that had to be a bool.
func notBool(d datum) datum {
	if d.isError() {
		return d
	}
	return errNoSuchOverload
}
