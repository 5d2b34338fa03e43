package celexpr

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"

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
	execution interpreter.ExecutionFrame
	inputs    Inputs
	variables variables
	constants []ref.Val // of the expression that is running
	// nodes is a slab of adapters, so that reading a field allocates nothing.
	nodes, firstNodes []node
	builtBytes        int
	inConfiguration   bool
	// failure is of a look-up that CEL was not told of as an error.
	failure error
}

const slabNodes = 512

// FrameOf returns the session's frame, ready for a new rule.
func FrameOf(session eval.Session) *Frame {
	f, _ := (*session.Memory()).(*Frame)
	if f == nil {
		f = &Frame{firstNodes: make([]node, 0, slabNodes)}
		f.execution.Activation, f.variables.frame = f, f
		*session.Memory() = f
	}
	f.session, f.meter, f.nodes, f.builtBytes, f.Generated, f.failure = session, session.Meter(), f.firstNodes, 0, nil, nil
	return f
}

// Reset lets go of the last request.
func (f *Frame) Reset() {
	if f.meter != nil {
		clear(f.firstNodes[:slabNodes])
		f.Bind(Inputs{}, nil)
		f.meter, f.nodes, f.Generated = nil, nil, nil
	}
}

// Bind sets what later expressions read, and forgets the variables' values.
func (f *Frame) Bind(inputs Inputs, defined []Variable) {
	f.inputs = inputs
	f.variables.define(defined)
}

// SetObject replaces the object, for the next step of a mutation. A variable that has been read keeps its value.
func (f *Frame) SetObject(object, viewed value.Value) {
	f.inputs.Object, f.inputs.View.Object = object, viewed
}

const frameName = "@frame"

func frameIn(activation interpreter.Activation) *Frame {
	f, _ := activation.ResolveName(frameName)
	return f.(*Frame)
}

// ResolveName implements [interpreter.Activation].
func (f *Frame) ResolveName(name string) (any, bool) {
	switch name {
	case frameName:
		return f, true
	case podMark + "object":
		return f.resolveMarked(podMark, "object"), true
	case "object":
		return f.wrap(f.inputs.Object), true
	case "variables":
		return &f.variables, true
	case "oldObject":
		return f.wrap(f.inputs.OldObject), true
	case "request":
		return f.wrap(f.session.Request().Value), true
	case "params":
		return f.wrap(f.inputs.Params), true
	case "exceptions":
		return f.wrap(f.inputs.Exceptions), true
	case "namespaceObject":
		if f.inputs.Namespace.Exists() {
			return f.wrap(f.inputs.Namespace), true
		}
		return f.wrapResult(f.session.Namespace()), true
	case "http":
		return httpClient{opaque: opaque{httpClientType}}, true
	case "authorizer", "authorizer.requestResource":
		return f.authorizer(name != "authorizer"), true
	}
	if mark, variable := withoutMark(name); mark != "" {
		return f.resolveMarked(mark, variable), true
	}
	return nil, false
}

// Parent implements [interpreter.Activation].
func (*Frame) Parent() interpreter.Activation { return nil }

func (f *Frame) run(x *Expression) (result ref.Val, err error) {
	outer := f.constants // A variable is evaluated in the middle of another expression.
	f.constants = x.constants
	defer func() {
		f.constants = outer
		// cel-go's own Program does the same: a library may panic on a value of the wrong type.
		if cause := recover(); cause != nil {
			result, err = nil, fmt.Errorf("the expression could not be evaluated: %v", cause)
		}
	}()
	result = x.program.Exec(&f.execution)
	// CEL's || and && can swallow an error, and none may swallow these.
	if !f.meter.Spend(len(x.source)) || f.failure != nil {
		return nil, cmp.Or(f.meter.Err(), f.failure)
	}
	if failure, failed := result.(*types.Err); failed {
		return nil, failure.Unwrap()
	}
	return result, nil
}

// Bool evaluates a condition or a validation.
func (f *Frame) Bool(x *Expression) (bool, error) {
	recorder := f.session.Env().Trace
	recorder.Begin(trace.Expression, x.source)
	result, err := f.run(x)
	holds, isBool := result.(types.Bool)
	if err == nil && !isBool {
		err = fmt.Errorf("the expression gives a %s, not a bool", result.Type().TypeName())
	}
	if recorder != nil && err != nil {
		recorder.EndWith(value.Value{}, err)
	} else if recorder != nil {
		recorder.End(fmt.Sprint(holds), "")
	}
	return bool(holds), err
}

// Value evaluates an expression to JSON.
func (f *Frame) Value(x *Expression) (v value.Value, err error) {
	recorder := f.session.Env().Trace
	recorder.Begin(trace.Expression, x.source)
	result, err := f.run(x)
	if err == nil {
		v, err = f.unwrap(result, 0)
	}
	recorder.EndWith(v, err)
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
