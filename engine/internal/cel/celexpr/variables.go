package celexpr

import (
	"errors"
	"reflect"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/stile-policy/stile/engine/internal/data/trace"
	"github.com/stile-policy/stile/engine/internal/data/value"
)

// variables is the CEL map of that name. It evaluates each on first use.
type variables struct {
	frame   *Frame
	defined []Variable
	values  []ref.Val
}

var (
	errCircular = types.WrapErr(errors.New("a variable depends on itself"))
	errWhole    = errors.New("variables can only be read one at a time")
)

func (v *variables) define(defined []Variable) {
	clear(v.values)
	v.defined, v.values = defined, append(v.values[:0], make([]ref.Val, len(defined))...)
}

func (v *variables) Find(key ref.Val) (ref.Val, bool) {
	name, _ := key.(types.String)
	for i := range v.defined {
		if v.defined[i].Name != string(name) {
			continue
		}
		if v.values[i] == nil {
			v.values[i] = errCircular
			v.values[i] = v.evaluate(&v.defined[i])
		}
		return v.values[i], true
	}
	return nil, false
}

func (v *variables) evaluate(variable *Variable) ref.Val {
	recorder := v.frame.session.Env().Trace
	recorder.Begin(trace.Variable, variable.Name)
	view := &v.frame.inputs.View
	wasSet := view.IsSet
	view.IsSet = wasSet && !view.IsForMutation
	result, err := v.frame.run(variable.Expression)
	view.IsSet = wasSet
	if recorder != nil {
		var shown value.Value
		if err == nil {
			shown, _ = v.frame.unwrap(result, 0) // One that is not JSON is shown without its value.
		}
		recorder.EndWith(shown, err)
	}
	if err != nil {
		return types.WrapErr(err)
	}
	return result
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
