package suite

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
)

// whyNoResult judges the resource again, with a trace, to say why none of the
// row's rules gave a result.
func (j *judgement) whyNoResult(ctx context.Context) string {
	if !j.isTrigger[j.resource] {
		return "no resource of the test makes the rule select this target"
	}
	key := j.row.request(j.resource)
	key.explain = true
	outcome := j.outcomeOf(ctx, key)
	var reasons []string
	for _, policy := range outcome.Trace {
		if policy.Type == "policy" && slices.ContainsFunc(j.policies, func(p *offline.Policy) bool { return p.ID.Name == policy.Subject }) {
			reasons = append(reasons, j.reasonsIn(policy)...)
		}
	}
	why := cmp.Or(strings.Join(slices.Compact(reasons), "; "), "the rule does not run on this kind of resource, or in this operation")
	var others []string
	for _, result := range outcome.Results {
		if slices.Contains(j.policies, result.Policy) {
			others = append(others, result.Rule)
		}
	}
	if len(others) > 0 {
		why += " (these ran: " + strings.Join(slices.Compact(others), ", ") + ")"
	}
	return why
}

func (j *judgement) reasonsIn(policy engine.Step) []string {
	if policy.Detail != "" {
		return []string{policy.Detail}
	}
	var reasons []string
	for i, rule := range policy.Steps {
		// That a Pod rule does not match a controller says nothing, if its controller rule was tried.
		replaced := slices.ContainsFunc(policy.Steps[i+1:], func(later engine.Step) bool {
			return (row{Rule: rule.Subject}).covers(later.Subject)
		})
		if rule.Type == "rule" && j.row.covers(rule.Subject) && !replaced {
			reasons = append(reasons, reasonOf(rule, j.row.Rule))
		}
	}
	return reasons
}

func reasonOf(rule engine.Step, named string) string {
	subject := "the rule"
	if rule.Subject != named {
		subject = rule.Subject
	}
	var misses []string
	for _, step := range rule.Steps {
		if step.Type == "match" && step.Detail != "" {
			misses = append(misses, step.Detail)
		}
	}
	if len(misses) > 0 {
		return subject + " does not apply, because " + strings.Join(slices.Compact(misses), ", and ")
	}
	return subject + " matches but has nothing to judge, as with a pattern on a DELETE or a foreach without elements"
}
