package consolidate

import (
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
)

// firing is a rule, by its name as written.
type firing struct {
	policy engine.PolicyID
	rule   string
}

func noteFirings(result *engine.Result, fired map[firing]bool) {
	if result.Count(engine.StatusFail) == 0 && result.Patch() == nil {
		return
	}
	for _, r := range result.Rules() {
		if r.Status == engine.StatusFail || r.Status == engine.StatusPass && r.Type == engine.RuleMutate {
			fired[firing{r.Policy.ID(), strings.TrimPrefix(strings.TrimPrefix(r.Rule, "autogen-"), "cronjob-")}] = true
		}
	}
}

func idleRules(policy *engine.Policy, fired map[firing]bool, types ...engine.RuleType) (idle []string) {
	for _, rule := range policy.Rules() {
		if slices.Contains(types, rule.Type) && !strings.HasPrefix(rule.Name, "autogen-") && !fired[firing{policy.ID(), rule.Name}] {
			idle = append(idle, rule.Name)
		}
	}
	return idle
}
