package celexpr

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	_ "cel.dev/expr/conformance/proto2" // Some files name these messages.
	_ "cel.dev/expr/conformance/proto3"
	conformance "cel.dev/expr/conformance/test"
	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/prototext"
)

// TestConformance runs the tests of CEL's specification, from the module cel.dev/expr. Those that a policy could not hold
// are counted as refused: they need a container, protobuf messages, or a function that Kubernetes lacks, or they fail the type check.
func TestConformance(t *testing.T) {
	folder, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "cel.dev/expr").Output()
	require.NoError(t, err)
	files, err := filepath.Glob(filepath.Join(strings.TrimSpace(string(folder)), "tests", "simple", "testdata", "*.textproto"))
	require.NoError(t, err)
	passed, refused, failed := 0, 0, []string{}
	for _, path := range files {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		var file conformance.SimpleTestFile
		require.NoError(t, prototext.Unmarshal(text, &file), path)
		for _, section := range file.GetSection() {
			for _, test := range section.GetTest() {
				name := file.GetName() + "/" + section.GetName() + "/" + test.GetName()
				switch got, stock := runConformance(t, test); {
				case got == nil:
					refused++
				case isExpected(test, got):
					passed++
				default:
					failed = append(failed, name)
					assert.Equal(t, described(stock), described(got), "%s: cel-go gives another result for %s", name, test.GetExpr())
				}
			}
		}
	}
	t.Logf("%d passed, %d refused, %d differ as cel-go does", passed, refused, len(failed))
	assert.GreaterOrEqual(t, passed, 1500)
	excused, err := os.ReadFile(filepath.Join("testdata", "as-cel-go.txt"))
	require.NoError(t, err)
	isComment := func(line string) bool { return line == "" || strings.HasPrefix(line, "#") }
	assert.Equal(t, slices.DeleteFunc(strings.Split(string(excused), "\n"), isComment), failed)
}

// runConformance gives nil for a test that is refused.
func runConformance(t *testing.T, test *conformance.SimpleTest) (got, stock ref.Val) {
	if test.GetContainer() != "" || test.GetCheckOnly() || test.GetUnknown() != nil || test.GetAnyUnknowns() != nil {
		return nil, nil
	}
	var declarations []cel.EnvOption
	variables := map[string]any{}
	for name, binding := range test.GetBindings() {
		v, err := cel.ProtoAsValue(environment().cel.CELTypeAdapter(), binding.GetValue())
		if err != nil || types.IsError(v) {
			return nil, nil
		}
		variables[name], declarations = v, append(declarations, cel.Variable(name, cel.DynType))
	}
	env := environment().cel
	if declarations != nil {
		var err error
		env, err = env.Extend(declarations...)
		require.NoError(t, err)
	}
	check := func() *ast.AST {
		tree, issues := env.Compile(test.GetExpr())
		if issues.Err() != nil {
			return nil
		}
		return tree.NativeRep()
	}
	tree := check()
	if tree == nil {
		return nil, nil
	}
	p := newPlanner(tree, nil)
	for name, v := range variables {
		p.scope = append(p.scope, declared{name, &literal{unbox(v.(ref.Val))}})
	}
	program, err := p.planAll()
	got = types.WrapErr(err)
	if f := theSample().frame(); err == nil {
		got = f.box(f.run(&Expression{program: program}))
	}
	stockProgram, err := planStock(check())
	if err != nil {
		return got, types.WrapErr(err)
	}
	return got, runStock(stockProgram, variables)
}

func isExpected(test *conformance.SimpleTest, got ref.Val) bool {
	if test.GetEvalError() != nil || test.GetAnyEvalErrors() != nil {
		return types.IsError(got)
	}
	written := test.GetValue()
	if test.GetTypedResult() != nil {
		written = test.GetTypedResult().GetResult()
	}
	if written == nil {
		return got == types.True
	}
	want, err := cel.ProtoAsValue(environment().cel.CELTypeAdapter(), written)
	return err == nil && describe(want) == describe(got)
}
