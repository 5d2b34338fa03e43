package celexpr

import (
	"fmt"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
)

// bindCall gives their code to the functions that the dispatcher cannot run:
// those that need the frame, and those that may leave an operand unevaluated.
func bindCall(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, isCall := step.(interpreter.InterpretableCall)
	if !isCall {
		return step, nil
	}
	if f, ok := functionFor(call.Function(), len(call.Args())); ok {
		return &hostCall{call.ID(), call.Function(), f, call.Args()}, nil
	}
	if name := call.Function(); name == "or" || name == "orValue" {
		return &fallback{call.ID(), call.Args()[0], call.Args()[1], name == "orValue"}, nil
	}
	return step, nil
}

type hostCall struct {
	id       int64
	name     string
	function function
	args     []interpreter.InterpretableV2
}

func (c *hostCall) ID() int64                             { return c.id }
func (c *hostCall) Eval(a interpreter.Activation) ref.Val { return c.Exec(interpreter.AsFrame(a)) }

func (c *hostCall) Exec(execution *interpreter.ExecutionFrame) ref.Val {
	args := make([]ref.Val, len(c.args))
	for i, arg := range c.args {
		args[i] = arg.Exec(execution)
		if types.IsError(args[i]) {
			return args[i]
		}
	}
	if !c.function.accepts(args) {
		return types.NewErr("no such overload: %s does not take arguments of these types", c.name)
	}
	result, err := c.function.call(frameIn(execution), args)
	if err != nil {
		return types.WrapErr(fmt.Errorf("%s: %w", c.name, err))
	}
	return result
}

// fallback is or and orValue. As in Kubernetes 1.34 and in Kyverno, a receiver
// that is not an optional is its own value.
type fallback struct {
	id            int64
	first, second interpreter.InterpretableV2
	unwraps       bool
}

func (o *fallback) ID() int64                             { return o.id }
func (o *fallback) Eval(a interpreter.Activation) ref.Val { return o.Exec(interpreter.AsFrame(a)) }

func (o *fallback) Exec(execution *interpreter.ExecutionFrame) ref.Val {
	// This spares a.?b.orValue(c) the making of an optional.
	if p, isPath := o.first.(*path); isPath && o.unwraps && !p.isTest {
		if v, start := p.walk(execution); start != nil && v.Exists() {
			return start.wrap(v)
		} else if start != nil {
			return o.second.Exec(execution)
		}
	}
	first := o.first.Exec(execution)
	switch optional, isOptional := first.(*types.Optional); {
	case !isOptional:
		return first
	case !optional.HasValue():
		return o.second.Exec(execution)
	case o.unwraps:
		return optional.GetValue()
	}
	return first
}
