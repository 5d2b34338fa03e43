package offline

import (
	"context"
	"slices"
	"time"

	"github.com/stile-policy/stile/engine"
)

// Phase is the method of [engine.Set] that a request goes to.
type Phase string

const (
	phaseMutate   Phase = "mutate"
	phaseValidate Phase = "validate"
	phaseApply    Phase = "apply"
	phaseScan     Phase = "scan"
)

func (p Phase) run(ctx context.Context, set *engine.Set, request *engine.Request, options engine.Options, result *engine.Result) {
	switch p {
	case phaseMutate:
		set.Mutate(ctx, request, options, result)
	case phaseValidate:
		set.Validate(ctx, request, options, result)
	case phaseScan:
		set.Scan(ctx, request, options, result)
	case phaseApply:
		set.Apply(ctx, request, options, result)
	}
}

// EngineCall is all that went into one call of the engine, and what came out:
// enough to repeat it on another build.
type EngineCall struct {
	Phase Phase
	// Policies include the exceptions.
	Policies   []*Policy
	Attributes engine.Attributes
	// Presets is nil if the call had no [engine.Options.Variables].
	Presets    map[RuleID]engine.Data
	Lookups    []AnsweredLookup
	Start, End time.Time
	Result     *engine.Result
}

// RuleID names a rule as it is written.
type RuleID struct {
	Policy engine.PolicyID
	Rule   string
}

// AnsweredLookup is a question to the host, and its answer.
type AnsweredLookup struct {
	Query  engine.Query
	Answer engine.Data
	Err    error
}

type witnessKey struct{}

// WithWitness returns a context under which an [Evaluator] reports each call of
// the engine. witness may be called from any goroutine, and may keep the call.
func WithWitness(ctx context.Context, witness func(*EngineCall)) context.Context {
	return context.WithValue(ctx, witnessKey{}, witness)
}

// callEngine runs a phase, in sight of ctx's witness if it has one.
func (e *Evaluator) callEngine(ctx context.Context, phase Phase, set *engine.Set, attributes engine.Attributes, request *engine.Request, options engine.Options, result *engine.Result) {
	witness, ok := ctx.Value(witnessKey{}).(func(*EngineCall))
	if !ok {
		phase.run(ctx, set, request, options, result)
		return
	}
	call := &EngineCall{Phase: phase, Attributes: attributes, Start: time.Now()}
	members := slices.Collect(set.All())
	for _, policy := range slices.Concat(e.config.Policies, e.config.Exceptions) {
		if policy.isAttached() || slices.Contains(members, policy.compiled) {
			call.Policies = append(call.Policies, policy)
		}
	}
	options.Host = witnessedHost{options.Host, call}
	if variables := options.Variables; variables != nil {
		call.Presets = map[RuleID]engine.Data{}
		options.Variables = func(policy *engine.Policy, rule string) engine.Data {
			data := variables(policy, rule)
			call.Presets[RuleID{policy.ID(), rule}] = data
			return data
		}
	}
	phase.run(ctx, set, request, options, result)
	call.End, call.Result = time.Now(), result.Clone()
	witness(call)
}

type witnessedHost struct {
	host engine.Host
	call *EngineCall
}

// Lookup implements [engine.Host].
func (h witnessedHost) Lookup(ctx context.Context, query engine.Query) (engine.Data, error) {
	data, err := h.host.Lookup(ctx, query)
	h.call.Lookups = append(h.call.Lookups, AnsweredLookup{query, data, err})
	return data, err
}
