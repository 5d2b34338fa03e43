// Package celexpr parses and checks CEL with cel-go, and plans it into a program of its own, which
// runs on the engine's values and on its meter. Only a library's functions see cel-go's values.
package celexpr

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"

	"github.com/stile-policy/stile/engine/internal/data/intern"
	"github.com/stile-policy/stile/engine/internal/data/prefetch"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/input/diag"
	"github.com/stile-policy/stile/engine/internal/k8s/schema"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

// Expression is compiled CEL. It holds no position, so policies share it.
type Expression struct {
	source          string
	program         plan
	constants       []datum // for a program that its shape shares
	result          *cel.Type
	needs           program.Needs
	readsParamItems bool
	// readsVariables and readsRequest are for [Scope.ReadsRequest].
	readsVariables, readsRequest bool
	reads                        cursor.Reads
	size                         int32 // the work of compiling it
	shape                        *shape
	// isShared is set if a request computes it once, as a variable. It then has no open constant, so its shape says all.
	isShared bool
	// variables are the names that it reads from "variables", and extras the functions of Kyverno's that it calls.
	variables, extras []mention
	imageNames        []mention // such as attestors.a
	fields            []fieldRead
}

// mention is a name, and its offset in bytes.
type mention struct {
	name   string
	offset int
	args   int // of a call
}

func (x *Expression) String() string { return x.source }

// Scope is what the expressions of one policy may use. Compiling adds to Needs.
type Scope struct {
	// Variables are those defined so far.
	Variables []Variable
	// Subjects are the types that "object" may have, or nil if any is unknown.
	Subjects []schema.Type
	// Native is set where the API server would run the policy, and so know none of Kyverno's functions.
	Native bool
	// Generates is set where generator.Apply has a meaning.
	Generates bool
	// VerifiesImages is set where [Inputs.Images] is.
	VerifiesImages bool
	// MatchesImages is set in its place for matchImageReferences, which reads ref.
	MatchesImages bool
	// ImageNames are the members of images, attestors and attestations, such as attestors.a.
	ImageNames []string
	// HasNamespace is set for a namespaced policy, which may leave its own out of generator.Apply.
	HasNamespace bool
	Needs        program.Needs
	// ReadsParamItems is set by an expression that reads params.items.
	ReadsParamItems bool
}

// Variable is a named expression, evaluated on first use.
type Variable struct {
	Name       string
	Expression *Expression
}

// Want is the type that an expression must have.
type Want uint8

// The types that a place can ask for.
const (
	Anything Want = iota
	Bool
	String
)

// An image policy's expressions are apart, since they may use names that others cannot.
var shared, sharedForImages, sharedForReferences intern.WeakTable[Expression]

// Compile reports problems at their places in n, and then returns nil.
func (s *Scope) Compile(n cursor.Node, want Want) *Expression {
	source := n.Required().String()
	if source == "" {
		return nil
	}
	return s.CompileText(n, source, want)
}

// CompileText is [Scope.Compile] for an expression that is a part of n's text.
func (s *Scope) CompileText(n cursor.Node, source string, want Want) *Expression {
	if !n.Spend(sourceSize(source)) {
		return nil
	}
	table, env := &shared, environment().cel
	if s.VerifiesImages {
		table, env = &sharedForImages, imageEnvironment()
	} else if s.MatchesImages {
		table, env = &sharedForReferences, referenceEnvironment()
	}
	isBuilt := false
	x := table.Get(value.OfString(source), func() (*Expression, bool) {
		x := build(n, env, intern.String(source))
		isBuilt = true
		if prefetch.Add(&n.Report().Own, x); x != nil {
			prefetch.AddSlice(&n.Report().Own, x.constants)
			for _, constant := range x.constants {
				text, _ := constant.json.Text()
				prefetch.AddString(&n.Report().Own, text)
			}
		}
		return x, x != nil
	})
	if x == nil || !isBuilt && !n.Spend(int(x.size)) {
		return nil
	}
	kept := &n.Report().Kept
	kept.Bytes += x.ownSize() + x.shape.Bytes
	kept.Parts = append(kept.Parts, x.shape.Part)
	wanted := [...]*cel.Type{Anything: cel.DynType, Bool: cel.BoolType, String: cel.StringType}[want]
	if kind := x.result.Kind(); !wanted.IsAssignableType(x.result) && kind != types.DynKind && (want != String || kind != types.NullTypeKind) {
		n.ValueErrorf("the expression must give a %s, not a %s", wanted, x.result)
	}
	s.checkNames(n, x)
	s.checkFields(n, x)
	n.Report().Reads.Add(x.reads)
	s.Needs, s.ReadsParamItems = s.Needs|x.needs, s.ReadsParamItems || x.readsParamItems
	return x
}

// ReadsRequest reports whether an expression may read request, oldObject or authorizer, itself or through any of the variables.
func (s *Scope) ReadsRequest(x *Expression) bool {
	return x.readsRequest || (x.readsVariables && slices.ContainsFunc(s.Variables, func(v Variable) bool { return v.Expression.readsRequest }))
}

