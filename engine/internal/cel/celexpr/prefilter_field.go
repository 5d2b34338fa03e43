package celexpr

import (
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
)

// field is a part of the request that a condition reads by constant keys.
type field struct {
	// written is the variable and the keys as the policy has them, and path is where the API server has the same.
	written, path []string
	// required is the optional without whose value the read is an error.
	required string
	// isOptional is set if the read gives an optional, and fallback if it ends in orValue.
	isOptional bool
	fallback   string
}

// requestFields are those of the request that the API server and Stile see alike. All but the groups are short strings.
// The resource's group and version are not among them: a condition sees those that were sent, and Stile those after conversion.
var requestFields = []string{
	"name", "namespace", "operation", "subResource", "userInfo.username", "userInfo.groups",
	"kind.group", "kind.version", "kind.kind", "resource.resource",
}

// fieldOf gives nil unless e reads a field that the API server can read too.
func (r rewriter) fieldOf(e ast.Expr) *field {
	var fallback string
	if call := e.AsCall(); call.IsMemberFunction() && call.FunctionName() == "orValue" && len(call.Args()) == 1 {
		e, fallback = call.Target(), literalOf(call.Args()[0])
		if fallback == "" {
			return nil
		}
	}
	written, required := keysOf(e)
	f := r.resolve(written)
	isOptional := required < len(written)
	if f == nil || (fallback != "" && !isOptional) {
		return nil
	}
	f.isOptional, f.fallback = isOptional && fallback == "", fallback
	if f.path[0] == "request" {
		// What the API server leaves out of a request, Stile may have as "".
		required = len(written)
	}
	f.required = optionalOf(f.path[:len(f.path)-(len(written)-required)])
	return f
}

// keysOf splits a.b["c"].?d into its variable and keys. required counts those before the first that is optional.
func keysOf(e ast.Expr) (keys []string, required int) {
	var operand ast.Expr
	var key string
	var isOptional bool
	switch call := e.AsCall(); {
	case e.Kind() == ast.IdentKind:
		return []string{e.AsIdent()}, 1
	case e.Kind() == ast.SelectKind && !e.AsSelect().IsTestOnly():
		operand, key = e.AsSelect().Operand(), e.AsSelect().FieldName()
	case slices.Contains([]string{operators.Index, operators.OptIndex, operators.OptSelect}, call.FunctionName()) && isText(call.Args()[1]):
		operand, key, isOptional = call.Args()[0], textOf(call.Args()[1].AsLiteral()), call.FunctionName() != operators.Index
	default:
		return nil, 0
	}
	keys, required = keysOf(operand)
	if keys == nil || strings.Contains(key, "__") { // "__" starts an escape.
		return nil, 0
	}
	if !isOptional && required == len(keys) {
		required++
	}
	return append(keys, key), required
}

// resolve finds where the API server has a field. It gives nil if it has not, or if the field may yet change.
func (r rewriter) resolve(written []string) *field {
	if len(written) < 2 || len(written) > maxNesting {
		return nil
	}
	mark, variable := withoutMark(written[0])
	path, rest := slices.Concat([]string{variable}, written[1:]), strings.Join(written[1:], ".")
	switch {
	case variable == "request" && slices.Contains(requestFields, rest) && !strings.Contains(strings.Join(written, ""), "."):
		return &field{written: written, path: path}
	case variable != "oldObject" && (variable != "object" || r.objectMayChange):
		return nil
	case r.template == nil || mark == "" || rest == "metadata" || rest == "metadata.namespace":
		return &field{written: written, path: path}
	case mark == podMark:
		return &field{written: written, path: slices.Concat(path[:1], r.template, path[1:])}
	}
	return nil
}

// optionalOf writes the read of a path as an optional. The variable alone has a value unless it is null.
func optionalOf(path []string) string {
	if len(path) == 1 {
		return path[0] + ".?metadata"
	}
	text := path[0]
	for _, key := range path[1:] {
		if path[0] == "request" {
			text += ".?" + key // The request is not a map to the API server's type checker.
		} else {
			text += "[?" + strconv.Quote(key) + "]"
		}
	}
	return text
}

func (f *field) optional() string { return optionalOf(f.path) }

// troubles writes the conditions under which reading the field may be an error.
func (f *field) troubles() []string {
	troubles := []string{"!" + f.required + ".hasValue()"}
	for length := 2; length < len(f.path) && f.path[0] != "request"; length++ {
		parent := strings.Join(f.path[1:length], ".")
		if !slices.Contains([]string{"metadata", "metadata.labels", "metadata.annotations"}, parent) {
			troubles = append(troubles, "type("+optionalOf(f.path[:length])+".orValue({})) != map")
		}
	}
	return troubles
}

// compared writes the field's value with an operator and an operand after it. It gives "" if a part is missing.
func (f *field) compared(operator, operand string) string {
	switch {
	case f == nil || f.isOptional || operand == "":
		return ""
	case f.path[0] == "request" && (!f.isShortText() || !strings.Contains(operand, `"`)):
		return "" // It would not pass the API server's type checker.
	case f.fallback != "" && f.path[0] != "request":
		// Without dyn, the API server would give the field the fallback's type, and refuse an operand of another.
		return f.optional() + ".orValue(dyn(" + f.fallback + "))" + operator + operand
	}
	return f.optional() + ".value()" + operator + operand
}

// isShortText reports whether the field is sure to be a string, and one that is cheap to search.
func (f *field) isShortText() bool {
	if f == nil || (f.fallback != "" && f.fallback[0] != '"') {
		return false
	}
	keys := f.written[1:]
	if f.path[0] == "request" {
		return keys[len(keys)-1] != "groups"
	}
	isName := len(keys) == 2 && (keys[1] == "name" || keys[1] == "namespace")
	isLabel := len(keys) == 3 && keys[1] == "labels"
	return keys[0] == "metadata" && (isName || isLabel)
}
