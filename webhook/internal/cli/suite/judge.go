package suite

import (
	"context"
	"fmt"
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
)

func (c *caseRun) checkRow(ctx context.Context, r row, pointer string) []Check {
	policies, failure := c.policiesOf(r)
	var checks []Check
	for _, m := range c.mentions(r, pointer) {
		if !c.Selector.choosesResource(m.written) {
			continue
		}
		check := Check{Policy: r.Policy, Rule: r.Rule, Want: r.Result}
		if failure != "" { // Said once, not for each resource.
			check.Failure, check.Unchecked = failure, len(policies) > 0
			return []Check{c.conclude(check, pointer)}
		}
		if check.Resource, check.Path = m.written, m.written; len(m.resources) == 0 {
			check.failUnchecked(c.noSuchResource(m.written))
			checks = append(checks, c.conclude(check, m.pointer))
		}
		for _, resource := range m.resources {
			j := judgement{c, r, policies, resource, check}
			j.check.about(resource)
			j.judge(ctx)
			checks = append(checks, c.conclude(j.check, m.pointer))
		}
	}
	return checks
}

// judgement is the checking of one row on one resource.
type judgement struct {
	*caseRun
	row      row
	policies []*offline.Policy
	resource *offline.Resource
	check    Check
}

// finding is a rule's result, and the outcome that it is a part of.
type finding struct {
	*offline.Result
	outcome *offline.Outcome
}

// judge completes the check. Every result that the row covers must be as expected.
func (j *judgement) judge(ctx context.Context) {
	var findings []finding
	if j.isTrigger[j.resource] {
		outcome := j.outcomeOf(ctx, j.row.request(j.resource))
		if outcome.Err != nil {
			j.check.Failure = "the resource cannot be judged: " + outcome.Err.Error()
			return
		}
		findings = j.covered(outcome)
	}
	if j.isTarget[j.resource.ID] {
		findings = append(findings, j.asTarget(ctx)...)
	}
	if len(findings) == 0 && j.row.Result != engine.StatusSkip {
		j.check.failUnchecked(fmt.Sprintf("want %s, got no result: %s", j.row.Result, j.whyNoResult(ctx)))
	}
	for _, f := range findings {
		if j.check.Result = f.Result; f.Status != j.row.Result && !j.expectsMismatch(f) {
			j.check.Failure = fmt.Sprintf("want %s, got %s", j.row.Result, f.Status)
			if j.check.Unchecked = j.isPassedOver(f) || j.failsByDifference(f); !j.check.Unchecked {
				return
			}
		}
	}
	for _, f := range findings {
		if f.Type == engine.RuleGenerate {
			j.compareGenerated(f)
		} else if j.row.PatchedResources != "" && !j.failsByDifference(f) {
			j.comparePatched(f)
		}
		if j.check.Failure != "" && !j.check.Unchecked {
			return
		}
	}
}

func (j *judgement) covered(outcome *offline.Outcome) []finding {
	var findings []finding
	for i := range outcome.Results {
		if result := &outcome.Results[i]; slices.Contains(j.policies, result.Policy) && j.row.covers(result.Rule) {
			findings = append(findings, finding{result, outcome})
		}
	}
	return findings
}

// asTarget returns what all the triggers did to the resource. One that left it
// alone counts only if all did.
func (j *judgement) asTarget(ctx context.Context) []finding {
	var skips, others []finding
	for _, trigger := range j.triggers {
		for _, f := range j.covered(j.outcomeOf(ctx, j.row.request(trigger))) {
			switch target, _ := tidyObject(f.Target); {
			case offline.IDOf(target) != j.resource.ID:
			case f.Status == engine.StatusSkip:
				skips = append(skips, f)
			default:
				others = append(others, f)
			}
		}
	}
	if len(others) > 0 {
		return others
	}
	return skips
}
