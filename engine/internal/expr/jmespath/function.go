package jmespath

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// types is the set of types that a parameter takes or a function returns.
type types uint16

const (
	aNull    types = 1 << value.Null
	aBoolean types = 1 << value.Bool
	aNumber  types = 1 << value.Number
	aString  types = 1 << value.String
	anArray  types = 1 << value.Array
	anObject types = 1 << value.Object

	numberArray  = anObject << 1
	stringArray  = anObject << 2
	anExpression = anObject << 3

	anything = aNull | aBoolean | aNumber | aString | anArray | anObject
)

func (t types) String() string {
	if t == anything {
		return "any"
	}
	var names []string
	for i, name := range [...]string{"null", "boolean", "number", "string", "array", "object", "array[number]", "array[string]", "&expression"} {
		if t&(aNull<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, "|")
}

func (t types) accept(v value.Value) bool {
	return t&(1<<v.Kind()) != 0 || v.Kind() == value.Array &&
		(t&numberArray != 0 && allOfKind(v.Items(), value.Number) || t&stringArray != 0 && allOfKind(v.Items(), value.String))
}

func allOfKind(items []value.Value, kind value.Kind) bool {
	return !slices.ContainsFunc(items, func(item value.Value) bool { return item.Kind() != kind })
}

// implementation gets arguments of the declared types, whose own text and
// items the Meter has been charged for reading once. An expression is not
// among them, but in the call.
type implementation func(m *Machine, c *callNode, args []value.Value) (value.Value, error)

type function struct {
	name     string
	params   []types
	returns  types
	run      implementation
	summary  string
	variadic bool // the last parameter may repeat
	// takesPattern says that the first argument is a regular expression.
	takesPattern bool
	// mismatches holds each parameter's errors, since some operators absorb them.
	mismatches [][value.Object + 1]typeError
}

func takes(params ...types) []types { return params }

func define(name string, params []types, returns types, run implementation, summary string) *function {
	f := &function{name: name, params: params, returns: returns, run: run, summary: summary}
	f.mismatches = make([][value.Object + 1]typeError, len(params))
	for i := range params {
		for kind := range value.Object + 1 {
			f.mismatches[i][kind] = typeError{f, uint8(i), kind}
		}
	}
	return f
}

func (f *function) repeating() *function {
	f.variadic = true
	return f
}

func (f *function) withPattern() *function {
	f.takesPattern = true
	return f
}

// ignoresArguments holds for a function without parameters, to which Kyverno lets a call give any.
func (f *function) ignoresArguments() bool { return len(f.params) == 0 }

// param returns the parameter that takes the argument at position i.
func (f *function) param(i int) int { return min(i, len(f.params)-1) }

func (f *function) signature() string {
	params := make([]string, len(f.params))
	for i, param := range f.params {
		params[i] = param.String()
	}
	if f.variadic {
		params = append(params, "...")
	}
	return fmt.Sprintf("%s(%s) %s", f.name, strings.Join(params, ", "), f.returns)
}

// typeError leaves the value out, because it may come from a Secret.
type typeError struct {
	function *function
	param    uint8
	got      value.Kind
}

func (e *typeError) Error() string {
	which := fmt.Sprintf("argument #%d", e.param+1)
	if e.function.variadic {
		which = "each argument"
	}
	return fmt.Sprintf("JMESPath function '%s': invalid type: %s must be %s, not %s",
		e.function.name, which, e.function.params[e.param], e.found())
}

func (e *typeError) found() string {
	if e.got == value.Array && e.function.params[e.param]&(numberArray|stringArray) != 0 {
		return "an array with other items"
	}
	return e.got.String()
}

var functions = byName(standardFunctions, orderFunctions, stringFunctions, regexFunctions, arithmeticFunctions,
	objectFunctions, encodingFunctions, timeFunctions, referenceFunctions)

func byName(families ...[]*function) map[string]*function {
	table := map[string]*function{}
	for _, f := range slices.Concat(families...) {
		table[f.name] = f
	}
	return table
}

func functionNames() []string { return slices.Sorted(maps.Keys(functions)) }

// FunctionInfo describes a function to people.
type FunctionInfo struct {
	Name, Signature, Summary string
}

// Functions lists every function, by name.
func Functions() []FunctionInfo {
	var infos []FunctionInfo
	for _, name := range functionNames() {
		infos = append(infos, FunctionInfo{name, functions[name].signature(), functions[name].summary})
	}
	return infos
}
