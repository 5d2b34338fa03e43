package offline

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/sourcegraph/conc/iter"

	"github.com/stile-policy/stile/engine"
)

// Config is everything but the resources that decides the results.
type Config struct {
	Policies []*Policy
	// Exceptions are PolicyExceptions. Those among Policies count too.
	Exceptions []*Policy
	Values     Values
	Cluster    Cluster
	// Overrides win over the global and the per-resource values.
	Overrides Variables
	User      User
	// AuditWarn makes a failure that would not deny the request a warning.
	AuditWarn bool
	// GenerateWarns makes a generate rule's error a warning. It never stops a
	// request, and files often lack what it needs, such as a source or a uid.
	GenerateWarns bool
	// KeepOrder runs Policies in their given order, not in a cluster's. Kyverno's
	// test suites record the mutations of earlier policies in their expectations.
	KeepOrder bool
	// Scan judges each resource as a stored object, as a background scan does.
	Scan bool
	// Explain fills [Outcome.Trace], and makes evaluation much slower.
	Explain bool
}

// Evaluator judges resources. It is safe for concurrent use.
type Evaluator struct {
	config         Config
	host           *host
	set            *engine.Set
	ordered        []*Policy
	policies       map[*engine.Policy]*Policy
	resourceValues map[scope]Variables
	ruleValues     map[scope]Variables
	// hasOwnValues holds the names of the resources that a policy has values for.
	hasOwnValues map[string]bool
	orderMatters bool
	readsImages  bool
	// singles has a set for each of ordered, for when they cannot share a request.
	singles func() []*engine.Set
}

// NewEvaluator returns an evaluator of policies that have distinct identities.
func NewEvaluator(config Config) *Evaluator {
	e := &Evaluator{
		config:       config,
		host:         newHost(config),
		ordered:      slices.DeleteFunc(slices.Clone(config.Policies), (*Policy).isAttached),
		policies:     map[*engine.Policy]*Policy{},
		hasOwnValues: map[string]bool{},
	}
	e.resourceValues, e.ruleValues = config.Values.index()
	for key := range e.resourceValues {
		e.hasOwnValues[key.name] = true
	}
	if !config.KeepOrder {
		slices.SortStableFunc(e.ordered, clusterOrder)
	}
	var compiled, exceptions []*engine.Policy
	for _, policy := range slices.Concat(config.Policies, config.Exceptions) {
		if policy.isAttached() {
			exceptions = append(exceptions, policy.compiled)
		}
	}
	for _, policy := range e.ordered {
		e.policies[policy.compiled] = policy
		compiled = append(compiled, policy.compiled)
	}
	e.set = engine.NewSet(slices.Concat(compiled, exceptions)...)
	e.orderMatters = !IsInClusterOrder(e.ordered)
	e.readsImages = slices.ContainsFunc(e.ordered, (*Policy).ReadsImages)
	e.singles = sync.OnceValue(func() []*engine.Set {
		sets := make([]*engine.Set, len(compiled))
		base := engine.NewSet(exceptions...)
		for i, policy := range compiled {
			sets[i] = base.With(policy)
		}
		return sets
	})
	return e
}

// Explaining returns an evaluator like e that fills [Outcome.Trace].
func (e *Evaluator) Explaining() *Evaluator {
	other := *e
	other.config.Explain = true
	return &other
}

// WithSources returns an evaluator like e, with other [Cluster.Sources]. The CRDs among e's stay.
func (e *Evaluator) WithSources(sources []*Resource) *Evaluator {
	other := *e
	definitions := slices.DeleteFunc(slices.Clone(e.config.Cluster.Sources), func(r *Resource) bool { return !r.ID.IsDefinition() })
	other.config.Cluster.Sources = slices.Concat(sources, definitions)
	other.host = newHost(other.config)
	return &other
}

// IsInClusterOrder reports whether a cluster would run the policies' mutations in this order.
func IsInClusterOrder(policies []*Policy) bool {
	return slices.IsSortedFunc(slices.DeleteFunc(slices.Clone(policies), func(p *Policy) bool { return !p.mutates() }), clusterOrder)
}

// clusterOrder is the order of an [engine.Set].
func clusterOrder(a, b *Policy) int {
	return cmp.Or(cmp.Compare(a.ID.Namespace, b.ID.Namespace), cmp.Compare(a.ID.Name, b.ID.Name))
}

// Evaluate mutates a resource and validates what comes out. If operation is "",
// the values choose it.
func (e *Evaluator) Evaluate(ctx context.Context, resource *Resource, operation engine.Operation) *Outcome {
	outcome := &Outcome{Resource: resource, Object: resource.JSON}
	run := evaluation{Evaluator: e, outcome: outcome, operation: operation}
	switch {
	case e.config.Scan:
		outcome.Err = run.step(ctx, e.set, (*engine.Set).Scan, nil, true)
	case e.orderMatters || e.hasOwnValues[resource.ID.Name]:
		outcome.Err = run.policyByPolicy(ctx)
	default:
		outcome.Err = run.step(ctx, e.set, (*engine.Set).Apply, nil, true)
	}
	return outcome
}

// EvaluateAll judges resources in parallel, and returns their outcomes in order.
func (e *Evaluator) EvaluateAll(ctx context.Context, resources []*Resource, operation engine.Operation) []*Outcome {
	return iter.Map(resources, func(resource **Resource) *Outcome { return e.Evaluate(ctx, *resource, operation) })
}
