package eval

import (
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/condition"
	"github.com/stile-policy/stile/engine/internal/rule/match"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

// Script is a [program.Script] of a rule.
type Script interface {
	// Matches is asked only if the rule has no Match. It is true, with an error, if the question is open.
	Matches(Session) (bool, error)
	Run(Session) Outcome
}

// Excusing is a [Script] that matches by itself, and can allow existing violations.
type Excusing interface {
	// OldObjectFailedToo is asked about an update that the script has failed.
	OldObjectFailedToo(Session) bool
}

// Source is a [program.Source].
type Source interface {
	Load(Session) (value.Value, error)
}

// Memory is what scripts keep from one evaluation to the next.
type Memory interface{ Reset() }

// Session is what a script sees of the evaluation.
type Session struct{ e *Evaluator }

func (e *Evaluator) runScript() Outcome { return e.rule.Script.(Script).Run(Session{e}) }

// Env has the arena, the meter, the trace, and what JMESPath runs on.
func (s Session) Env() *template.Env { return &s.e.env }

// Meter is that of [Session.Env].
func (s Session) Meter() *budget.Meter { return &s.e.env.Meter }

// Memory points to the place for it.
func (s Session) Memory() *Memory { return &s.e.scriptMemory }

// Request is the request as it came.
func (s Session) Request() *admission.Request { return s.e.request }

// Subject has the object as earlier rules left it. On a DELETE that is the old one.
func (s Session) Subject() *match.Subject { return &s.e.subject }

// IsStored reports whether the object is past admission.
func (s Session) IsStored() bool { return s.e.options.Purpose != Admitting }

// IsOwnWrite reports whether background work made the request.
func (s Session) IsOwnWrite() bool {
	isOwn, request := s.e.options.IsOwnWrite, s.e.request
	return isOwn != nil && isOwn(s.e.ctx, request.Value.At("options", "fieldManager").Str(), request.UserInfo.Get("username").Str())
}

// Phase is the one in which the rule is running.
func (s Session) Phase() program.Phase { return s.e.phase }

// View is that of the running rule.
func (s Session) View() program.View { return s.e.view }

// Controller is the request's kind, if it is a Pod controller.
func (s Session) Controller() program.Controllers { return s.e.controller }

// Policy is the running policy.
func (s Session) Policy() *program.Policy { return s.e.policy }

// FailsClosed reports whether an error in the running policy denies.
func (s Session) FailsClosed() bool {
	return s.e.policy.FailurePolicy == program.FailClosed && !s.e.options.IgnoresErrors
}

// HasAttached reports whether any exception names the policy or, if it is one of Kubernetes' own, any binding.
func (s Session) HasAttached() bool { return s.e.set.HasAttached(s.e.policy) }

// FirstAttached starts on those of them that may match the request. It gives nil if there is none.
func (s Session) FirstAttached() *program.Policy { return s.e.firstAttached() }

// NextAttached gives the next that may match the object as it now is, or nil.
func (s Session) NextAttached() *program.Policy { return s.e.nextAttached() }

// Define gives the rule's expressions more variables, the members of an object, in place of any that it defined before.
func (s Session) Define(variables value.Value) {
	s.e.defined = variables
	for i := range s.e.bindings {
		if b := &s.e.bindings[i]; b.entry != nil && b.entry.Variable != nil {
			b.loaded = false // It may read them.
		}
	}
}

// Holds evaluates conditions, and joins own to the messages of those that decided.
func (s Session) Holds(conditions *condition.Set, own *template.Text) (holds bool, message string, err error) {
	s.e.conditions = s.e.conditions[:0]
	holds, err = conditions.Eval(&s.e.env, &s.e.conditions)
	return holds, s.e.withConditionMessages(s.e.message(own), holds), err
}

// AddViolation adds to the result to come, if that is a failure.
func (s Session) AddViolation(path string, found value.Value, expected string) {
	s.e.addViolation(verdict.Violation{Path: path, Found: s.e.show(found), Expected: expected})
}

// Detail is that of the result to come.
func (s Session) Detail() *verdict.Detail { return &s.e.detail }

// Record adds a result, for a rule that has several.
func (s Session) Record(out Outcome) { s.e.record(out) }

// Errored words an error, and keeps a Secret's values out of it.
func (s Session) Errored(what string, err error) Outcome {
	s.e.env.HasBuilt = s.e.env.Meter.Err() == nil
	return s.e.errored(what, err)
}

// RuleMessage is validate.message of a kyverno.io rule.
func (s Session) RuleMessage() string { return s.e.message(s.e.rule.Validation.Message) }

// NoteComputedMessage says that the result's message may quote the object.
func (s Session) NoteComputedMessage() { s.e.mayQuoteSecret = s.e.hidesValues() }

// Ask asks the host. The caller has confined the query.
func (s Session) Ask(query Query) (value.Value, error) {
	answer, err := s.e.ask(query)
	s.e.noteRead(answer)
	return answer, err
}

// Confine returns the namespace that the policy means, if it may touch it.
func (s Session) Confine(namespace string) (string, error) { return s.e.confine(namespace) }

// Namespace returns the request's Namespace, or null if it is in none.
func (s Session) Namespace() (value.Value, error) {
	if s.e.request.ObjectNamespace() == "" {
		return value.NullValue, nil
	}
	return s.e.askOnce(&s.e.lookedUp.namespace, Query{Type: QueryNamespace, Namespace: s.e.request.Namespace})
}

// Find returns the existing objects of a kind. An empty namespace or name is any.
func (s Session) Find(apiVersion, kind, namespace, name string, selector *match.Selector) ([]value.Value, error) {
	namespace, err := s.e.confine(namespace)
	if err != nil {
		return nil, err
	}
	return s.e.find(selection{apiVersion, kind, namespace, name, selector, true})
}

// CopyOf gives an object another namespace, and drops what belongs to the original alone.
func (s Session) CopyOf(object value.Value, namespace string) value.Value {
	return s.e.copyOf(object, selection{namespace: namespace})
}
