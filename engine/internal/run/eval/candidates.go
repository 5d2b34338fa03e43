package eval

import (
	"github.com/stile-policy/stile/engine/internal/policy/index"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

// firstCandidate starts on the policies that may match in the running phase. It gives nil if there is none.
func (e *Evaluator) firstCandidate() *program.Policy {
	// The index would hide the policies that do not match, and why. It also needs the parent's kind.
	if e.options.Explain || e.request.ParentError != nil {
		e.candidates.AllPolicies(e.set)
	} else {
		e.candidates.SelectPolicies(e.set, &e.subject, index.Slot{Phase: e.phase, Group: e.options.Group, FailurePolicy: e.options.FailurePolicy})
	}
	return e.nextCandidate()
}

func (e *Evaluator) nextCandidate() *program.Policy {
	return e.candidates.Next(e.lookedUp.namespaceLabels.value)
}

// firstAttached starts on the running policy's exceptions or bindings that may match. It gives nil if there is none.
func (e *Evaluator) firstAttached() *program.Policy {
	switch {
	case !e.set.HasAttached(e.policy):
		return nil
	case e.options.Explain:
		e.attached.AllAttached(e.set, e.policy)
	default:
		e.attached.SelectAttached(e.set, &e.subject, e.policy)
	}
	return e.nextAttached()
}

func (e *Evaluator) nextAttached() *program.Policy {
	return e.attached.Next(e.lookedUp.namespaceLabels.value)
}
