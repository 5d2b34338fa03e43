package program

import "github.com/stile-policy/stile/engine/internal/rule/match"

// CustomControllers are the kinds, other than ControllerKinds, that a policy's annotation
// names. Each keeps its Pod template where a Deployment does.
type CustomControllers struct {
	Validated, Mutated []match.Kind
}

// CustomControllersOf lists the custom kinds whose Pod templates a rule runs on.
func (p *Policy) CustomControllersOf(rule *Rule) []match.Kind {
	switch {
	case p.Custom == nil || !rule.ForControllers:
		return nil
	case rule.Phases.Has(Mutate):
		return p.Custom.Mutated
	case rule.Validation != nil && rule.Validation.PodSecurity != nil && p.Custom.Mutated == nil:
		// The rule can only give an error for a custom kind. That would deny what Kyverno's webhook never sees.
		return nil
	}
	return p.Custom.Validated
}
