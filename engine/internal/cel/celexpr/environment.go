package celexpr

import (
	"regexp"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	celfunctions "github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"
	"k8s.io/apiserver/pkg/cel/library"
)

// sharedEnvironment serves every expression.
type sharedEnvironment struct {
	cel *cel.Env
	// bindings has the code of the libraries' functions, by the name of a function or of one overload.
	bindings map[string]*celfunctions.Overload
}

const (
	maxRange     = 1 << 20
	maxPrecision = 100
)

var environment = sync.OnceValue(func() sharedEnvironment {
	options := []cel.EnvOption{
		cel.DefaultUTCTimeZone(true), cel.CrossTypeNumericComparisons(true), cel.OptionalTypes(),
		cel.ASTValidators(cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals(), cel.ValidateRegexLiterals()),
		ext.Strings(ext.StringsVersion(2), ext.StringsMaxPrecision(maxPrecision)), ext.Lists(ext.ListsVersion(3), ext.ListsMaxRangeSize(maxRange)),
		ext.Sets(), ext.TwoVarComprehensions(), ext.Bindings(), ext.Encoders(), ext.Math(), ext.Regex(),
		library.Authz(), library.AuthzSelectors(), library.CIDR(), library.Format(), library.IP(), library.JSONPatch(), library.Lists(),
		library.Quantity(), library.Regex(), library.SemverLib(library.SemverVersion(1)), library.URLs(),
		cel.Function(untypedOrValue, cel.MemberOverload(untypedOrValue, []*cel.Type{cel.DynType, cel.DynType}, cel.DynType)),
		cel.Variable("variables", cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable("http", httpClientType),
		cel.Variable("authorizer", library.AuthorizerType), cel.Variable("authorizer.requestResource", library.ResourceCheckType),
	}
	for _, name := range []string{"object", "oldObject", "request", "params", "namespaceObject", "exceptions"} {
		options = append(options, cel.Variable(name, cel.DynType))
	}
	env, err := cel.NewEnv(append(options, declareFunctions()...)...)
	mustWork(err)
	shared := sharedEnvironment{env, map[string]*celfunctions.Overload{}}
	for name, function := range env.Functions() {
		bindings, err := function.Bindings()
		mustWork(err)
		for _, binding := range bindings {
			shared.bindings[binding.Operator] = guarded(name, binding)
		}
	}
	return shared
})

// mustWork is for the environment, which no input has a part in.
func mustWork(err error) {
	if err != nil {
		panic(err)
	}
}

// quickAdapter spares what is already a CEL value the search through Go's types.
type quickAdapter struct{ types.Adapter }

func (a quickAdapter) NativeToValue(native any) ref.Val {
	if v, ok := native.(ref.Val); ok {
		return v
	}
	return a.Adapter.NativeToValue(native)
}

var adapter types.Adapter = quickAdapter{types.DefaultTypeAdapter}

// untypedOrValue stands for orValue while the types are checked. As in Kyverno, it takes any receiver and
// any default, and its result has no type: cel-go would refuse a.?b.orValue(0) == 0.5.
const untypedOrValue = "@orValue"

func renameMethod(tree *ast.AST, from, to string) {
	factory := ast.NewExprFactory()
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		call := e.AsCall()
		if call.FunctionName() == from && call.IsMemberFunction() && len(call.Args()) == 1 {
			e.SetKindCase(factory.NewMemberCall(e.ID(), to, call.Target(), call.Args()...))
		}
	}))
}

// structsToMaps turns the literals Object{…} and JSONPatch{…} into maps. They
// have no schema to be checked against until there is an object.
func structsToMaps(tree *ast.AST) {
	factory, id := ast.NewExprFactory(), ast.MaxID(tree)
	next := func() int64 {
		id++
		return id
	}
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() != ast.StructKind {
			return
		}
		if root, _, _ := strings.Cut(e.AsStruct().TypeName(), "."); root != "Object" && root != "JSONPatch" {
			return
		}
		var entries []ast.EntryExpr
		for _, entry := range e.AsStruct().Fields() {
			field := entry.AsStructField()
			entries = append(entries, factory.NewMapEntry(entry.ID(), factory.NewLiteral(next(), types.String(unescape(field.Name()))), field.Value(), field.IsOptional()))
		}
		e.SetKindCase(factory.NewCall(e.ID(), "dyn", factory.NewMap(next(), entries)))
	}))
}

// unescape reads Kubernetes' spelling of a field that is not an identifier.
func unescape(field string) string {
	if !strings.Contains(field, "__") {
		return field
	}
	return regexp.MustCompile(`__[a-z]+__`).ReplaceAllStringFunc(field, func(escape string) string {
		word := strings.Trim(escape, "_")
		if sign, ok := map[string]string{"underscores": "__", "dot": ".", "dash": "-", "slash": "/"}[word]; ok {
			return sign
		}
		return word
	})
}
