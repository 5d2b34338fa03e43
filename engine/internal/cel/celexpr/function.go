package celexpr

import (
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types/ref"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

// function is one of Kyverno's. Unlike cel-go's own, it runs on the meter and can reach the host.
type function struct {
	// signatures has a word for each overload, with a letter of parameterTypes for each parameter.
	signatures string
	result     *cel.Type
	// isMember is set if the first parameter is the receiver.
	isMember, generates bool
	varies              bool // it reads the clock or makes random text
	needs               program.Needs
	isForImages         bool // only an ImageValidatingPolicy has it
	call                body
}

// body is a function's code. Its arguments fit one of the signatures.
type body func(f *Frame, args []ref.Val) (ref.Val, error)

// jsonBody is the code of a function that takes and gives JSON.
type jsonBody func(f *Frame, args []value.Value) (value.Value, error)

var parameterTypes = map[rune]*cel.Type{
	's': cel.StringType, 'b': cel.BytesType, 'i': cel.IntType, 'f': cel.DoubleType, 't': cel.TimestampType, 'd': cel.DurationType,
	'l': cel.ListType(cel.DynType), 'm': cel.MapType(cel.StringType, cel.DynType), 'I': imageType, 'H': httpClientType, '*': cel.DynType,
}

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

// alsoAfter lets each function be called with its library's name too, as sha256 is by hash.sha256.
func alsoAfter(library string, table map[string]function) map[string]function {
	both := maps.Clone(table)
	for name, f := range table {
		both[library+"."+name] = f
	}
	return both
}

// functionFor leaves math.round of one argument to CEL's own library.
func functionFor(name string, args int) (function, bool) {
	f, ok := functions[name]
	return f, ok && (name != "math.round" || args != 1)
}

func declareFunctions() (options []cel.EnvOption) {
	for _, table := range []map[string]function{
		clusterFunctions(), httpFunctions(), imageFunctions(), verifyFunctions(), encodingFunctions(), hashFunctions(), randomFunctions(),
		timeFunctions(), mathFunctions(), transformFunctions(), userFunctions(),
	} {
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

// accepts checks what the type checker could not, since a field has no type until it is read.
func (fn *function) accepts(args []ref.Val) bool {
	for signature := range strings.SplitSeq(fn.signatures, " ") {
		fits := len(signature) == len(args)
		for i, letter := range signature {
			fits = fits && (letter == '*' || args[i].Type().TypeName() == parameterTypes[letter].TypeName())
		}
		if fits {
			return true
		}
	}
	return false
}

// onJSON reads the numbers that call gives as Kubernetes does.
func onJSON(call jsonBody) body {
	return func(f *Frame, args []ref.Val) (ref.Val, error) {
		result, err := call.with(f, args)
		return f.wrap(result), err
	}
}

// decoding reads the numbers that call gives as doubles.
func decoding(call jsonBody) body {
	return func(f *Frame, args []ref.Val) (ref.Val, error) {
		result, err := call.with(f, args)
		return f.decoded(result), err
	}
}

func (call jsonBody) with(f *Frame, args []ref.Val) (_ value.Value, err error) {
	unwrapped := make([]value.Value, len(args))
	for i, arg := range args {
		unwrapped[i], err = f.unwrap(arg, 0)
		if err != nil {
			return value.Value{}, err
		}
	}
	return call(f, unwrapped)
}
