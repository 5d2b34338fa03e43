package metrics

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/serving/tally"
)

var ruleInfo = gaugeFamily("kyverno_policy_rule_info_total", "1 for each rule of a kyverno.io policy. For (other), how many there are.",
	"policy_name", "rule_name", "policy_type", "policy_validation_mode", "policy_background_mode", "rule_type", "status_ready")

const maxClusterRules, maxTenantRules = 5000, 100

func (p *page) addRuleInfo(set *engine.Set) {
	if set == nil {
		return
	}
	// In order, so that each scrape folds the same rules.
	policies := slices.SortedFunc(set.All(), func(a, b *engine.Policy) int {
		x, y := a.ID(), b.ID()
		return cmp.Or(cmp.Compare(x.Name, y.Name), cmp.Compare(x.Namespace, y.Namespace))
	})
	room := map[bool]int{false: maxClusterRules, true: maxTenantRules}
	for _, policy := range policies {
		id := policy.ID()
		if !isClassic(id.Group, id.Kind) {
			continue
		}
		traits, isNamespaced := policy.Traits(), id.Namespace != ""
		for rule := range policy.RuleTraits() {
			labels := [...]string{
				id.Name, rule.Name, scopeOf(isNamespaced), modeOf(traits.Enforces), strconv.FormatBool(traits.Background),
				ruleTypeOf(rule.Type, rule.VerifiesImages), strconv.FormatBool(!traits.Broken),
			}
			switch own := ruleInfo.series(labels[:]...); {
			case p.values[own] > 0: // Another tenant has the same.
			case room[isNamespaced] > 0:
				room[isNamespaced]--
				p.add(own, 1)
			default:
				labels[0], labels[1] = tally.Other, tally.Other
				p.add(ruleInfo.series(labels[:]...), 1)
			}
		}
	}
}
