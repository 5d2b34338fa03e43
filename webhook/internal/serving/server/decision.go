package server

import (
	"context"
	"time"

	"github.com/stile-policy/stile/engine"
)

// Phase is the half of admission that a review belongs to.
type Phase uint8

// The phases.
const (
	Mutating Phase = iota
	Validating
)

// Phases names each [Phase].
var Phases = [...]string{"mutate", "validate"}

// Outcome is what became of a review, or in shadow what would have.
type Outcome uint8

// The outcomes.
const (
	Allowed Outcome = iota
	Denied
	Mutated
	// Exempt is a review that the configuration keeps from the policies.
	Exempt
)

// Outcomes names each [Outcome].
var Outcomes = [...]string{"allowed", "denied", "mutated", "exempt"}

// Decision is a review that was decided. It points into memory that is reused
// as soon as the [Observer] returns.
type Decision struct {
	Phase   Phase
	Outcome Outcome
	// HasFailures is set if some rule failed or ended in an error, even in Audit.
	HasFailures bool
	Received    time.Time
	Took        time.Duration
	Review      []byte
	Request     *engine.Request
	Result      *engine.Result
	// Stopwatch has the times of the rules, if the review was chosen for that.
	Stopwatch *Stopwatch

	rules *[]engine.RuleResult
}

// Rules is [engine.Result.Rules], made once for all the observers. They may keep it, but not change it.
func (d Decision) Rules() []engine.RuleResult {
	if d.rules == nil {
		return d.Result.Rules()
	}
	if *d.rules == nil {
		*d.rules = d.Result.Rules()
	}
	return *d.rules
}

// Observer hears of each review before its reply is sent, so it must be quick.
type Observer interface {
	Decided(Decision)
	Refused(status int)
}

// Rulebook is what one review is judged by.
type Rulebook struct {
	// Policies is nil while they are not all loaded.
	Policies *engine.Set
	// OnRoute, if set, gives the set to use in its place, while a policy moves from one webhook to another.
	OnRoute func(options engine.Options, seenMoves string) *engine.Set
	// Exemptions, if set, are the reviews that the policies are not to see.
	Exemptions *engine.Exemptions
	Options    engine.Options
}

// judge evaluates the review, once, and fills x.result.
func (book *Rulebook) judge(ctx context.Context, route route, x *exchange, timeWeight int) Outcome {
	options := book.Options
	options.Exemptions = book.Exemptions
	options.OmitsAuditViolations = true // Reports and the decision log take a result's message.
	x.limit(&options)
	x.stopwatch.Attach(&options, &x.result, timeWeight)
	route.selectPolicies(&options)
	policies := book.Policies
	if book.OnRoute != nil {
		policies = book.OnRoute(options, route.seenMoves)
	}
	if route.phase == Validating {
		policies.Validate(ctx, &x.request, options, &x.result)
	} else {
		policies.Mutate(ctx, &x.request, options, &x.result)
	}
	switch {
	case x.result.Exempt():
		return Exempt
	case !x.result.Allowed():
		return Denied
	case route.phase == Mutating && x.result.HasPatch():
		return Mutated
	}
	return Allowed
}
