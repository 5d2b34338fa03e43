package eval

import (
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

// concernsStandIn reports whether the rule that e.rule stands in for could have judged the request.
func (e *Evaluator) concernsStandIn() bool {
	if e.policy.HasNoRoom && e.mayMakeRoom() {
		return false
	}
	return e.request.Operation != admission.Delete || e.phase != program.Validate || e.rule.JudgesDeletion()
}

// mayMakeRoom reports whether the request deletes a policy, edits the one that has no room, or writes a policy's status.
// A stand-in that matches every kind would otherwise keep its namespace from ever being mended.
func (e *Evaluator) mayMakeRoom() bool {
	request, id := e.request, e.policy.ID
	if group := request.Kind.Group; group != "kyverno.io" && group != "policies.kyverno.io" {
		return false
	}
	isItself := request.Kind.Kind == id.Kind && request.Name == id.Name
	return isItself || request.Operation == admission.Delete || request.Subresource == "status"
}
