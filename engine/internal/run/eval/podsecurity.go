package eval

import (
	"errors"
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/trace"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/podsecurity"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

var errNoPod = errors.New("the object is neither a Pod nor a controller of Pods")

// excusesControls reports whether the exceptions excuse only some controls of
// a podSecurity rule, which then still has to run.
func (e *Evaluator) excusesControls() bool {
	return e.rule.Validation != nil && e.rule.Validation.PodSecurity != nil &&
		!slices.ContainsFunc(e.exceptions, func(exception *program.Policy) bool { return exception.Exception.Controls == nil })
}

// checkPodSecurity finds the Pod template by the object's kind, so it also
// serves a rule that names a controller itself.
func (e *Evaluator) checkPodSecurity(rule *podsecurity.Rule) Outcome {
	c, view := &e.podChecker, program.ControllerOf(e.request.Kind).View()
	if view == program.Direct && e.request.Kind.Kind != "Pod" {
		return e.errored("failed to check Pod security", errNoPod)
	}
	if err := c.Check(rule, e.subject.Object.At(view.Path()...)); err != nil {
		return e.errored("failed to check Pod security", err)
	}
	if len(c.Findings) == 0 {
		return passed
	}
	for _, exception := range e.exceptions {
		c.Exclude(exception.Exception.Controls)
	}
	if err := e.env.Meter.Err(); err != nil {
		return e.errored("failed to check Pod security", err)
	}
	if len(c.Findings) == 0 {
		return e.excepted()
	}
	for i := range c.Findings {
		finding := &c.Findings[i]
		path := e.arena.Concat(view.Pointer(), finding.Path)
		e.addViolation(verdict.Violation{Path: path, Found: e.show(finding.Found), Expected: finding.Expected, Check: finding.Check})
		e.env.Trace.Note(trace.Mismatch, path, "fail", finding.Expected)
	}
	name := e.ruleName()
	return Outcome{Status: verdict.Fail, Message: e.arena.Keep(c.AppendMessage(e.arena.Scratch(), rule, name, view.Path()))}
}
