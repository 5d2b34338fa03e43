package registration

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cluster/registration/narrow"
)

var seeds = flag.Int("seeds", 150, "how many clusters of generated policies to try")

// Lookup implements [engine.Host].
func (n namespaces) Lookup(_ context.Context, query engine.Query) (engine.Data, error) {
	namespace, _ := n.Get(query.Namespace)
	var answer any
	switch query.Type {
	case engine.QueryNamespaceLabels:
		answer = namespace.Labels
	case engine.QueryRoles:
		answer = map[string][]string{"clusterRoles": {"admin"}}
	default:
		return engine.Data{}, fmt.Errorf("no answer to %v", query)
	}
	text, _ := json.Marshal(answer)
	return engine.ParseData(text)
}

// trial is a cluster of generated policies.
type trial struct {
	*testing.T
	texts      []string
	policies   []*engine.Policy
	namespaces namespaces
}

func newTrial(t *testing.T, g generator) *trial {
	c := &trial{T: t, namespaces: namespaces{}}
	for _, name := range someNamespaces {
		c.namespaces[name] = g.labels()
	}
	for count := []int{1, 1, 2, 3, 6, 20}[g.IntN(6)]; len(c.policies) < count; {
		text := g.policy(fmt.Sprint("p", len(c.policies)))
		if policies, diagnostics := engine.Load("policy.json", []byte(text)); diagnostics.Err() == nil {
			c.texts, c.policies = append(c.texts, text), append(c.policies, policies[0])
		}
	}
	return c
}

func (c *trial) registered(policies []*engine.Policy, detail narrow.Detail, scope Scope) []registered {
	p := planOf(policies...)
	p.scope = scope
	var webhooks []webhook
	for _, d := range slices.Concat(p.drafts(engine.RuleMutate, nil), p.drafts(engine.RuleValidate, nil)) {
		webhooks = append(webhooks, p.webhooksOf(d, detail)...)
	}
	slices.SortFunc(webhooks, func(a, b webhook) int { return strings.Compare(a.Name, b.Name) })
	return register(c.T, webhooks)
}

// results gives each rule's say on a request, each policy judging alone.
func (c *trial) results(r request) (results []engine.RuleResult) {
	var request engine.Request
	require.NoError(c, request.ParseReview(r.review()))
	for _, policy := range c.policies {
		set := engine.NewSet(policy)
		for _, evaluate := range []func(context.Context, *engine.Request, engine.Options, *engine.Result){set.Mutate, set.Validate, set.Match} {
			var result engine.Result
			evaluate(c.Context(), &request, engine.Options{Host: c.namespaces}, &result)
			results = append(results, result.Rules()...)
		}
	}
	return slices.DeleteFunc(results, func(result engine.RuleResult) bool {
		return result.Status == engine.StatusSkip && strings.Contains(result.Message, "match conditions")
	})
}

// routeOf gives the start of the paths of the webhooks that run a rule.
func routeOf(result engine.RuleResult) string {
	ruleType := engine.RuleValidate
	if result.Type == engine.RuleMutate {
		ruleType = engine.RuleMutate
	}
	p := planOf(result.Policy)
	return p.routeOf(p.slotOf(ruleType, p.placements[0].Requirement), "", false)
}

func (c *trial) checkNothingIsLost(r request, results []engine.RuleResult, calls []registered, explain func() string) {
	for _, result := range results {
		serving := slices.DeleteFunc(slices.Clone(calls), func(call registered) bool {
			return strings.TrimSuffix(call.route, "/work/elsewhere") != routeOf(result)
		})
		what := fmt.Sprint(result.Policy.ID(), " ", result.Rule, " ", r.operation)
		if len(serving) == 0 {
			c.Fatalf("%s is not sent\n%s", what, explain())
		}
		mustBlock := result.Policy.Webhook().FailurePolicy == engine.FailurePolicyFail && (result.Denies || result.Type != engine.RuleValidate)
		if mustBlock && !slices.ContainsFunc(serving, registered.blocks) {
			c.Fatalf("%s would be let through in an outage\n%s", what, explain())
		}
		once := slices.DeleteFunc(serving, func(call registered) bool { return strings.HasSuffix(call.route, "/work/elsewhere") })
		if result.Type != engine.RuleValidate && len(once) != 1 {
			c.Fatalf("%s runs %d times\n%s", what, len(once), explain())
		}
	}
}

// costOf is all of the calls that a client can notice.
func costOf(calls []registered) (cost []string) {
	for _, call := range calls {
		cost = append(cost, fmt.Sprint(call.route, " ", *call.FailurePolicy, " ", *call.TimeoutSeconds))
	}
	slices.Sort(cost)
	return cost
}

// TestNarrowingLosesNoRequest holds the webhooks, at each level of detail, against the engine.
func TestNarrowingLosesNoRequest(t *testing.T) {
	matched, spared := 0, 0
	for seed := range *seeds {
		g := generator{rand.New(rand.NewPCG(uint64(seed), 0))}
		c := newTrial(t, g)
		level := max(0, g.IntN(len(narrow.Details)+3)-3) // Most clusters have the first.
		detail := narrow.Details[level]
		var scope Scope
		if g.oneIn(6) {
			scope.ObjectSelector.MatchLabels = map[string]string{"app": "prod"}
		}
		webhooks := c.registered(c.policies, detail, scope)
		isTenants := func(p *engine.Policy) bool { return p.ID().Namespace != "" }
		withoutTenants := c.registered(slices.DeleteFunc(slices.Clone(c.policies), isTenants), detail, scope)
		for range 60 {
			r := g.request()
			calls := called(t, webhooks, c.namespaces, r)
			explain := func() string {
				shown, _ := json.Marshal(webhooks)
				return fmt.Sprintf("seed %d, level %d, calls %s\n%s\n%v\n%s\n%s", seed, level, namesOf(calls), r.review(), c.namespaces, strings.Join(c.texts, "\n"), shown)
			}
			results := c.results(r)
			if scope.ObjectSelector.IsEmpty() || hasLabel(r.object, "app", "prod") || hasLabel(r.oldObject, "app", "prod") {
				c.checkNothingIsLost(r, results, calls, explain)
			}
			// The first three levels differ only in the tenants' webhooks.
			hasPolicy := slices.ContainsFunc(c.policies, func(p *engine.Policy) bool { return p.ID().Namespace == r.namespace })
			isOutside := !hasPolicy || r.namespace == "" || r.resource.Resource == "namespaces"
			if level <= 2 && isOutside && !slices.Equal(costOf(called(t, withoutTenants, c.namespaces, r)), costOf(calls)) {
				t.Fatalf("a tenant's policy is felt outside its namespace\n%s", explain())
			}
			matched += len(results)
			if calls == nil {
				spared++
			}
		}
	}
	require.Greater(t, matched, *seeds*10, "the requests must meet the policies")
	require.Greater(t, spared, *seeds*10, "and some must be kept from Stile")
}

func hasLabel(object fields, key, value string) bool {
	metadata, _ := object["metadata"].(fields)
	labels, _ := metadata["labels"].(map[string]string)
	return labels[key] == value
}
