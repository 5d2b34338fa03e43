//go:build e2e

package jmespath

import (
	"flag"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/jmespath"
	"github.com/stile-policy/stile/fuzz/differential/kyverno"
)

var seed = flag.Uint64("seed", 1, "what the calls are generated from")

const (
	leastEqual = 5000
	// leastShare is the part of a function's calls that must give both sides the same value.
	leastShare = 0.2
)

// compare asks both sides.
func compare(t *testing.T, calls []*call) (pairs []pair) {
	for i, theirs := range askKyverno(t, calls) {
		pairs = append(pairs, pair{calls[i], theirs, askStile(t, calls[i])})
	}
	return pairs
}

func TestCallsEqualKyvernos(t *testing.T) {
	release := kyverno.Release(t)
	known := differencesFrom(release)
	all := overloads(t)
	pairs := compare(t, compositions())
	for _, function := range slices.Sorted(maps.Keys(all)) {
		// Each function has its own dice, so that a change to one leaves the others' calls alone.
		dice := rand.New(rand.NewPCG(*seed, uint64(crc32.ChecksumIEEE([]byte(function)))))
		pairs = append(pairs, compare(t, generate(dice, function, all[function]))...)
	}

	var values []pair
	equal, named := 0, map[string]int{}
	calls, successes := map[string]int{}, map[string]int{}
	for _, p := range pairs {
		calls[p.function]++
		if !p.isEqual() {
			name := nameOf(t, p, known)
			named[name]++
			if name == "" {
				t.Errorf("%s gives %.300s in Kyverno, and %.300s in Stile", p.call, p.kyverno, p.stile)
			}
			continue
		}
		equal++
		if !p.stile.failed {
			successes[p.function]++
			values = append(values, p)
		}
	}
	t.Logf("Kyverno %s: of %d calls to %d functions, %d are equal, and %d of those give a value. The rest: %v", release, len(pairs), len(all), equal, len(values), named)

	assert.GreaterOrEqual(t, equal, leastEqual)
	for function := range all {
		assert.GreaterOrEqual(t, float64(successes[function]), leastShare*float64(calls[function]), "too few calls of %s succeed", function)
	}
	for _, d := range known {
		assert.Contains(t, named, d.name, "no call shows this difference")
	}
	t.Run("in a policy", func(t *testing.T) { checkInPolicy(t, values) })
}

var listedName = regexp.MustCompile(`(?m)^Name: (\w+)`)

func TestEveryFunctionIsCompared(t *testing.T) {
	compared := slices.Collect(maps.Keys(overloads(t)))
	var ours []string
	for _, function := range jmespath.Functions() {
		ours = append(ours, function.Name)
	}
	assert.ElementsMatch(t, ours, compared)

	// The command lists only Kyverno's own functions.
	theirs := strings.Fields(`abs avg ceil contains ends_with floor join keys length map max max_by merge min min_by not_null
		reverse sort sort_by starts_with to_array to_number to_string type values`)
	listing, _ := kyverno.Run(t, t.TempDir(), nil, "jp", "function")
	for _, found := range listedName.FindAllSubmatch(listing, -1) {
		theirs = append(theirs, string(found[1]))
	}
	require.ElementsMatch(t, theirs, compared)
}
