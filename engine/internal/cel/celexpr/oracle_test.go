package celexpr

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// stock is cel-go's own interpreter, with no optimisation, on its own values.
var stock = sync.OnceValue(func() interpreter.Interpreter {
	env, dispatcher := environment().cel, interpreter.NewDispatcher()
	for _, function := range env.Functions() {
		bindings, err := function.Bindings()
		mustWork(err)
		mustWork(dispatcher.Add(bindings...))
	}
	attributes := interpreter.NewAttributeFactory(env.Container, env.CELTypeAdapter(), env.CELTypeProvider())
	return interpreter.NewInterpreter(dispatcher, env.Container, env.CELTypeProvider(), env.CELTypeAdapter(), attributes)
})

func planStock(checked *ast.AST) (interpreter.InterpretableV2, error) {
	return stock().NewInterpretable(checked, interpreter.CustomDecoratorV2(func(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
		if call, isCall := step.(interpreter.InterpretableCall); isCall && (call.Function() == "or" || call.Function() == "orValue") {
			return &stockFallback{call}, nil
		}
		return step, nil
	}))
}

func runStock(program interpreter.InterpretableV2, variables map[string]any) (result ref.Val) {
	defer func() {
		if cause := recover(); cause != nil {
			result = types.NewErr("the expression could not be evaluated: %v", cause)
		}
	}()
	activation, err := interpreter.NewActivation(variables)
	mustWork(err)
	return program.Eval(activation)
}

// stockFallback is or and orValue as the cel-go of Kubernetes 1.34 has them.
type stockFallback struct{ call interpreter.InterpretableCall }

func (o *stockFallback) ID() int64 { return o.call.ID() }

func (o *stockFallback) Eval(a interpreter.Activation) ref.Val { return o.Exec(interpreter.AsFrame(a)) }

func (o *stockFallback) Exec(execution *interpreter.ExecutionFrame) ref.Val {
	first := o.call.Args()[0].Exec(execution)
	optional, isOptional := first.(*types.Optional)
	switch {
	case isOptional && !optional.HasValue():
		return o.call.Args()[1].Exec(execution)
	case isOptional && o.call.Function() == "orValue":
		return optional.GetValue()
	}
	return first
}

// stockValue copies JSON into cel-go's own values.
func stockValue(v value.Value) ref.Val {
	switch v.Kind() {
	case value.Array:
		var items []ref.Val
		for _, item := range v.Items() {
			items = append(items, stockValue(item))
		}
		return types.NewRefValList(types.DefaultTypeAdapter, items)
	case value.Object:
		members := map[ref.Val]ref.Val{}
		for _, member := range v.Members() {
			members[types.String(member.Key)] = stockValue(member.Value)
		}
		return &stockMap{newOrderedMap(members, v.Members())}
	default:
		return reader{}.wrap(v)
	}
}

// stockMap keeps an object's order, so that a loop meets its errors in one order.
type stockMap struct{ *orderedMap }

func (m *stockMap) String() string { return fmt.Sprint(m.Mapper) }

// describe writes a value with the type of each part.
func describe(v ref.Val) string {
	switch v := v.(type) {
	case *types.Err:
		return "error: " + v.Error()
	case *types.Optional:
		if v.HasValue() {
			return "optional(" + describe(v.GetValue()) + ")"
		}
		return "none"
	case traits.Mapper:
		members := map[string]bool{}
		for it := v.Iterator(); it.HasNext() == types.True; {
			key := it.Next()
			members[describe(key)+": "+describe(v.Get(key))] = true
		}
		return "{" + strings.Join(slices.Sorted(maps.Keys(members)), ", ") + "}"
	case traits.Lister:
		var items []string
		for it := v.Iterator(); it.HasNext() == types.True; {
			items = append(items, describe(it.Next()))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case types.Null:
		return "null"
	}
	return fmt.Sprintf("%s(%q)", v.Type().TypeName(), fmt.Sprint(v.Value()))
}
