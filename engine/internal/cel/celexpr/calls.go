package celexpr

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

// function is one of Kyverno's. It works on the engine's values, and can reach the host.
type function struct {
	// signatures have a letter for each parameter: s string, i int, n number, t timestamp, d duration, * anything.
	signatures string
	result     *cel.Type
	// isMember is set if the first parameter is the receiver.
	isMember, generates bool
	// decodes is set if it parses a text, whose numbers are then doubles.
	decodes bool
	varies  bool // it reads the clock or makes random text
	needs   program.Needs
	refused string
	call    func(f *Frame, args []value.Value) (value.Value, error)
}

var parameterTypes = map[rune]*cel.Type{'s': cel.StringType, 'i': cel.IntType, 'n': cel.DynType, 't': cel.TimestampType, 'd': cel.DurationType, '*': cel.DynType}

var functions = map[string]function{}

// define adds functions. A method has two spellings, such as resource.Get and resource.get.
func define(table map[string]function) {
	for name, f := range table {
		functions[name] = f
		if at := strings.LastIndexByte(name, '.') + 1; name[at] < 'a' {
			functions[name[:at]+strings.ToLower(name[at:at+1])+name[at+1:]] = f
		}
	}
}

// functionFor leaves math.round of one argument to CEL's own library.
func functionFor(name string, args int) (function, bool) {
	f, ok := functions[name]
	return f, ok && (name != "math.round" || args != 1)
}

func declareFunctions() (options []cel.EnvOption) {
	for _, table := range []map[string]function{clusterFunctions(), httpFunctions(), imageFunctions(), textFunctions()} {
		define(table)
	}
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		f, overload := functions[name], cel.Overload
		if f.isMember {
			overload = cel.MemberOverload
		}
		var overloads []cel.FunctionOpt
		for signature := range strings.SplitSeq(f.signatures, " ") {
			var parameters []*cel.Type
			for _, letter := range signature {
				parameters = append(parameters, parameterTypes[letter])
			}
			overloads = append(overloads, overload(name+"_"+signature, parameters, f.result))
		}
		options = append(options, cel.Function(name, overloads...))
	}
	return options
}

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
	f, args := frameIn(execution), make([]value.Value, len(c.args))
	for i, arg := range c.args {
		var err error
		if args[i], err = f.unwrap(arg.Exec(execution), 0); err != nil {
			return types.WrapErr(err)
		}
	}
	if !c.function.accepts(args) {
		return types.NewErr("no such overload: %s does not take arguments of these types", c.name)
	}
	result, err := c.function.call(f, args)
	switch {
	case err != nil:
		return types.WrapErr(fmt.Errorf("%s: %w", c.name, err))
	case c.function.decodes:
		return f.decoded(result)
	case c.function.result == cel.TimestampType || c.function.result == cel.DoubleType:
		return f.wrap(result).ConvertToType(c.function.result)
	}
	return f.wrap(result)
}

// accepts checks what the type checker could not, since a field has no type until it is read.
func (fn *function) accepts(args []value.Value) bool {
	kinds := map[rune]value.Kind{'s': value.String, 'i': value.Number, 'n': value.Number, 't': value.String, 'd': value.String}
	return slices.ContainsFunc(strings.Split(fn.signatures, " "), func(signature string) bool {
		fits := len(signature) == len(args)
		for i, letter := range signature {
			fits = fits && (letter == '*' || args[i].Kind() == kinds[letter])
		}
		return fits
	})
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
		if v, f := p.walk(execution); f != nil && v.Exists() {
			return f.wrap(v)
		} else if f != nil {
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
