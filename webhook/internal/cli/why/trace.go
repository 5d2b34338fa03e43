package why

import (
	"slices"

	"github.com/stile-policy/stile/engine"
)

// traceOf leaves out the policies that another call runs, and the messages that may quote a Secret.
func traceOf(verdict *engine.Result, isSecret bool) []engine.Step {
	steps := slices.DeleteFunc(verdict.Trace(), func(step engine.Step) bool {
		return step.Detail == "the policy is served by another webhook" || step.Detail == "the policy has the other failure policy"
	})
	if isSecret || slices.ContainsFunc(verdict.Rules(), func(rule engine.RuleResult) bool { return rule.PublicMessage() != rule.Message }) {
		dropMessages(steps)
	}
	return steps
}

func dropMessages(steps []engine.Step) {
	for i := range steps {
		if slices.Contains([]string{"rule", "element", "oldObject"}, steps[i].Type) {
			steps[i].Detail = ""
		}
		dropMessages(steps[i].Steps)
	}
}
