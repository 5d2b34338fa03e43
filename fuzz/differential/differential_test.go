//go:build e2e

package differential

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/fuzz/differential/kyverno"
)

var seed = flag.Uint64("seed", 1, "the seed from which the resources are derived")

const (
	leastResults  = 20_000 // that are pass, fail or skip, and equal
	shownByPolicy = 5
)

// difference is one rule's result, or the patched object, on which the two sides disagree.
type difference struct {
	subject        *subject
	sample         *sample
	rule           string // "" for the patched object
	kyverno, stile *answer
	askAgain       func(*sample) *answer // asks Stile
}

func (d difference) results() (kyverno, stile ruleResult) {
	return d.kyverno.Rules[d.rule], d.stile.Rules[d.rule]
}

func (d difference) String() string {
	request := fmt.Sprintf("%s %s", d.sample.operation, encode(d.sample.object))
	if d.sample.old != nil {
		request += fmt.Sprintf("\nold:     %s", encode(d.sample.old))
	}
	if d.rule == "" {
		return fmt.Sprintf("the patched objects differ\nkyverno: %s\nstile:   %s\nrequest: %s", encode(d.kyverno.Patched), encode(d.stile.Patched), request)
	}
	kyverno, stile := d.results()
	return fmt.Sprintf("rule %s differs\nkyverno: %q %q %s%s\nstile:   %q %q %s\nrequest: %s",
		d.rule, kyverno.Status, kyverno.Message, kyverno.Detail, d.kyverno.Refusal, stile.Status, stile.Message, stile.Detail, request)
}

// tally counts across the policies, which run in parallel.
type tally struct {
	mutex  sync.Mutex
	counts map[string]int
}

func (c *tally) add(what string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.counts[what]++
}

func (c *tally) equalVerdicts() int {
	return c.counts["equal: pass"] + c.counts["equal: fail"] + c.counts["equal: skip"]
}

func (c *tally) print() {
	for _, what := range sortedKeys(c.counts) {
		fmt.Printf("%7d  %s\n", c.counts[what], what)
	}
}

func TestAgreesWithKyverno(t *testing.T) {
	if _, err := os.Stat(library); err != nil {
		t.Skip("NOT RUN, because the corpus is absent (there is no ../shared/corpus)")
	}
	subjects, leftOut := loadLibrary(t, false)
	total := &tally{counts: map[string]int{}}
	t.Run("library", func(t *testing.T) {
		for _, s := range subjects {
			t.Run(s.name, func(t *testing.T) {
				t.Parallel()
				compareBatch(t, s, derive(s, *seed, batchSize), total)
			})
		}
	})

	for why, count := range leftOut {
		total.counts["policies left out: "+why] = count
	}
	total.print()
	assert.GreaterOrEqual(t, total.equalVerdicts(), leastResults)
}

func compareBatch(t *testing.T, s *subject, batch []*sample, total *tally) {
	exceptions, found := engine.Load("exceptions.yaml", s.exceptions)
	require.NoError(t, found.Err())
	answers, set := askKyverno(t, s, batch), engine.NewSet(slices.Concat(s.policies, exceptions)...)
	explain, release := explain, kyverno.Release(t)
	if s.usesCEL() {
		explain = explainInCEL
	}
	total.add("policies")
	ask := func(sample *sample) *answer { return askStile(t, s, set, sample) }
	var unexplained []string
	for _, sample := range batch {
		total.add("resources")
		for _, d := range compare(difference{s, sample, "", answers[sample.name], ask(sample), ask}, total) {
			if name := explain(d, release); name != "" {
				total.add("deliberate: " + name)
			} else {
				total.add("UNEXPLAINED")
				unexplained = append(unexplained, d.String())
			}
		}
	}
	if s.isCELKind() && s.has(engine.RuleGenerate) {
		compareGenerated(t, s, batch, answers, ask, total)
	}
	if len(unexplained) > 0 {
		t.Errorf("%d differences with -seed %d:\n%s", len(unexplained), *seed, strings.Join(unexplained[:min(len(unexplained), shownByPolicy)], "\n\n"))
	}
}

// compare counts what the two answers in d agree on, and returns the rest.
func compare(d difference, total *tally) (differences []difference) {
	rules := maps.Clone(d.stile.Rules)
	maps.Copy(rules, d.kyverno.Rules)
	if len(rules) == 0 && d.kyverno.Refusal == "" {
		total.add("equal: no result for the resource")
	}
	for _, d.rule = range sortedKeys(rules) {
		if kyverno, stile := d.results(); kyverno.Status == stile.Status && kyverno.Detail == stile.Detail {
			total.add("equal: " + string(stile.Status))
		} else {
			differences = append(differences, d)
		}
	}
	// Where a result differs, the patched object says nothing new.
	if d.rule = ""; len(differences) > 0 || !d.subject.has(engine.RuleMutate) || d.kyverno.Refusal != "" || d.sample.operation == engine.Delete {
		return differences
	}
	if len(d.kyverno.Patched) == 0 && d.kyvernoErred() {
		return nil // After an error, on which the two agree, the command writes an empty object.
	}
	if d.subject.isCELKind() && d.kyverno.Patched == nil && reflect.DeepEqual(d.stile.Patched, d.sample.object) {
		return nil // The command writes nothing for a resource that a selector leaves out.
	}
	if !reflect.DeepEqual(d.kyverno.Patched, d.stile.Patched) {
		return []difference{d}
	}
	if !reflect.DeepEqual(d.stile.Patched, d.sample.object) {
		total.add("equal: patched object")
	}
	return nil
}
