package fuzz

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

func randomMatch(dice *rand.Rand) string {
	filter := func() string {
		return "{resources: {" + someOf(dice,
			"kinds: ["+oneOf(dice, "Pod", "Deployment", "Service", "Pod, Service", `"*"`, `"apps/v1/*"`, `"Po?"`, "v1/Pod", "apps/v1/Deployment", "Pod/*", `"*/*"`, "Pod/status", `"*/Pod"`)+"]",
			"namespaces: ["+oneOf(dice, "shop", "bank", "shop, bank", `"sh*"`, `"?ank", shop`, `"*"`)+"]",
			"operations: ["+oneOf(dice, "CREATE", "UPDATE")+"]") + "}}"
	}
	return oneOf(dice, "any", "all") + ": [" + filter() + ", " + filter() + "]"
}

// checkIndex adds, replaces and removes policies, and requires after each change
// that the set decides as its policies do alone. It counts the rules that matched.
func checkIndex(t *testing.T, dice *rand.Rand, changes int) (matched int) {
	set := engine.NewSet()
	// A rule for every request makes the index offer its policy each time, so
	// unindexed shows what matching alone decides.
	const catchAll = `match: {resources: {kinds: ["*"]}}, validate: {foreach: [{list: request.object.absent, deny: {}}]}`
	unindexed := map[string]*engine.Set{}
	outcomes := func(result *engine.Result) (list []string) {
		for _, rule := range result.Rules() {
			list = append(list, fmt.Sprint(rule.Policy.ID(), rule.Rule, rule.Status, rule.Message, rule.Denies))
		}
		return list
	}
	for range changes {
		namespace, name := oneOf(dice, "", "", "shop", "bank"), oneOf(dice, "a", "b", "c", "d", "e")
		rule := "match: {" + randomMatch(dice) + "}, " + randomValidation(dice)
		policy, order := compilePolicy(t, policyText(namespace, name, rule)), namespace+" "+name
		if dice.IntN(4) == 0 {
			set = set.Without(policy.ID())
			delete(unindexed, order)
		} else {
			set, unindexed[order] = set.With(policy), engine.NewSet(compilePolicy(t, policyText(namespace, name, rule, catchAll)))
		}
		review, _ := randomReview(dice)
		var want []string
		for _, key := range slices.Sorted(maps.Keys(unindexed)) {
			want = append(want, outcomes(applySet(t, unindexed[key], review))...)
		}
		require.Equal(t, len(unindexed), set.Len())
		require.Equal(t, want, outcomes(applySet(t, set, review)))
		matched += len(want)
	}
	return matched
}

func TestIndexedSetEqualsEachPolicyAlone(t *testing.T) {
	require.Greater(t, checkIndex(t, rand.New(rand.NewPCG(5, 6)), 400), 400, "too few rules matched")
}

func FuzzIndex(f *testing.F) {
	dice := rand.New(rand.NewPCG(5, 6))
	for range 4 {
		f.Add(someBytes(dice, 800))
	}
	f.Fuzz(func(t *testing.T, choices []byte) { checkIndex(t, diceFrom(choices), 10) })
}
