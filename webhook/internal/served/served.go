// Package served says which of a policy's rules the webhook carries out.
package served

import (
	"fmt"

	"github.com/stile-policy/stile/engine"
)

var background = map[engine.RuleType]string{
	engine.RuleGenerate:       "generate",
	engine.RuleMutateExisting: "mutate.targets",
	engine.RuleCleanup:        "cleanup",
}

// Missing describes each rule that needs background work, which the webhook does not do.
func Missing(policy *engine.Policy) []string {
	var missing []string
	for _, rule := range policy.Rules() {
		if feature, ok := background[rule.Type]; ok {
			if feature += " is not supported by stile serve, which writes no objects"; rule.Name != "" {
				feature = fmt.Sprintf("rule %q: %s", rule.Name, feature)
			}
			missing = append(missing, feature)
		}
	}
	return missing
}
