package gate

import (
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/bench/internal/figures/measure"
)

func TestEveryDifferenceFromABudgetIsAFault(t *testing.T) {
	some := measure.Allocated{Objects: 2, Bytes: 32}
	b := budgets{"same": some, "more": some, "larger": some, "fewer": some, "gone": some, "skipped": some}
	c := census{
		budgets{"same": some, "more": {Objects: 2.25, Bytes: 32}, "larger": {Objects: 2, Bytes: 48}, "fewer": {}, "new": {}},
		map[string]string{"skipped": "no corpus", "skipped-new": "no corpus"},
	}
	assert.Equal(t, []string{
		"UNDER BUDGET fewer: 0 allocs/op and 0 B/op, not 2 and 32",
		"NO BENCHMARK for the budget of gone",
		"OVER BUDGET larger: 2 allocs/op and 48 B/op, not 2 and 32",
		"OVER BUDGET more: 2.25 allocs/op and 32 B/op, not 2 and 32",
		"NO BUDGET new",
		"NO BUDGET skipped-new",
	}, b.faults(c))
	assert.Equal(t, []string{"NO BUDGET skipped-new"}, b.updated(c).faults(c))
}

func TestBudgetFile(t *testing.T) {
	const line = "BenchmarkReview/a=b 1 0.015625 allocs/op 3 B/op\n"
	b, err := parseBudgets([]byte("format: 1\n" + line))
	require.NoError(t, err)
	assert.Equal(t, budgets{"Review/a=b": {Objects: 1.0 / 64, Bytes: 3}}, b)
	text, err := b.format()
	require.NoError(t, err)
	assert.Equal(t, budgetHeader+line, string(text))

	for text, want := range map[string]string{
		"format: 2\n" + line:              `budgets.txt:2: the format is "2"`,
		"format: 1\n" + line + line:       "budgets.txt:3: Review/a=b already has a budget",
		"format: 1\nBenchmarkA 1 3 B/op":  "budgets.txt:2: a budget needs both",
		"format: 1\nBenchmarkA 1 no B/op": "budgets.txt:2:",
	} {
		_, err := parseBudgets([]byte(text))
		assert.ErrorContains(t, err, want)
	}
}

// noisy is a comparison on a machine whose speed varies twofold between rounds,
// by 5% within one, and which now and then stalls a turn.
func noisy(random *rand.Rand, name string, slowdown float64) comparison {
	c := comparison{name: name}
	for range rounds {
		speed := 1 + random.Float64()
		for side, cost := range []float64{1, slowdown} {
			cost *= speed * (1 + 0.05*random.NormFloat64())
			if random.IntN(20) == 0 {
				cost *= 3
			}
			c.nanos[side] = append(c.nanos[side], cost)
		}
	}
	return c
}

func TestSlowerSeesThroughNoise(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		require.False(t, noisy(random, "same", 1).slower())
		require.True(t, noisy(random, "slow", 1.25).slower())
	}
}

func TestOnlyASuspectThatIsAlwaysSlowerFails(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	slowdowns := map[string][]float64{"fine": {1}, "unlucky": {2, 1}, "very unlucky": {2, 2, 1}, "slow": {2, 2, 2}}
	all, err := (&Gate{Out: io.Discard}).settle(func(only []string) (all []comparison, _ error) {
		if only == nil {
			only = []string{"fine", "unlucky", "very unlucky", "slow"}
		}
		for _, name := range only {
			all = append(all, noisy(random, name, slowdowns[name][0]))
			slowdowns[name] = slowdowns[name][1:]
		}
		return all, nil
	})
	require.NoError(t, err)
	require.Len(t, all, len(slowdowns))
	for _, c := range all {
		assert.Equal(t, c.name == "slow", c.slower(), c.name)
		assert.Empty(t, slowdowns[c.name], c.name)
	}
}

func TestChooseBase(t *testing.T) {
	var out strings.Builder
	g := &Gate{Root: t.TempDir(), Scratch: t.TempDir(), Out: &out}
	git := func(args ...string) string {
		printed, err := g.git(t.Context(), append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"}, args...)...)
		require.NoError(t, err)
		return printed
	}
	edit := func(text string) {
		require.NoError(t, os.WriteFile(filepath.Join(g.Root, "file"), []byte(text), 0o644))
	}
	commit := func(text string) string {
		edit(text)
		git("add", "file")
		git("commit", "-m", text)
		return git("rev-parse", "HEAD")
	}
	expect := func(commit, why string) {
		t.Helper()
		chosen, err := g.chooseBase(t.Context())
		require.NoError(t, err)
		assert.Equal(t, commit, chosen.commit)
		assert.Contains(t, chosen.why, why)
	}

	expect("", "no git history")
	git("init", "--initial-branch=main")
	expect("", "no commit")
	first := commit("first")
	expect("", "no parent")
	edit("changed")
	expect(first, "has changes")
	second := commit("second")
	git("branch", "published")
	git("branch", "--set-upstream-to=published")
	expect(first, "parent")
	commit("third")
	commit("fourth")
	expect(second, "merge base")
	g.Base = "HEAD~3"
	expect(first, "as asked")

	passed, err := g.AgainstBase(t.Context())
	assert.ErrorContains(t, err, "the base has no bench/cmd/worker")
	assert.False(t, passed)

	g.Base = "mistyped"
	_, err = g.AgainstBase(t.Context())
	assert.ErrorContains(t, err, `the base "mistyped" is not a commit`)
}
