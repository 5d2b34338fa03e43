package eval

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/stile-policy/stile/engine/internal/data/trace"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/jmespath"
	"github.com/stile-policy/stile/engine/internal/expr/wildcard"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/match"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

// Outcome is how a rule, or a part of one, ended. The zero Outcome is no result.
// With no more than four fields, Go passes it up through the stages in registers.
type Outcome struct {
	Message     string
	alternative int32 // which pattern of an anyPattern passed, or see [Pinned]
	Status      verdict.Status
	Enforcement
}

// Enforcement is what a binding says of a failure.
type Enforcement struct {
	Mode  program.Mode // unless it is Inherit, it overrides the rule's
	Warns bool         // the client hears of a failure that does not deny
}

var passed = Outcome{Status: verdict.Pass}

func skipped(why string) Outcome { return Outcome{Status: verdict.Skip, Message: why} }

// errored reports what failed. For a Secret it keeps only the causes that
// cannot quote the object.
func (e *Evaluator) errored(what string, err error) Outcome {
	cause := err.Error()
	if e.hidesValues() && (e.env.HasBuilt || (!jmespath.IsMissingKey(err) && !errors.Is(err, budget.ErrExceeded))) {
		cause = "the cause is not shown, because it may quote the Secret"
	}
	return Outcome{Status: verdict.Error, Message: e.arena.Concat(what, ": ", cause)}
}

// runRule runs e.rule, and records its result if it has one.
func (e *Evaluator) runRule() {
	e.env.Meter.Start(e.ctx, &e.arena)
	if e.rule.IsPlain && e.provePass() {
		return
	}
	e.firstViolation = len(e.Verdict.Violations)
	e.env.HasBuilt, e.env.HasReadSecret, e.mayQuoteSecret = false, false, false
	e.beginRule()
	before := e.subject.Object
	out := e.decide()
	if e.phase == program.Mutate && !value.Same(before, e.subject.Object) {
		if err := e.keepMutation(before); err != nil {
			out = e.errored("failed to patch resource", err)
		}
	}
	if e.isPinning() {
		e.notePinning(out)
	} else if out.Status != verdict.None {
		out = e.record(out)
	}
	e.endStep(out)
}

// record settles an outcome, and adds it to the verdict.
func (e *Evaluator) record(out Outcome) Outcome {
	v := &e.Verdict
	// The result is filled in where it stays. Settling it may run the rule again, which records nothing.
	result := v.AddRule()
	result.Policy, result.Rule, result.Phase, result.View = e.policy, e.rule, e.phase, e.view
	result.FirstViolation, result.Warns = int32(e.firstViolation), out.Warns
	if e.rule.Properties != nil {
		e.detail.Properties = e.reportProperties()
	}
	if e.detail.Properties.Exists() && e.hidesValues() {
		e.hideProperties()
	}
	// At admission there are only properties to keep, which must not change a verdict.
	if !e.detail.IsEmpty() {
		if err := e.keepDetail(); err != nil && e.phase.WritesObjects() {
			out, e.detail = e.errored("failed to keep the result", err), verdict.Detail{}
		} else if err != nil {
			e.detail.Properties = value.Value{}
		}
	}
	failedOrErred := out.Status == verdict.Fail || out.Status == verdict.Error
	if failedOrErred && e.phase.DecidesAdmission() {
		out = e.settle(out, result)
	}
	if out.Status != verdict.Fail {
		v.Violations = v.Violations[:e.firstViolation]
	}
	if !e.detail.IsEmpty() {
		v.Details, e.detail = append(v.Details, e.detail), verdict.Detail{}
		result.Detail = int32(len(v.Details))
	}
	result.Status, result.Message, result.PassingPattern = out.Status, out.Message, out.alternative
	result.Object, result.ViolationCount = e.subject.Object, int32(len(v.Violations)-e.firstViolation)
	result.MayQuoteSecret = e.mayQuoteSecret
	v.Denied, v.HasRemarks = v.Denied || result.Denies, v.HasRemarks || failedOrErred || e.policy.EmitWarning
	return out
}

