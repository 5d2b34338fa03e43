package eval

import (
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/wildcard"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/run/verdict"
)

var unverified = Outcome{Status: verdict.Error, Message: "verifyImages is not supported by Stile, so the images that this rule names cannot be verified"}

// concernsStandIn reports whether the rule that e.rule stands in for could have judged the request.
func (e *Evaluator) concernsStandIn() bool {
	rule := e.rule
	if rule.Images == nil && e.policy.Broken == "" {
		return true
	}
	if e.policy.HasNoRoom && e.mayMakeRoom() {
		return false
	}
	if e.request.Operation == admission.Delete && e.phase == program.Validate && !rule.JudgesDeletion() {
		return false
	}
	if rule.Images == nil {
		return true
	}
	e.startScope()
	images, err := e.imagesVariable()
	if err != nil {
		return true // An image that cannot be read may be one of the rule's.
	}
	for _, list := range images.Members() {
		for _, image := range list.Value.Members() {
			if e.namesImage(rule.Images, image.Value) {
				return true
			}
		}
	}
	return false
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

// namesImage is also true if the meter runs out.
func (e *Evaluator) namesImage(filter *program.ImageFilter, image value.Value) bool {
	reference := image.Get("reference").Str()
	for _, check := range filter.Checks {
		if !e.env.Meter.Spend(len(check.References) + len(check.Skipped)) {
			return true
		}
		isNamed := wildcard.MatchAny(check.References, reference) || wildcard.MatchAny(check.References, image.Get("referenceWithTag").Str())
		if isNamed && !wildcard.MatchAny(check.Skipped, reference) {
			return true
		}
	}
	return false
}
