package jmespath

import (
	"fmt"
	"math"
	"sync/atomic"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/diag"
)

// checkCall finds what is wrong with a call whatever the data.
func checkCall(call *syntax) *SyntaxError {
	f, known := functions[call.name]
	if !known {
		err := &SyntaxError{Offset: call.offset, Message: fmt.Sprintf("unknown function %.64q", call.name)}
		if closest := diag.Closest(call.name, functionNames()); closest != "" {
			err.Suggestion = fmt.Sprintf("did you mean %q?", closest)
		}
		return err
	}
	if f.ignoresArguments() {
		return nil
	}
	misuse := func(offset int, format string, args ...any) *SyntaxError {
		return &SyntaxError{offset, fmt.Sprintf(format, args...), "its signature is " + f.signature()}
	}
	if count := len(call.children); count < len(f.params) || count > len(f.params) && !f.variadic {
		return misuse(call.offset, "wrong number of arguments to %s: %d", f.name, count)
	}
	for i, arg := range call.children {
		if want := f.params[f.param(i)]; (want == anExpression) != (arg.form == formReference) {
			return misuse(max(arg.offset, call.offset), "invalid type: argument #%d of %s must be %s", i+1, f.name, want)
		}
	}
	return nil
}

type callNode struct {
	function *function
	args     []node // nil in the place of an expression
	// expression is the argument after &, and cost the steps of one run of it.
	expression node
	cost       int
	// pattern is the regular expression in the first argument: the literal
	// one, or else the one most recently computed.
	pattern atomic.Pointer[pattern]
}

func (c *compiler) compileCall(s *syntax) node {
	call := &callNode{function: functions[s.name], args: make([]node, len(s.children))}
	for i, arg := range s.children {
		if arg.form == formReference {
			call.expression, call.cost = c.compile(arg.children[0]), arg.size
		} else {
			call.args[i] = c.compile(arg)
		}
	}
	if call.function.takesPattern {
		c.addPattern(call, s.children[0].literal)
	}
	return call
}

func (c *callNode) eval(m *Machine, current value.Value) (value.Value, error) {
	// An unfinished list serves as the stack frame.
	frame := m.Arena.NewList()
	result, err := c.call(m, current, frame)
	frame.Abandon()
	return result, err
}

func (c *callNode) call(m *Machine, current value.Value, frame value.ListBuilder) (value.Value, error) {
	for _, arg := range c.args {
		if arg == nil {
			frame.Add(value.NullValue)
			continue
		}
		result, err := arg.eval(m, current)
		if err != nil {
			return value.Value{}, err
		}
		frame.Add(result.OrNull())
	}
	args, f := frame.Items(), c.function
	if f.ignoresArguments() {
		args = nil
	}
	for i, arg := range args {
		param := f.param(i)
		switch want := f.params[param]; {
		case !m.chargeArgument(arg, want):
			return m.exceeded()
		case want != anExpression && !want.accept(arg):
			return value.Value{}, &f.mismatches[param][arg.Kind()]
		}
	}
	return f.run(m, c, args)
}

// chargeArgument charges for reading a text, or a list that must be of texts or numbers.
func (m *Machine) chargeArgument(arg value.Value, want types) bool {
	size := textLength(arg)
	if want&(numberArray|stringArray) != 0 {
		for _, item := range arg.Items() {
			size = min(size+itemBytes+textLength(item), 1<<30)
		}
	}
	return m.Meter.Scan(size)
}

// apply runs the call's expression on one item.
func (c *callNode) apply(m *Machine, item value.Value) (value.Value, error) {
	if !m.Meter.Spend(c.cost) {
		return m.exceeded()
	}
	result, err := c.expression.eval(m, item.OrNull())
	return result.OrNull(), err
}

func (c *callNode) fail(format string, args ...any) (value.Value, error) {
	return value.Value{}, fmt.Errorf("JMESPath function '%s': %w", c.function.name, fmt.Errorf(format, args...))
}

// keep ends a loan of the Arena's scratch buffer with a string.
func (m *Machine) keep(buf []byte) (value.Value, error) {
	if !m.Meter.Reserve(len(buf)) {
		m.Arena.Keep(buf[:0])
		return m.exceeded()
	}
	return value.OfString(m.Arena.Keep(buf)), nil
}

// reserve takes a product of lengths, which may not fit an int.
func (m *Machine) reserve(bytes int64) bool { return m.Meter.Reserve(int(min(bytes, math.MaxInt32))) }

// spend is to Spend what reserve is to Reserve.
func (m *Machine) spend(steps int64) bool { return m.Meter.Spend(int(min(steps, 1<<30))) }