// reportProperties leaves out all of them if one cannot be resolved; like a
// message, they cannot change a verdict.
func (e *Evaluator) reportProperties() value.Value {
	properties, err := e.rule.Properties.Eval(&e.env)
	if err != nil || !e.env.Meter.Traverse(properties) {
		return value.Value{}
	}
	return properties
}

// decide takes a rule through its stages: match and exclude, context,
// preconditions, exceptions, the body.
func (e *Evaluator) decide() Outcome {
	matched, err := e.matches()
	if !matched {
		return Outcome{}
	}
	e.startScope()
	if err != nil {
		return e.errored("failed to match the request", err)
	}
	if e.options.Purpose == Matching {
		return passed
	}
	if e.rule.VerifiesImages && (e.rule.Guard.Preconditions != nil || e.policy.Broken != "") && e.namesNoImage() {
		return Outcome{}
	}
	if e.policy.Broken != "" {
		return Outcome{Status: verdict.Error, Message: e.policy.Broken}
	}
	if err := e.checkDeadline(); err != nil {
		return e.errored("the rule was not evaluated", err)
	}
	out, err := e.guard(&e.rule.Guard)
	if err != nil {
		return e.errored("failed to evaluate preconditions", err)
	}
	if out.Status != verdict.Pass {
		return out
	}
	if err := e.findExceptions(); err != nil {
		return e.errored("failed to match an exception", err)
	}
	if len(e.exceptions) > 0 && !e.excusesControls() {
		return e.excepted()
	}
	return e.body()
}

// checkDeadline looks at the clock for every few rules. A rule that takes long
// looks by itself, through its meter.
func (e *Evaluator) checkDeadline() error {
	const rulesPerLook = 32
	if e.rulesRun%rulesPerLook == 0 {
		if err := e.ctx.Err(); err != nil {
			return fmt.Errorf("%w: %w", budget.ErrExceeded, err)
		}
	}
	e.rulesRun++
	return nil
}

// matches is true, with an error, if a failed look-up leaves the question open.
func (e *Evaluator) matches() (bool, error) {
	if e.rule.Match == nil && e.rule.Script != nil {
		return e.rule.Script.(Script).Matches(Session{e})
	}
	// An object that goes generates nothing, unless the rule asks for just that.
	if e.phase == program.Generate && e.subject.Operation == admission.Delete && e.rule.Match.Operations() == admission.AnyOperation {
		e.noteMiss("operations")
		return false, nil
	}
	miss, err := e.matchBlock()
	if miss != match.Hit && err == nil {
		e.noteMiss(miss)
		return false, nil
	}
	excluded, excludeErr := e.rule.Exclude.Excludes(&e.subject)
	switch {
	case excluded:
		e.env.Trace.Note(trace.Match, "exclude", "false", "the request is excluded")
		return false, nil
	case err != nil:
		return true, err
	case excludeErr == nil:
		e.env.Trace.Note(trace.Match, "match", "true", "")
	}
	return true, excludeErr
}

func (e *Evaluator) body() Outcome {
	if e.options.Purpose == Scanning && e.phase == program.Mutate {
		return e.checkMutated()
	}
	if e.rule.Script != nil {
		return e.runScript()
	}
	switch e.phase {
	case program.Validate:
		return e.check(&e.rule.Validation.Check, e.wholeObject())
	case program.Mutate:
		return e.mutate(&e.subject.Object, e.view.Path())
	case program.Generate:
		return e.generate(e.rule.Generation)
	case program.MutateExisting:
		e.mutateTargets()
		return Outcome{}
	default:
		return passed // A cleanup policy is only its match and conditions.
	}
}

// guard declares a context and evaluates preconditions. It gives a pass or a skip.
func (e *Evaluator) guard(guard *program.Guard) (Outcome, error) {
	e.declare(guard.Context)
	if guard.Preconditions == nil || e.holdForOperation(guard) {
		return passed, nil
	}
	e.conditions = e.conditions[:0]
	e.env.Trace.Begin(trace.Preconditions, "")
	holds, err := guard.Preconditions.Eval(&e.env, &e.conditions)
	e.env.Trace.End(strconv.FormatBool(holds), "")
	switch {
	case err != nil:
		return Outcome{Status: verdict.Error}, err
	case holds:
		return passed, nil
	}
	return skipped(e.withConditionMessages("preconditions not met", false)), nil
}

