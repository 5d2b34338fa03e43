package consolidate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/offline"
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

// requireOrderTried refuses a group that would change places with another mutation, unless the check has seen both at work.
func (c *checker) requireOrderTried(merged *engine.Policy, members []*member, fired map[firing]bool) error {
	isMember, byNamespace := map[engine.PolicyID]bool{}, map[string]*member{}
	for _, m := range members {
		isMember[m.ID], byNamespace[m.namespace] = true, m
	}
	inForce := map[engine.PolicyID]bool{}
	for policy := range c.merged.All() {
		inForce[policy.ID()] = true
	}
	for _, other := range c.policies {
		swaps := func(m *member) bool {
			return m != nil && runsBefore(other.ID, m.ID) != runsBefore(other.ID, merged.ID())
		}
		isSwapped := swaps(byNamespace[other.ID.Namespace]) || other.ID.Namespace == "" && slices.ContainsFunc(members, swaps)
		if isMember[other.ID] || !inForce[other.ID] || !isSwapped || !mutateOneKind(other, members[0].Policy) {
			continue
		}
		if idleRules(merged, fired, engine.RuleMutate) != nil || idleRules(other.Compiled(), fired, engine.RuleMutate) != nil {
			return fmt.Errorf("it would change places with the mutations of %s, and no resource of the check sets off all the rules of both; give some with --resource", other.ID)
		}
	}
	return nil
}

func runsBefore(a, b engine.PolicyID) bool {
	if (a.Namespace == "") != (b.Namespace == "") {
		return a.Namespace == ""
	}
	return a.Name < b.Name
}

// mutateOneKind takes a policy that names its kinds by wildcards or plurals to mutate any.
func mutateOneKind(other, own *offline.Policy) bool {
	owns := own.Triggers()
	return slices.ContainsFunc(other.Triggers(), func(a engine.Trigger) bool {
		return a.Type == engine.RuleMutate && slices.ContainsFunc(owns, func(b engine.Trigger) bool {
			return b.Type == engine.RuleMutate && (a.Kind == b.Kind || a.Kind == "" || strings.ContainsAny(a.Kind, "*?"))
		})
	})
}
