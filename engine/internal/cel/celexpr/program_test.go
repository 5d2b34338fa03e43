package celexpr

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
)

// checked gives nil for a source that does not compile. Planning changes a tree, so each plan takes its own.
func checked(source string) *ast.AST {
	env := environment().cel
	tree, issues := env.Parse(source)
	if issues.Err() != nil {
		return nil
	}
	renameMethod(tree.NativeRep(), "orValue", untypedOrValue)
	tree, issues = env.Check(tree)
	if issues.Err() != nil {
		return nil
	}
	renameMethod(tree.NativeRep(), untypedOrValue, "orValue")
	return tree.NativeRep()
}

// linked plans a tree as a shape that others share, with its constants apart, or else with them in place.
func linked(tree *ast.AST, isShared bool) (x *Expression, err error) {
	x = new(Expression)
	var slots constantSlots
	if isShared {
		slots, x.constants = findConstants(tree)
	}
	x.program, err = newPlanner(tree, slots).planAll()
	return x, err
}

type sample struct {
	object    value.Value
	variables []Variable
	stock     map[string]any
}

var theSample = sync.OnceValue(func() sample {
	s, results := sample{object: value.MustParse(sampleObject)}, map[ref.Val]ref.Val{}
	s.stock = map[string]any{"object": stockValue(s.object), "variables": types.NewRefValMap(types.DefaultTypeAdapter, results)}
	for _, variable := range sampleVariables {
		program, err := planStock(checked(variable[1]))
		mustWork(err)
		results[types.String(variable[0])] = runStock(program, s.stock)
		x, err := linked(checked(variable[1]), false)
		mustWork(err)
		s.variables = append(s.variables, Variable{variable[0], x})
	}
	return s
})

func (s sample) frame() *Frame {
	f := newFrame()
	f.meter = new(budget.Meter)
	f.Bind(&Inputs{Object: s.object}, s.variables)
	return f
}

// unstable are the parts of an error that name Go's types or the ids of a tree's nodes, or quote a container, which is in Go's order.
var unstable = regexp.MustCompile(`(invalid qualifier type|range type|non-optional value|optional entry|got '|interface conversion|could not be evaluated).*` +
	`|(no such overload: \S+) \d+$|\*[a-z]+\.\w+|(?: [\[{]| a large | optional\().*`)

func described(v ref.Val) string {
	if types.IsError(v) {
		return unstable.ReplaceAllString(describe(v), "$1$2")
	}
	return describe(v)
}

// compareWithStock reports how the expression ended: "refused", "error" or "value".
func compareWithStock(t *testing.T, source string, isShared bool) string {
	tree := checked(source)
	if tree == nil {
		return "refused"
	}
	stockProgram, stockErr := planStock(tree)
	x, err := linked(checked(source), isShared)
	if err != nil || stockErr != nil {
		// A constant that cannot work is refused in advance, even in a branch that is not taken.
		require.Regexp(t, "invalid qualifier|conversion|overflow|no such overload|parsing regexp", err, "%s\ncel-go: %v", source, stockErr)
		return "refused"
	}
	// A loop over one of cel-go's maps has no fixed order, so either side may have several results.
	const tries = 200
	ours, theirs := map[string]bool{}, map[string]bool{}
	for range tries {
		f := theSample().frame()
		got, want := described(f.box(f.run(x))), described(runStock(stockProgram, theSample().stock))
		require.Empty(t, f.pending, source)
		if strings.Contains(want, "could not be evaluated") {
			return "refused" // cel-go has panicked, as it does when bytes are looked for in one of its maps.
		}
		ours[got], theirs[want] = true, true
		if theirs[got] || ours[want] {
			if strings.HasPrefix(got, "error") {
				return "error"
			}
			return "value"
		}
	}
	require.Equal(t, theirs, ours, source)
	return ""
}

func compareChoices(t *testing.T, choices []byte) string {
	w := writer{choices: choices}
	isShared := w.choose(2) == 1
	return compareWithStock(t, w.write([]string{"bool", "list", "any", "optional"}[w.choose(4)], 0), isShared)
}

func FuzzProgram(f *testing.F) {
	f.Add([]byte("every byte is a choice in the grammar"))
	f.Add([]byte{0, 0, 0, 31, 1, 0, 0, 8, 0, 5, 1, 1, 2})
	f.Fuzz(func(t *testing.T, choices []byte) { compareChoices(t, choices) })
}

func TestProgramsAgreeWithStock(t *testing.T) {
	const expressions = 3000
	random, endings := rand.NewChaCha8([32]byte{1}), map[string]int{}
	for i := range expressions {
		choices := make([]byte, 4+i%60)
		_, _ = random.Read(choices)
		endings[compareChoices(t, choices)]++
	}
	assert.Greater(t, endings["value"], expressions/3, endings)
	assert.Greater(t, endings["error"], expressions/10, endings)
}

func TestABoundEmptyListStaysEmpty(t *testing.T) {
	x, err := linked(checked(`cel.bind(l, object.none, [l + [1], l])`), false)
	require.NoError(t, err)
	f := theSample().frame()
	assert.Equal(t, `[[int("1")], []]`, describe(f.box(f.run(x))))
}

func TestCommonExpressionsAllocateNothing(t *testing.T) {
	for _, source := range []string{
		`(object.spec.containers + object.spec.?init.orValue([]) + object.spec.containers).all(c, c.?n.orValue(1) > 0 && c.name in variables.names)`,
		`object.absent.name == 'a' || object.names.filter(n, n.startsWith('w')).map(n, n + '/' + n).exists_one(n, size(n.split('/')) == 2)`,
		`object.labels.all(k, v, k in object.labels && v.matches('^[a-z]')) && cel.bind(s, object.?s, s.hasValue() ? s.value() != '' : false)`,
	} {
		x, err := linked(checked(source), true)
		require.NoError(t, err)
		s, f, meter := theSample(), newFrame(), new(budget.Meter)
		allocations := testing.AllocsPerRun(10, func() {
			f.Reset()
			f.meter = meter
			f.Bind(&Inputs{Object: s.object}, s.variables)
			if holds, _ := f.Bool(x); !holds {
				t.Error("not true:", source)
			}
		})
		assert.Zero(t, allocations, source)
	}
}

func TestOnlySmallResultsAreShared(t *testing.T) {
	for source, isKept := range map[string]bool{`object.names.map(n, n)`: true, `lists.range(10000).map(n, object.s)`: false} {
		x, err := linked(checked(source), false)
		require.NoError(t, err)
		x.isShared = true
		f := theSample().frame()
		require.True(t, f.runShared(x).is(value.Array), source)
		assert.Equal(t, isKept, len(f.shared) == 1, source)
	}
}

func TestAnErrorQuotesNoLongValue(t *testing.T) {
	for _, source := range []string{`[?dyn(lists.range(1000))]`, `{?dyn(lists.range(1000)): dyn(lists.range(1000))}`} {
		x, err := linked(checked(source), false)
		require.NoError(t, err)
		f := theSample().frame()
		assert.Regexp(t, "^cannot initialize optional .{0,99}$", f.errorOf(f.run(x)))
	}
}

func TestALargeConstantMapIsNotSearched(t *testing.T) {
	var entries []string
	for i := range 1000 {
		entries = append(entries, fmt.Sprintf("'k%d': %d", i, i))
	}
	x, err := linked(checked("{"+strings.Join(entries, ", ")+"}.k999 == 999"), false)
	require.NoError(t, err)
	f := theSample().frame()
	holds, err := f.Bool(x)
	assert.True(t, holds, err)
	assert.Less(t, f.meter.Spent(), 10)
}