// withConditionMessages appends the messages of the conditions that came out as holds.
func (e *Evaluator) withConditionMessages(text string, holds bool) string {
	for i := range e.conditions {
		if c := &e.conditions[i]; c.Holds == holds && c.Condition.Message != nil {
			if message := e.message(c.Condition.Message); text == "" || message == "" {
				text += message
			} else {
				text = e.arena.Concat(text, "; ", message)
			}
		}
	}
	return text
}

// settle decides what a failure or an error does to the request.
func (e *Evaluator) settle(out Outcome, result *verdict.Rule) Outcome {
	enforced := true
	if e.phase == program.Validate {
		e.env.Meter.Start(e.ctx, &e.arena)
		chosen, err := e.enforcement()
		enforced = cmp.Or(out.Mode, chosen.Mode) == program.Enforce || err != nil
		result.Warns = result.Warns || chosen.Warns
		if err != nil {
			out = e.errored("failed to choose between Audit and Enforce", err)
		}
	}
	if enforced && out.Status == verdict.Fail && e.phase == program.Validate && e.oldObjectFailedToo() {
		return skipped("skipping the rule evaluation as pre-existing violations are allowed")
	}
	result.Audited = !enforced
	result.Denies = enforced && (out.Status == verdict.Fail || Session{e}.FailsClosed())
	return out
}

// enforcement takes the rule's overrides, its action, the policy's overrides, then its action.
func (e *Evaluator) enforcement() (Enforcement, error) {
	for _, action := range [...]*program.Action{&e.rule.Validation.Action, &e.policy.Action} {
		for i := range action.Overrides {
			override := &action.Overrides[i]
			if override.Namespaces != nil && !wildcard.MatchAny(override.Namespaces, e.request.ObjectNamespace()) {
				continue
			}
			if selected, err := e.subject.InNamespace(override.Selector); selected || err != nil {
				return Enforcement{override.Mode, override.Warns}, err
			}
		}
		if action.Mode != program.Inherit {
			return Enforcement{Mode: action.Mode}, nil
		}
	}
	return Enforcement{Mode: program.Audit}, nil
}

// excusesExisting reports whether allowExistingViolations counts for the rule. As in
// Kyverno, it does not with preconditions, nor if only an override enforces the rule.
// Policies rely on that: preconditions and a bare deny are how they lock an object.
// Who created the old object is unknown, so it does not in a rule for certain users either.
func (e *Evaluator) excusesExisting() bool {
	return e.rule.Guard.Preconditions == nil && !e.rule.Match.NeedsUser() && e.policy.DeclaresEnforce(e.rule)
}

// oldObjectFailedToo tries the rule on an update's old object, as if that were being
// created. A rule for a subresource is never excused, since a creation does not match it.
func (e *Evaluator) oldObjectFailedToo() bool {
	if e.subject.Operation != admission.Update || e.oldObject.IsNil() || !e.rule.Validation.AllowExisting {
		return false
	}
	if script, isExcusing := e.rule.Script.(Excusing); isExcusing {
		return script.OldObjectFailedToo(Session{e})
	}
	if !e.excusesExisting() {
		return false
	}
	subject, oldObject, violations := e.subject, e.oldObject, len(e.Verdict.Violations)
	// As in Kyverno, the old object's own past is empty and not null. Reading it is
	// then an error, so a rule that forbids a change does not excuse that change.
	e.subject.Object, e.subject.Operation, e.oldObject = oldObject, admission.Create, value.EmptyObject
	e.subject.AsCreated = true
	detail := e.detail
	e.env.Trace.Begin(trace.OldObject, "")
	out := e.decide()
	e.endStep(out)
	e.detail = detail
	e.subject, e.oldObject, e.Verdict.Violations = subject, oldObject, e.Verdict.Violations[:violations]
	return out.Status == verdict.Fail
}
