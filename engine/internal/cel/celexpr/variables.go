package celexpr

import (
	"errors"
	"reflect"
	"slices"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/stile-policy/stile/engine/internal/data/trace"
)

// variables is the CEL map of that name. It evaluates each on first use.
type variables struct {
	frame   *Frame
	defined []Variable
	values  []datum
}

var (
	errCircular = ofError(errors.New("a variable depends on itself"))
	errWhole    = errors.New("variables can only be read one at a time")
)

func (v *variables) define(defined []Variable) {
	clear(v.values)
	v.defined, v.values = defined, slices.Grow(v.values[:0], len(defined))[:len(defined)]
}

// find gives no value for an unknown name.
func (v *variables) find(name string) datum {
	for i := range v.defined {
		if v.defined[i].Name != name {
			continue
		}
		if !v.values[i].exists() {
			v.values[i] = errCircular
			v.values[i] = v.evaluate(&v.defined[i])
		}
		return v.values[i]
	}
	return datum{}
}

func (v *variables) evaluate(variable *Variable) datum {
	f := v.frame
	f.recorder.Begin(trace.Variable, variable.Name)
	view := &f.inputs.View
	wasSet := view.IsSet
	view.IsSet = wasSet && !view.IsForMutation
	result := f.runShared(variable.Expression)
	view.IsSet = wasSet
	if f.recorder != nil {
		shown, _ := f.unwrap(f.box(result), 0) // One that is not JSON is shown without its value.
		f.recorder.EndWith(shown, f.errorOf(result))
	}
	return result
}

func (v *variables) Find(key ref.Val) (ref.Val, bool) {
	found := v.find(textOf(key))
	if !found.exists() {
		return nil, false
	}
	return v.frame.box(found), true
}

func (v *variables) Get(key ref.Val) ref.Val                 { return found(v, key) }
func (v *variables) Contains(key ref.Val) ref.Val            { return has(v, key) }
func (v *variables) Size() ref.Val                           { return types.Int(len(v.defined)) }
func (v *variables) Type() ref.Type                          { return types.MapType }
func (v *variables) Value() any                              { return v }
func (v *variables) Equal(ref.Val) ref.Val                   { return types.WrapErr(errWhole) }
func (v *variables) ConvertToType(ref.Type) ref.Val          { return types.WrapErr(errWhole) }
func (*variables) ConvertToNative(reflect.Type) (any, error) { return nil, errWhole }
func (v *variables) Iterator() traits.Iterator               { return &iterator{} }
