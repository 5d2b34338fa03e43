package engine

import (
	"context"
	"iter"
	"time"

	"github.com/stile-policy/stile/engine/internal/k8s/image"
	"github.com/stile-policy/stile/engine/internal/policy/index"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/match"
	"github.com/stile-policy/stile/engine/internal/run/eval"
)

// Set is an immutable, indexed set of policies, safe for concurrent use. The
// zero Set is empty.
//
// Cluster policies run before namespaced ones, and each group in name order.
type Set struct {
	index index.Set
}

// NewSet returns a set of policies. Of policies with one ID, the last wins.
func NewSet(policies ...*Policy) *Set {
	programs := make([]*program.Policy, len(policies))
	for i, policy := range policies {
		programs[i] = policy.program
	}
	return &Set{index.New(programs)}
}

// With returns a set that has policy, in place of any with the same ID. The
// two sets share all the rest.
func (s *Set) With(policy *Policy) *Set { return &Set{s.index.With(policy.program)} }

// Without returns a set that lacks the policy with that ID.
func (s *Set) Without(id PolicyID) *Set { return &Set{s.index.Without(program.ID(id))} }

// Len returns the number of policies.
func (s *Set) Len() int { return s.index.Len() }

// All yields the policies in no particular order.
func (s *Set) All() iter.Seq[*Policy] {
	return func(yield func(*Policy) bool) {
		for policy := range s.index.All() {
			if !yield(handleOf(policy)) {
				return
			}
		}
	}
}

// Mutate runs the mutate rules that match the request, and fills result.
//
// Evaluation itself never fails: a rule that cannot be judged, because of ctx
// or for any other reason, has [StatusError] and follows its failure policy.
func (s *Set) Mutate(ctx context.Context, request *Request, options Options, result *Result) {
	s.evaluate(ctx, request, options, result, program.Mutate, eval.Admitting)
}

// Validate runs the validate rules that match the request, and fills result.
func (s *Set) Validate(ctx context.Context, request *Request, options Options, result *Result) {
	s.evaluate(ctx, request, options, result, program.Validate, eval.Admitting)
}

// Apply does what a cluster would: it mutates the object, then validates what
// comes out. It also computes, without doing it, what would follow in the
// background: generated objects, mutated targets, and deletion by cleanup.
func (s *Set) Apply(ctx context.Context, request *Request, options Options, result *Result) {
	s.evaluate(ctx, request, options, result, program.AdmissionPhases|program.WritingPhases, eval.Admitting)
}

func (s *Set) evaluate(ctx context.Context, request *Request, options Options, result *Result, phases program.Phase, purpose eval.Purpose) {
	result.host = hostAdapter{options.Host, options.Variables, options.Timed}
	result.evaluator.Run(ctx, &s.index, &request.request, eval.Options{
		Phases:        phases,
		Exemptions:    (*match.Exemptions)(options.Exemptions),
		Purpose:       purpose,
		FailurePolicy: failurePolicies[options.FailurePolicy],
		IgnoresErrors: options.IgnoresErrors,
		Host:          &result.host,
		Group:         options.Group,
		Only:          program.ID(options.Only),
		Route:         eval.Route(options.Route),
		Images:        image.Config{DefaultRegistry: options.DefaultRegistry, KeepRegistryEmpty: options.KeepRegistryEmpty},
		Explain:       options.Explain,
		HasPresets:    options.Variables != nil,
		IsTimed:       options.Timed != nil,
		Limiter:       options.Limiter,
		IsTerse:       options.OmitsAuditViolations && !options.Explain,
		IsOwnWrite:    options.IsOwnWrite,
	})
}

// Options are the circumstances of one evaluation. The zero Options run every
// policy without a host.
type Options struct {
	// Host answers look-ups. Without one, a rule that needs a look-up gives an error.
	Host Host
	// Exemptions, if set, are asked first. A request that they cover is allowed, and no policy sees it.
	Exemptions *Exemptions
	// FailurePolicy limits the evaluation to the policies that have it.
	FailurePolicy FailurePolicy
	// IgnoresErrors keeps an error from denying, whatever the policy's failure policy is.
	IgnoresErrors bool
	// Group, unless it is empty, limits the evaluation to the policies of that API group.
	Group string
	// Only, unless it is zero, limits the evaluation to one policy.
	Only PolicyID
	// Route divides the policies further among a cluster's webhooks.
	Route Route
	// DefaultRegistry is the registry of an image that names none; docker.io if empty.
	DefaultRegistry string
	// KeepRegistryEmpty leaves the default registry out of the variable "images".
	KeepRegistryEmpty bool
	// OmitsAuditViolations saves the work of [RuleResult.Violations] for a pattern or deny rule that audits everywhere.
	// A reply shows none of those. Statuses and messages are the same.
	OmitsAuditViolations bool
	// Explain records [Result.Trace]. It makes evaluation much slower.
	Explain bool
	// Variables presets variables for a rule, as a values file does. It returns
	// an object, or the zero Data for none. Its member "request" is merged into
	// the request variable; the others become variables of their own, and stand
	// in for context entries of the same name that need a look-up. rule is the
	// name as written, without a controller rule's prefix.
	Variables func(policy *Policy, rule string) Data
	// Timed hears how long each rule took, by its name as written, even if it turned out not to match.
	Timed func(policy *Policy, rule string, took time.Duration)
	// Limiter, if set, shares memory and processors among evaluations.
	Limiter Limiter
	// IsOwnWrite, if set, tells the requests of background work, which a MutatingPolicy leaves alone
	// unless its skipBackgroundRequests is false. The strings last only until it returns.
	IsOwnWrite func(ctx context.Context, fieldManager, username string) bool
}

// Limiter lets a host bound what many evaluations take together. Ordinary ones
// never call it. Its methods may wait, and an error from one stops the rule.
type Limiter interface {
	// Reserve asks for more bytes, whenever the evaluation outgrows its first 64 KiB and all that it was granted.
	Reserve(ctx context.Context, bytes int) error
	// Yield is called every few milliseconds of a long evaluation.
	Yield(ctx context.Context) error
}

// FailurePolicy is what an error in a policy's Enforce or mutate rule does to
// the request.
type FailurePolicy uint8

// The failure policies.
const (
	AnyFailurePolicy FailurePolicy = iota
	FailurePolicyFail
	FailurePolicyIgnore
)

var failurePolicies = [...]program.FailurePolicy{0, program.FailClosed, program.FailOpen}
