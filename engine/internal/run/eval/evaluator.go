// Package eval runs compiled policies on a request.
package eval

import (
	"context"
	"slices"
	"time"

	"github.com/stile-policy/stile/engine/internal/data/trace"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/k8s/image"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
	"github.com/stile-policy/stile/engine/internal/policy/index"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/condition"
	"github.com/stile-policy/stile/engine/internal/rule/match"
	"github.com/stile-policy/stile/engine/internal/rule/pattern"
	"github.com/stile-policy/stile/engine/internal/rule/podsecurity"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

// Options are the circumstances of one evaluation.
type Options struct {
	Phases        program.Phase
	Exemptions    *match.Exemptions
	FailurePolicy program.FailurePolicy // 0 for any
	IgnoresErrors bool
	Host          Host
	Group         string
	Only          program.ID
	Route         Route
	Images        image.Config
	HasPresets    bool
	IsTimed       bool
	IsTerse       bool // see [Evaluator.wantsViolations]
	Explain       bool
	Purpose       Purpose
	Limiter       budget.Limiter
	IsOwnWrite    func(ctx context.Context, fieldManager, username string) bool
}

// Purpose is why a request is evaluated.
type Purpose uint8

// The purposes. All but Admitting are for an object that is already stored.
const (
	Admitting Purpose = iota
	Scanning
	Planning
	Matching
)

// Evaluator owns all the memory of an evaluation, and reuses it for the next.
type Evaluator struct {
	Verdict verdict.Verdict

	arena      value.Arena
	env        template.Env
	checker    pattern.Checker
	podChecker podsecurity.Checker
	candidates index.Cursor
	attached   index.Cursor
	exceptions []*program.Policy
	conditions []condition.Outcome
	bindings   []binding
	// scriptMemory is nil until a script has run.
	scriptMemory Memory
	prefetched   byte // is kept so that the reads are made
	otherVersion otherVersion

	state
}

// state is the part of an Evaluator that starts afresh with each request.
type state struct {
	ctx        context.Context
	set        *index.Set
	request    *admission.Request
	options    Options
	controller program.Controllers // the request's kind, if it is a controller
	lookedUp   lookedUp
	rulesRun   int

	matched matchedBlocks

	// subject and oldObject are what rules see. They differ from the request
	// after a mutation, and while a rule is tried on the old object.
	subject             match.Subject
	oldObject           value.Value
	variables           requestVariables
	images              cachedImages
	growth, detailBytes int // what the results will take as JSON
	searched            int // values visited to find the paths of violations
	located             locatedElements

	pinning     *pinning // set while images get their digests
	imageMemory any
	amendments  []amendment

	// Of the policy that is running.
	webhookConditions webhookConditions
	applied           appliedRules

	// The rule that is running.
	policy         *program.Policy
	rule           *program.Rule
	phase          program.Phase
	view           program.View
	presets        value.Value
	defined        value.Value // see Session.Define
	target         value.Value // the existing object that is being mutated or cleaned up
	detail         verdict.Detail
	firstViolation int
	mayQuoteSecret bool
}

// Reset lets go of the request, the policies and any large memory.
func (e *Evaluator) Reset() {
	e.Verdict.Reset()
	e.arena.Reset()
	e.candidates.Reset()
	e.attached.Reset()
	e.conditions, e.bindings = recycled(e.conditions), recycled(e.bindings)
	e.checker.Reset()
	e.checker.Arena, e.checker.Meter, e.checker.Mismatches = &e.arena, &e.env.Meter, recycled(e.checker.Mismatches)
	e.podChecker.Reset()
	if e.scriptMemory != nil {
		e.scriptMemory.Reset()
	}
	e.podChecker.Arena, e.podChecker.Meter = &e.arena, &e.env.Meter
	if e.env.Arena != &e.arena {
		e.env.Arena, e.env.Scope, e.env.TextScope, e.env.LookupHost = &e.arena, bareScope{e}, textScope{e}, e.addressesOf
	}
	e.env.Meter.Start(context.Background(), &e.arena)
	e.env.Meter.Loan = budget.Loan{}
	e.env.Forget()
	e.exceptions, e.env.Trace, e.state = recycled(e.exceptions), nil, state{}
}

func recycled[T any](list []T) []T {
	const keep = 8 << 10
	if cap(list) > keep {
		return nil
	}
	clear(list[:cap(list)])
	return list[:0]
}

// Run evaluates the set's policies on a request, and leaves the Verdict.
func (e *Evaluator) Run(ctx context.Context, set *index.Set, request *admission.Request, options Options) {
	e.Reset()
	e.set, e.env.Images, e.env.Meter.Loan.From = set, options.Images, options.Limiter
	e.ctx, e.request, e.options, e.oldObject = ctx, request, options, request.OldObject
	if request.ParentIsPlural && request.Parent.MayBeCustom() {
		request = e.withParentKind(request)
		e.request = request
	}
	e.subject = match.Subject{
		Request: request, Object: request.Subject(), Operation: request.Operation, UserInfo: request.UserInfo,
		Lookups: e, Meter: &e.env.Meter,
	}
	if request.Subresource == "" {
		e.controller = program.ControllerOf(request.Kind)
	}
	v := &e.Verdict
	v.UID, v.Kind, v.Namespace, v.Name = request.UID, request.Kind.Kind, request.ObjectNamespace(), request.NameOf(e.subject.Object)
	v.Original = e.subject.Object
	v.Decided = request.Operation != 0

	if options.Exemptions != nil {
		e.env.Meter.Start(ctx, &e.arena)
		v.Exempt = options.Exemptions.Cover(&e.subject)
	}
	if v.Exempt {
		options.Phases = 0
	}
	if options.Explain {
		e.env.Trace = &trace.Recorder{HideValues: e.hidesValues()}
	}
	// Only a new object can be patched: a patch on a DELETE is an error to the API server.
	if request.Operation == admission.Delete || request.Object.IsNil() {
		options.Phases &^= program.Mutate
	}
	for phase := range options.Phases.Each() {
		e.phase = phase
		e.runPolicies()
		if phase == program.Mutate && set.PinsImages() {
			e.pinImages()
		}
		if e.amendments != nil {
			e.amendResults()
		}
	}
	v.Object, v.Trace = e.subject.Object, e.env.Trace.Steps()
}

// runPolicies runs one phase.
func (e *Evaluator) runPolicies() {
	for policy := e.firstCandidate(); policy != nil; policy = e.nextCandidate() {
		switch e.phase {
		case program.Mutate:
			e.prefetched += policy.Prefetch.Mutate.Touch()
		case program.Validate:
			e.prefetched += policy.Prefetch.Validate.Touch()
		}
		if !policy.Bounds.Phases.Has(e.phase) {
			continue
		}
		if e.pinning != nil && !policy.PinsImages() {
			continue
		}
		e.policy, e.webhookConditions.isKnown, e.applied = policy, false, appliedRules{}
		e.env.Trace.Begin(trace.Policy, policy.ID.Name)
		reason := e.whyLeftOut()
		if reason == "" {
			e.runRules(program.Direct)
			if policy.Controllers&e.controller != 0 {
				e.runRules(e.controller.View())
			} else if policy.Custom != nil && e.request.Subresource == "" {
				e.runRules(program.InTemplate)
			}
		}
		e.env.Trace.End("", reason)
	}
}

// whyLeftOut gives the reason why none of the policy's rules runs, or "".
func (e *Evaluator) whyLeftOut() string {
	switch policy := e.policy; {
	case policy.ID.Namespace != "" && policy.ID.Namespace != e.Verdict.Namespace:
		return "the object is not in the policy's namespace"
	case e.options.FailurePolicy != 0 && e.options.FailurePolicy != policy.FailurePolicy:
		return "the policy has the other failure policy"
	case e.options.Group != "" && e.options.Group != policy.ID.Group, !e.isOnRoute():
		return "the policy is served by another webhook"
	case e.request.IsPayload && policy.ID.Group == "kyverno.io":
		return "the policy is for Kubernetes objects"
	case !policy.Admission && e.request.FromAPIServer:
		return "the policy does not run at admission"
	}
	return ""
}

// runRules runs the policy's rules under one view.
func (e *Evaluator) runRules(view program.View) {
	e.view, e.subject.AsPod = view, view != program.Direct
	mayBeLeftOut := e.options.Route.Converted || e.policy.Broken != "" || e.policy.ApplyOne || e.policy.MatchConditions != nil
	for i := range e.policy.Rules {
		e.rule = &e.policy.Rules[i]
		phases := e.rule.Phases
		if e.options.Purpose == Scanning {
			phases = e.policy.ScannedPhases(e.rule)
		}
		if !phases.Has(e.phase) || (e.subject.AsPod && !e.isForThisController()) {
			continue
		}
		if e.phase == program.Mutate && e.rule.VerifiesImages != e.isPinning() {
			continue
		}
		if mayBeLeftOut && !e.shouldRun() {
			continue
		}
		first := len(e.Verdict.Rules)
		if e.options.IsTimed {
			e.timeRule()
		} else {
			e.runRule()
		}
		// A rule with targets has a result for each.
		if e.policy.ApplyOne && e.options.Purpose != Matching && slices.ContainsFunc(e.Verdict.Rules[first:], hasApplied) {
			e.applied.add(e.rule)
		}
	}
}

// appliedRules is for applyRules: One. As in Kyverno, image rules are chosen among themselves, so no other rule keeps one from running.
type appliedRules struct{ forImages, other bool }

func (a *appliedRules) add(rule *program.Rule) {
	if rule.VerifiesImages {
		a.forImages = true
	} else {
		a.other = true
	}
}

func (a *appliedRules) covers(rule *program.Rule) bool {
	return (rule.VerifiesImages && a.forImages) || (!rule.VerifiesImages && a.other)
}

func hasApplied(result verdict.Rule) bool {
	return result.Status == verdict.Pass || result.Status == verdict.Fail
}

// isForThisController reports whether the rule runs on the Pod template of the request's kind.
func (e *Evaluator) isForThisController() bool {
	if e.policy.Controllers&e.controller != 0 {
		return e.rule.ForControllers
	}
	custom := e.policy.CustomControllersOf(e.rule)
	for i := range custom {
		if custom[i].Names(&e.request.Kind) {
			return true
		}
	}
	return false
}

func (e *Evaluator) timeRule() {
	started := time.Now()
	e.runRule()
	e.options.Host.Timed(e.policy, e.rule.Name, time.Since(started))
}
