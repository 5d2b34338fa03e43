package celexpr

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/google/cel-go/common/types"

	"github.com/stile-policy/stile/engine/internal/data/trace"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
	"github.com/stile-policy/stile/engine/internal/run/eval"
)

// Inputs are what expressions read. One that is absent is null.
type Inputs struct {
	Object, OldObject, Params, Exceptions value.Value
	// Namespace stands in for the request's, if it is set.
	Namespace value.Value
	View      View
	Images    Images
}

// View is a controller with the spec and the metadata of its Pod template. Only [markSpellings] leads to it.
type View struct {
	Object, OldObject value.Value
	IsSet             bool
	// IsForMutation keeps the view from variables, and from all of the metadata but the labels and the annotations.
	IsForMutation bool
}

// Frame runs one rule's expressions. An evaluator has one, and reuses it.
type Frame struct {
	// Generated collects what generator.Apply is given.
	Generated []value.Value

	session   eval.Session
	meter     *budget.Meter
	recorder  *trace.Recorder
	inputs    Inputs
	variables variables

	// constants and locals are those of the expression that is running.
	constants, locals []datum
	// stack has room for the locals, after those of the expressions that wait for a variable.
	stack                 []datum
	stackUsed, stackReach int
	shared                []sharedResult
	// pending has the items of the lists that are being built.
	pending []datum
	// scratch and containers keep a request's first few lists, strings and adapters off the heap.
	scratch                     value.Arena
	containers, firstContainers []container

	builtBytes      int
	inConfiguration bool
	// failure is of a look-up that CEL was not told of as an error.
	failure error
}

const (
	slabContainers = 128
	scratchBytes   = 32 << 10
	// stackSize is more locals than a policy usually has, and the pending items that a frame keeps room for.
	stackSize = 64
)

func newFrame() *Frame {
	f := &Frame{firstContainers: make([]container, 0, slabContainers), stack: make([]datum, stackSize)}
	f.variables.frame, f.containers = f, f.firstContainers
	return f
}

// FrameOf returns the session's frame, ready for a new rule.
func FrameOf(session eval.Session) *Frame {
	f, _ := (*session.Memory()).(*Frame)
	if f == nil {
		f = newFrame()
		*session.Memory() = f
	}
	f.session, f.meter, f.recorder = session, session.Meter(), session.Env().Trace
	f.builtBytes, f.Generated, f.failure = 0, nil, nil
	return f
}

// Reset lets go of the last request.
func (f *Frame) Reset() {
	if f.meter == nil {
		return
	}
	if len(f.containers) > 0 {
		clear(f.firstContainers[:slabContainers])
	}
	if cap(f.pending) > stackSize {
		f.pending = nil
	}
	clear(f.stack[:f.stackReach])
	f.scratch.Reset()
	f.forgetShared()
	f.Bind(&Inputs{}, nil)
	f.meter, f.recorder, f.containers, f.Generated = nil, nil, f.firstContainers, nil
}

// roomFor gives the place for a value of that size: the frame's, and once that is full the heap, which frees what a loop drops.
func (f *Frame) roomFor(bytes int) *value.Arena {
	if f.scratch.Used()+bytes > scratchBytes {
		return nil
	}
	return &f.scratch
}

// Bind sets what later expressions read, and forgets the variables' values.
func (f *Frame) Bind(inputs *Inputs, defined []Variable) {
	if inputs.Object != f.inputs.Object || inputs.OldObject != f.inputs.OldObject || inputs.View != f.inputs.View {
		f.forgetShared()
	}
	f.inputs = *inputs
	f.variables.define(defined)
}

// SetObject replaces the object, for the next step of a mutation. A variable that has been read keeps its value.
func (f *Frame) SetObject(object, viewed value.Value) {
	f.forgetShared()
	f.inputs.Object, f.inputs.View.Object = object, viewed
}

// run gives an expression's value, or its error. A variable is run in the middle of another expression.
func (f *Frame) run(x *Expression) (result datum) {
	constants, locals, stackUsed, pending := f.constants, f.locals, f.stackUsed, len(f.pending)
	hasReturned := false
	defer func() {
		f.constants, f.locals, f.stackUsed = constants, locals, stackUsed
		// cel-go's own Program does the same: a library may panic on a value of the wrong type.
		if !hasReturned {
			f.dropPending(pending)
			result = ofError(fmt.Errorf("the expression could not be evaluated: %v", recover()))
		}
	}()
	f.constants, f.locals = x.constants, f.takeLocals(x.program.locals)
	result = x.program.root.eval(f)
	hasReturned = true
	return f.finish(x, result)
}

// finish gives the errors that CEL's || and && may have absorbed, and must not.
func (f *Frame) finish(x *Expression, result datum) datum {
	if !f.meter.Spend(len(x.source)) || f.failure != nil {
		return ofError(cmp.Or(f.meter.Err(), f.failure))
	}
	return result
}

func (f *Frame) takeLocals(count int) []datum {
	start := f.stackUsed
	if start+count > len(f.stack) {
		return make([]datum, count)
	}
	f.stackUsed += count
	f.stackReach = max(f.stackReach, f.stackUsed)
	return f.stack[start:f.stackUsed]
}

// errorOf gives nil unless d is an error.
func (f *Frame) errorOf(d datum) error {
	if !d.isError() {
		return nil
	}
	return f.box(d).(*types.Err).Unwrap()
}

// Bool evaluates a condition or a validation.
func (f *Frame) Bool(x *Expression) (holds bool, err error) {
	f.recorder.Begin(trace.Expression, x.source)
	switch result := f.run(x); {
	case result.is(value.Bool):
		holds = result.json.IsTrue()
	case result.isError():
		err = f.errorOf(result)
	default:
		err = fmt.Errorf("the expression gives a %s, not a bool", f.box(result).Type().TypeName())
	}
	if f.recorder != nil && err != nil {
		f.recorder.EndWith(value.Value{}, err)
	} else if f.recorder != nil {
		f.recorder.End(fmt.Sprint(holds), "")
	}
	return holds, err
}

// Value evaluates an expression to JSON.
func (f *Frame) Value(x *Expression) (v value.Value, err error) {
	f.recorder.Begin(trace.Expression, x.source)
	result := f.run(x)
	err = f.errorOf(result)
	if err == nil {
		v, err = f.unwrap(f.box(result), 0)
	}
	f.recorder.EndWith(v, err)
	return v.OrNull(), err
}

// Configuration is [Frame.Value] for an ApplyConfiguration, which leaves out a field whose optional is empty.
func (f *Frame) Configuration(x *Expression) (value.Value, error) {
	f.inConfiguration = true
	v, err := f.Value(x)
	f.inConfiguration = false
	return v, err
}

// ValueWithoutView is [Frame.Value] on a controller as it is.
func (f *Frame) ValueWithoutView(x *Expression) (value.Value, error) {
	wasSet := f.inputs.View.IsSet
	f.inputs.View.IsSet = false
	v, err := f.Value(x)
	f.inputs.View.IsSet = wasSet
	return v, err
}

var errNotString = errors.New("the expression does not give a string")

// String evaluates a message or an annotation. Null gives "".
func (f *Frame) String(x *Expression) (string, error) {
	v, err := f.Value(x)
	if err == nil && !v.IsNil() && v.Kind() != value.String {
		err = errNotString
	}
	return v.Str(), err
}