func (s *Scope) checkNames(n cursor.Node, x *Expression) {
	var defined []string
	for _, variable := range s.Variables {
		defined = append(defined, variable.Name)
	}
	for _, used := range x.variables {
		if slices.Contains(defined, used.name) {
			continue
		}
		problem := errorAt(n, x.source, used.offset, "undefined field '%s': no variable of that name comes before this", used.name)
		if closest := diag.Closest(used.name, defined); closest != "" {
			problem.Suggest("did you mean %q?", closest)
		}
	}
	for _, used := range x.imageNames {
		if s.VerifiesImages && !slices.Contains(s.ImageNames, used.name) {
			problem := n.Warnf("the policy has no %s", used.name).Near(used.name)
			if closest := diag.Closest(used.name, s.ImageNames); closest != "" {
				problem.Suggest("did you mean %q?", closest)
			}
		}
	}
	for _, call := range x.extras {
		switch function := functions[call.name]; {
		case s.Native:
			errorAt(n, x.source, call.offset, "%s is one of Kyverno's functions, which Kubernetes does not have", call.name)
		case function.isForImages && !s.VerifiesImages:
			errorAt(n, x.source, call.offset, "%s is only for an ImageValidatingPolicy", call.name)
		case function.generates && !s.Generates:
			errorAt(n, x.source, call.offset, "%s is only for a GeneratingPolicy", call.name)
		case function.generates && call.args == 1 && !s.HasNamespace:
			errorAt(n, x.source, call.offset, "%s needs a namespace and a list", call.name).Suggest(`give "" as the namespace of cluster-scoped objects`)
		}
	}
}

func errorAt(n cursor.Node, source string, offset int, format string, args ...any) *cursor.Problem {
	trimmed := strings.TrimRight(source, " \t\r\n")
	if offset >= len(trimmed) {
		offset = max(len(trimmed)-1, 0)
	}
	return n.ValueErrorf(format, args...).AtOffset(n.Value.Str(), strings.Index(n.Value.Str(), source)+offset)
}

// byteOffset converts cel-go's count of code points.
func byteOffset(source string, points int32) (offset int) {
	for ; points > 0 && offset < len(source); points-- {
		_, size := utf8.DecodeRuneInString(source[offset:])
		offset += size
	}
	return offset
}

func build(n cursor.Node, env *cel.Env, source string) *Expression {
	tree, issues := env.Parse(source)
	size, programBytes := 0, 0
	if issues.Err() == nil {
		structsToMaps(tree.NativeRep())
		boundTypes(tree.NativeRep())
		programBytes = programSize(tree.NativeRep())
		if size = compiledSize(tree.NativeRep()) + programBytes; !n.Spend(size) {
			return nil
		}
		renameMethod(tree.NativeRep(), "orValue", untypedOrValue)
		tree, issues = env.Check(tree)
	}
	if issues.Err() != nil {
		const enough = 3 // Later ones mostly follow from the first.
		for _, issue := range issues.Errors()[:min(len(issues.Errors()), enough)] {
			points, _ := common.NewTextSource(source).LocationOffset(issue.Location)
			errorAt(n, source, byteOffset(source, points), "%s", strings.TrimSuffix(issue.Message, " (in container '')"))
		}
		return nil
	}
	x, checked := &Expression{source: source, result: tree.OutputType(), size: int32(size)}, tree.NativeRep()
	renameMethod(checked, untypedOrValue, "orValue")
	x.survey(checked)
	x.isShared = isWorthSharing(checked)
	x.reads.Request = needsRequest(checked)
	markSpellings(checked, source)
	if err := x.link(checked, programBytes); err != nil {
		n.ValueErrorf("%v", err)
		return nil
	}
	return x
}

// survey notes what the expression reads and calls.
func (x *Expression) survey(tree *ast.AST) {
	mentionOf := func(name string, e ast.Expr) mention {
		span, _ := tree.SourceInfo().GetOffsetRange(e.ID())
		return mention{name, byteOffset(x.source, span.Start), len(e.AsCall().Args())}
	}
	isVariables := func(e ast.Expr) bool { return e.Kind() == ast.IdentKind && e.AsIdent() == "variables" }
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		switch e.Kind() {
		case ast.IdentKind:
			name := strings.TrimPrefix(e.AsIdent(), ".")
			x.readsVariables = x.readsVariables || name == "variables"
			x.readsRequest = x.readsRequest || name == "request" || name == "oldObject" || strings.HasPrefix(name, "authorizer")
			if e.AsIdent() == "namespaceObject" {
				x.needs |= program.NeedsNamespace
			} else if strings.HasPrefix(e.AsIdent(), "authorizer") {
				x.needs |= program.NeedsAPI
			}
		case ast.SelectKind:
			if field := e.AsSelect(); isVariables(field.Operand()) {
				x.variables = append(x.variables, mentionOf(field.FieldName(), field.Operand()))
			} else if name := field.Operand().AsIdent(); !field.IsTestOnly() && (name == "images" || name == "attestors" || name == "attestations") {
				x.imageNames = append(x.imageNames, mentionOf(name+"."+field.FieldName(), e))
			} else if field.FieldName() == "items" && field.Operand().AsIdent() == "params" {
				x.readsParamItems = true
			} else if path, ok := objectPath(e); ok && !strings.Contains(field.FieldName(), "__") { // "__" starts an escape.
				x.fields = append(x.fields, fieldRead{path, mentionOf("", e).offset})
			}
		case ast.CallKind:
			call := e.AsCall()
			if function, ok := functionFor(call.FunctionName(), len(call.Args())); ok {
				x.extras, x.needs = append(x.extras, mentionOf(call.FunctionName(), e)), x.needs|function.needs
				x.reads.Varies = x.reads.Varies || function.varies
			} else if call.FunctionName() == operators.OptSelect && isVariables(call.Args()[0]) {
				x.variables = append(x.variables, mentionOf(fmt.Sprint(call.Args()[1].AsLiteral()), call.Args()[0]))
			}
		default:
		}
	}))
}
