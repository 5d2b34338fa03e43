package tally

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/serving/server"
)

func load(t *testing.T, name string, rules ...string) *engine.Policy {
	text := "apiVersion: kyverno.io/v1\nkind: ClusterPolicy\nmetadata: {name: " + name + "}\nspec:\n  rules:\n"
	for _, rule := range rules {
		text += "  - " + rule + "\n"
	}
	policies, diagnostics := engine.Load("policy.yaml", []byte(text))
	require.NoError(t, diagnostics.Err())
	return policies[0]
}

// wants is a rule that asks an object for the label of its own name.
func wants(kind, label, action string) string {
	return fmt.Sprintf(`{name: %s, match: {any: [{resources: {kinds: ["%s"]}}]}, validate: {failureAction: %s, pattern: {metadata: {labels: {%[1]s: "?*"}}}}}`, label, kind, action)
}

const looksUp = `{name: slow, match: {any: [{resources: {kinds: [Pod]}}]}, context: [{name: c, configMap: {name: a, namespace: b}}],
    validate: {failureAction: Audit, deny: {conditions: {any: [{key: "{{ c.data.a }}", operator: Equals, value: b}]}}}}`

func object(t *testing.T, apiVersion, kind, rest string) *engine.Request {
	request, err := engine.NewRequest(engine.Attributes{Object: fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,%s}`, apiVersion, kind, rest)})
	require.NoError(t, err)
	return request
}

func pod(t *testing.T, labels string) *engine.Request {
	return object(t, "v1", "Pod", `"metadata":{"name":"p","labels":{`+labels+`}}`)
}

func decide(t *testing.T, set *engine.Set, request *engine.Request, options engine.Options, weight int) server.Decision {
	d := server.Decision{Phase: server.Validating, Request: request, Result: new(engine.Result), Stopwatch: new(server.Stopwatch)}
	d.Stopwatch.Attach(&options, d.Result, weight)
	set.Validate(t.Context(), request, options, d.Result)
	return d
}

func review(t *testing.T, tally *Tally, set *engine.Set, request *engine.Request) {
	tally.Decided(decide(t, set, request, engine.Options{}, 1))
}

// totals has the matches, failures, errors and would-be denials of each policy.
func totals(tally *Tally, set *engine.Set) map[string][4]uint64 {
	all := map[string][4]uint64{}
	for _, p := range tally.Snapshot(set).Policies {
		all[p.ID.Name] = [...]uint64{p.Matches, p.Failures, p.Errors, p.WouldDeny}
	}
	return all
}

func TestTotalsCountReviews(t *testing.T) {
	for shadow, wouldDeny := range map[bool]uint64{false: 0, true: 1} {
		set := engine.NewSet(
			load(t, "audits", wants("Pod", "a", "Audit"), wants("Pod", "b", "Audit")), load(t, "enforces", wants("Pod", "a", "Enforce")),
			load(t, "errs", looksUp), load(t, "dead", wants("Service", "a", "Audit")),
		)
		tally := New()
		tally.Observe(&server.Config{Shadow: shadow})
		review(t, tally, set, pod(t, ""))
		review(t, tally, set, pod(t, `"a":"1","b":"1"`))
		assert.Equal(t, map[string][4]uint64{"audits": {2, 1, 0, 1}, "enforces": {2, 1, 0, wouldDeny}, "errs": {2, 0, 2, 2}, "dead": {}}, totals(tally, set))
		for _, p := range tally.Snapshot(set).Policies {
			assert.Equal(t, p.ID.Name == "dead", p.LastMatch.IsZero(), p.ID.Name)
		}
		assert.Empty(t, tally.Snapshot(nil).Policies)
	}
}

func TestEachRuleHasItsOwnCount(t *testing.T) {
	set, tally := engine.NewSet(load(t, "p", wants("Pod", "a", "Audit"), wants("Pod", "b", "Enforce"))), New()
	review(t, tally, set, pod(t, `"a":"1"`))
	review(t, tally, set, object(t, "apps/v1", "Deployment", `"metadata":{"name":"d"},"spec":{"template":{"metadata":{"labels":{"b":"1"}}}}`))
	var got []string
	for _, c := range tally.Details().Counts {
		got = append(got, fmt.Sprintln(c.ObjectKind, c.Name, c.Status, c.Enforced, c.Count))
	}
	assert.ElementsMatch(t, []string{"Pod a pass false 1\n", "Pod b fail true 1\n", "Deployment autogen-a fail false 1\n", "Deployment autogen-b pass true 1\n"}, got)
}

func TestCountsFollowEditsAndGoWithThePolicy(t *testing.T) {
	tally := New()
	version := func(label string) *engine.Set {
		set := engine.NewSet(load(t, "p", wants("Pod", label, "Audit")))
		tally.Follow(set)
		return set
	}
	review(t, tally, version("a"), pod(t, `"a":"1"`))
	second := version("b")
	review(t, tally, second, pod(t, `"a":"1"`))
	assert.Equal(t, [4]uint64{2, 1, 0, 1}, totals(tally, second)["p"])

	unused := version("c")
	tally.Follow(new(engine.Set))
	// These were in flight.
	review(t, tally, second, pod(t, `"b":"1"`))
	review(t, tally, unused, pod(t, ""))
	assert.Empty(t, tally.accounts)
	assert.Empty(t, tally.names)
	assert.Equal(t, clusterRoom.counters, tally.cluster.counters)
	assert.Equal(t, clusterRoom.histograms, tally.cluster.histograms)
	assert.Zero(t, totals(tally, version("a"))["p"])
}

type slowHost struct{}

func (slowHost) Lookup(context.Context, engine.Query) (engine.Data, error) {
	time.Sleep(time.Second)
	return engine.ParseData([]byte(`{"data":{"a":"c"}}`))
}

func TestWaitingIsDurationButNotCPU(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set, tally := engine.NewSet(load(t, "p", looksUp)), New()
		// This stands for work: the engine calls it within the rule, and it is no wait.
		works := func(*engine.Policy, string) engine.Data {
			time.Sleep(time.Millisecond)
			return engine.Data{}
		}
		d := decide(t, set, pod(t, ""), engine.Options{Host: slowHost{}, Variables: works}, 3)
		tally.Decided(d)
		assert.Equal(t, 3*time.Millisecond, tally.Snapshot(set).Policies[0].CPU)
		times := tally.Details().RuleTimes[engine.RuleValidate]
		assert.EqualValues(t, 3, times.Count)
		assert.InDelta(t, 3.003, times.Seconds, 1e-6)
	})
}

func TestAScanAddsNothingToTotals(t *testing.T) {
	set, tally := engine.NewSet(load(t, "p", wants("Pod", "a", "Audit"))), New()
	d := decide(t, set, pod(t, ""), engine.Options{}, 1)
	tally.Evaluated(d.Request, d.Result, d.Stopwatch)
	assert.Zero(t, totals(tally, set)["p"])
	assert.True(t, tally.Details().Counts[0].IsOfScan())
}

func TestKindsAreBounded(t *testing.T) {
	const sent = 3 * maxKinds
	set, tally := engine.NewSet(load(t, "p", wants("*", "a", "Audit"))), New()
	for i := range sent {
		review(t, tally, set, object(t, "example.com/v1", "Kind"+strconv.Itoa(i), `"metadata":{"name":"a"}`))
	}
	details := tally.Details()
	assert.Len(t, details.Counts, maxCells+1)
	assert.Len(t, details.Requests, maxRequestSeries+1)
	var sum uint64
	for _, c := range details.Counts {
		sum += c.Count
	}
	assert.EqualValues(t, sent, sum)
}

func TestSamplesAreFewButStandForAll(t *testing.T) {
	const reviews = 1_000_000
	var s sampler
	now, timed, weights := time.Now(), 0, 0
	for i := range reviews {
		weight := s.draw()
		if i < 2*recentPerWeight {
			require.Equal(t, 1, weight)
		}
		timed, weights = timed+min(weight, 1), weights+weight
		s.note(now)
	}
	assert.Less(t, timed, reviews/100)
	assert.InEpsilon(t, reviews, weights, 0.1) // That is nine standard deviations.
	s.note(now.Add(time.Hour))
	assert.Equal(t, 1, s.draw())
}

func TestCountingAllocatesNothing(t *testing.T) {
	set, tally := engine.NewSet(load(t, "p", wants("Pod", "a", "Audit")), load(t, "q", wants("Pod", "b", "Audit"))), New()
	d := decide(t, set, pod(t, `"a":"1"`), engine.Options{}, 1)
	assert.Zero(t, testing.AllocsPerRun(10, func() { tally.Decided(d) }))
}
