package celexpr

import (
	"fmt"

	"github.com/google/cel-go/common/ast"
	celfunctions "github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

func (p *planner) planCall(e ast.Expr) node {
	name, operands := e.AsCall().FunctionName(), p.planEach(operandsOf(e.AsCall()))
	if f, isKyvernos := functionFor(name, len(operands)); isKyvernos {
		return &hostCall{name, f, operands}
	}
	function, pattern := p.libraryFunction(e), p.constantPattern(name, operands)
	switch {
	case len(operands) == 1:
		return &unaryCall{operands[0], unaryShortcuts[name], function}
	case len(operands) == 2 && pattern != nil:
		return &binaryCall{operands[0], operands[1], search(name, pattern), function}
	case len(operands) == 2:
		return &binaryCall{operands[0], operands[1], shortcutFor(name, operands[1]), function}
	case pattern != nil:
		function.binding = limitedSearch(pattern, function.binding)
	}
	return &longCall{operands, function}
}

// libraryFunction is one of cel-go's or Kubernetes'.
type libraryFunction struct {
	name, overload string
	binding        *celfunctions.Overload // may be nil
}

// libraryFunction finds the code of the overload that the checker chose, or else that which chooses at each call.
func (p *planner) libraryFunction(e ast.Expr) *libraryFunction {
	function := &libraryFunction{name: e.AsCall().FunctionName()}
	if chosen := p.tree.GetOverloadIDs(e.ID()); len(chosen) == 1 {
		function.overload = chosen[0]
	}
	bindings := environment().bindings
	function.binding = bindings[function.overload]
	if function.binding == nil {
		function.binding = bindings[function.name]
	}
	return function
}

func (l *libraryFunction) call(args ...ref.Val) ref.Val {
	b := l.binding
	if b != nil && (b.OperandTrait == 0 || args[0].Type().HasTrait(b.OperandTrait)) {
		switch {
		case len(args) == 1 && b.Unary != nil:
			return b.Unary(args[0])
		case len(args) == 2 && b.Binary != nil:
			return b.Binary(args[0], args[1])
		case b.Function != nil:
			return b.Function(args...)
		}
	}
	if len(args) > 0 && args[0].Type().HasTrait(traits.ReceiverType) {
		return args[0].(traits.Receiver).Receive(l.name, l.overload, args[1:])
	}
	return types.NewErr("no such overload: %s", l.name)
}

type unaryCall struct {
	operand  node
	shortcut unaryShortcut // may be nil
	function *libraryFunction
}

func (c *unaryCall) eval(f *Frame) datum {
	operand := c.operand.eval(f)
	if operand.isError() {
		return operand
	}
	if c.shortcut != nil {
		if result := c.shortcut(f, operand); result.exists() {
			return result
		}
	}
	return unbox(c.function.call(f.box(operand)))
}

type binaryCall struct {
	left, right node
	shortcut    binaryShortcut // may be nil
	function    *libraryFunction
}

func (c *binaryCall) eval(f *Frame) datum {
	left, right := c.left.eval(f), c.right.eval(f)
	switch {
	case left.other == nil && right.other == nil && c.shortcut != nil:
		if result := c.shortcut(f, left.json, right.json); result.exists() {
			return result
		}
	case left.isError():
		return left
	case right.isError():
		return right
	}
	return unbox(c.function.call(f.box(left), f.box(right)))
}

// longCall has no operand, or more than two.
type longCall struct {
	operands []node
	function *libraryFunction
}

func (c *longCall) eval(f *Frame) datum {
	args, failure := f.boxEach(c.operands)
	if failure.exists() {
		return failure
	}
	return unbox(c.function.call(args...))
}

// boxEach stops at the first error.
func (f *Frame) boxEach(operands []node) (args []ref.Val, failure datum) {
	args = make([]ref.Val, len(operands))
	for i, operand := range operands {
		arg := operand.eval(f)
		if arg.isError() {
			return nil, arg
		}
		args[i] = f.box(arg)
	}
	return args, datum{}
}

// hostCall calls one of Kyverno's functions, which need the frame.
type hostCall struct {
	name     string
	function function
	operands []node
}

func (c *hostCall) eval(f *Frame) datum {
	args, failure := f.boxEach(c.operands)
	if failure.exists() {
		return failure
	}
	if !c.function.accepts(args) {
		return ofError(fmt.Errorf("no such overload: %s does not take arguments of these types", c.name))
	}
	result, err := c.function.call(f, args)
	if err != nil {
		return ofError(fmt.Errorf("%s: %w", c.name, err))
	}
	return unbox(result)
}
