package eval

import (
	"errors"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/pattern"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

// focus is what patterns are applied to: the object, or an element of a loop.
type focus struct {
	value     value.Value
	isElement bool
}

func (e *Evaluator) wholeObject() focus { return focus{value: e.subject.Object.At(e.view.Path()...)} }

func (e *Evaluator) check(check *program.Check, at focus) Outcome {
	switch {
	case check.IsDeny:
		return e.deny(check)
	case check.ForEach != nil:
		return e.checkLoops(check.ForEach, at)
	case !at.isElement && e.subject.Operation == admission.Delete:
		return Outcome{} // A pattern says what an object must be like, not whether it may go.
	case check.PodSecurity != nil:
		return e.checkPodSecurity(check.PodSecurity)
	}
	var err error
	e.checker.Holes, err = check.Holes.Fill(&e.env)
	if err != nil {
		return e.errored("variable substitution failed", err)
	}
	return e.checkPatterns(check, at)
}

func (e *Evaluator) deny(check *program.Check) Outcome {
	e.conditions = e.conditions[:0]
	denied, err := check.Deny.Eval(&e.env, &e.conditions)
	if err != nil {
		return e.errored("failed to check deny conditions", err)
	}
	if !denied {
		return passed
	}
	if e.wantsViolations() {
		e.addConditionViolations()
	}
	return Outcome{Status: verdict.Fail, Message: e.denyMessage()}
}

// checkPatterns passes if one pattern does. Otherwise a failure outranks a skip.
func (e *Evaluator) checkPatterns(check *program.Check, at focus) Outcome {
	c := &e.checker
	c.Mismatches = c.Mismatches[:0]
	// A hole after the first mismatch can still make the result an error.
	c.StopsAtFirst = len(check.Holes) == 0 && !e.wantsViolations()
	var buffer [4]failedPattern
	failures := buffer[:0]
	for i, p := range check.Patterns {
		first := len(c.Mismatches)
		result, err := c.Check(p, at.value)
		if e.env.Trace != nil {
			e.notePattern(i, result, c.Mismatches[first:], at)
		}
		switch {
		case err != nil:
			return e.errored("failed to check the pattern", err)
		case result == pattern.Pass:
			return Outcome{Status: verdict.Pass, alternative: int32(i)}
		case result == pattern.Fail:
			failures = append(failures, failedPattern{i, first})
		}
	}
	if len(failures) == 0 {
		return skipped("conditional anchor mismatch")
	}
	if key := c.AbsentAnchor(); key != "" && !check.AnyPattern {
		why := e.arena.Concat(" and the anchored key ", key, " is absent")
		return Outcome{Status: verdict.Error, Message: e.arena.Concat(e.patternMessage(check, failures, at), why)}
	}
	if e.wantsViolations() {
		e.addMismatchViolations(at, len(check.Holes) > 0)
	}
	return Outcome{Status: verdict.Fail, Message: e.patternMessage(check, failures, at)}
}

// checkLoops gives the first failure or error, or a pass if any element passed.
// After a failure it goes on, to list the other elements' violations.
func (e *Evaluator) checkLoops(loops []program.CheckLoop, at focus) (result Outcome) {
	depth := len(e.bindings)
	var listErr error
	for i := range loops {
		e.bindings = e.bindings[:depth]
		elements, err := e.elements(&loops[i].Loop)
		if err != nil {
			// As in Kyverno, a list that does not fit this object leaves the verdict to the others.
			listErr = err
			if IsOutage(err) && result.Status != verdict.Fail {
				return e.errored("failed to evaluate list", err)
			}
		}
		for index, element := range elements {
			if element.IsNil() {
				continue
			}
			e.beginElement(&loops[i].Loop, index)
			out := e.checkElement(&loops[i], depth, element, index, at)
			e.endStep(out)
			switch {
			case result.Status == verdict.Fail:
				if out.Status == verdict.Error || len(e.Verdict.Violations) >= maxViolations {
					return result
				}
			case out.Status == verdict.Pass:
				result = passed
			case out.Status == verdict.Fail, out.Status == verdict.Error:
				result = Outcome{Status: out.Status, Message: e.arena.Concat("validation failure: ", out.Message)}
				if out.Status == verdict.Error || !e.wantsViolations() {
					return result
				}
			}
		}
	}
	if result.Status == verdict.None && listErr != nil {
		return e.errored("failed to evaluate list", listErr)
	}
	return result
}

var errElementScope = errors.New("elementScope is true, but the element is not an object")

func (e *Evaluator) checkElement(loop *program.CheckLoop, depth int, element value.Value, index int, at focus) Outcome {
	isObject := element.Kind() == value.Object
	if loop.Scope == program.ScopeElement && !isObject {
		return e.errored("failed to process foreach", errElementScope)
	}
	if isObject && loop.Scope != program.ScopeOuter {
		at = focus{element, true}
	}
	out, err := e.enter(&loop.Loop, depth, element, index)
	switch {
	case err != nil && !IsOutage(err):
		return Outcome{} // As in Kyverno, an element that its preconditions do not fit does not meet them.
	case err != nil:
		return e.errored("failed to evaluate preconditions", err)
	case out.Status != verdict.Pass:
		return out
	}
	return e.check(&loop.Check, at)
}
