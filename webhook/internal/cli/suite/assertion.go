package suite

import (
	"context"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
)

// assertion is one entry of a manifest's checks: trees that choose rule results,
// one that each result must satisfy, and one that none may.
type assertion struct {
	Match struct {
		Resource any `json:"resource"`
		Policy   any `json:"policy"`
		Rule     any `json:"rule"`
	} `json:"match"`
	Assert any `json:"assert"`
	Error  any `json:"error"`

	resource, policy, rule, must, mustNot tree
}

func (a *assertion) compile(doc engine.Document, pointer string) engine.Diagnostics {
	c := treeCompiler{doc: doc}
	a.resource, a.policy = c.root(a.Match.Resource, pointer+"/match/resource"), c.root(a.Match.Policy, pointer+"/match/policy")
	c.refused = []string{"exceptions", "podSecurityChecks"} // These are Kyverno's own structures.
	a.rule, a.must, a.mustNot = c.root(a.Match.Rule, pointer+"/match/rule"), c.root(a.Assert, pointer+"/assert"), c.root(a.Error, pointer+"/error")
	if a.must == nil && a.mustNot == nil {
		c.found = append(c.found, doc.Errorf(pointer, "this check has no assert and no error, so it tests nothing"))
	}
	return c.found
}

var ruleTypeNames = map[engine.RuleType]string{
	engine.RuleValidate: "Validation", engine.RuleMutate: "Mutation", engine.RuleMutateExisting: "Mutation",
	engine.RuleGenerate: "Generation", engine.RuleCleanup: "Deletion",
}

// describe gives a result the shape that the trees see.
func describe(result *offline.Result) map[string]any {
	status := result.Status
	if status == offline.StatusWarn { // The rule failed; only a report calls that a warning.
		status = engine.StatusFail
	}
	ruleType := ruleTypeNames[result.Type]
	if result.Policy.VerifiesImages(result.Rule) {
		ruleType = "ImageVerify"
	}
	return map[string]any{"name": result.Rule, "ruleType": ruleType, "status": string(status), "message": result.Message}
}

func (c *caseRun) checkAssertion(ctx context.Context, a *assertion, pointer string) []Check {
	var checks []Check
	add := func(check Check, field string) { checks = append(checks, c.conclude(check, pointer+field)) }
	chooses := func(t tree, field string, value func() any) bool {
		if t == nil {
			return true
		}
		mismatch, err := t(ctx, value())
		if err != nil {
			add(Check{Policy: "checks", Failure: err.Error()}, "/match/"+field)
		}
		return mismatch == "" && err == nil
	}
	policies := map[*offline.Policy]bool{}
	for _, policy := range c.policies {
		policies[policy] = chooses(a.policy, "policy", func() any { return decoded(policy.Doc.JSON()) })
	}
	for _, resource := range c.triggers {
		if !chooses(a.resource, "resource", func() any { return decoded(resource.JSON) }) {
			continue
		}
		var base Check
		base.about(resource)
		outcome := c.outcomeOf(ctx, request{resource: resource})
		if outcome.Err != nil {
			add(Check{Policy: "checks", Resource: base.Resource, Path: base.Path, Failure: "the resource cannot be judged: " + outcome.Err.Error()}, "")
		}
		for i := range outcome.Results {
			result := &outcome.Results[i]
			if policies[result.Policy] && chooses(a.rule, "rule", func() any { return describe(result) }) {
				failure, field := a.judge(ctx, describe(result))
				check := base
				check.Policy, check.Rule, check.Result, check.Failure = result.Policy.ID.String(), result.Rule, result, failure
				add(check, field)
			}
		}
	}
	if len(checks) == 0 {
		add(Check{Policy: "checks", Failure: "this check matches no rule's result", Unchecked: true}, "")
	}
	return checks
}

// judge says why a result does not meet the assertion, and which field asks for it.
func (a *assertion) judge(ctx context.Context, result any) (failure, field string) {
	if a.must != nil {
		if mismatch, err := a.must(ctx, result); err != nil {
			return err.Error(), "/assert"
		} else if mismatch != "" {
			return mismatch, "/assert"
		}
	}
	if a.mustNot != nil {
		if mismatch, err := a.mustNot(ctx, result); err != nil {
			return err.Error(), "/error"
		} else if mismatch == "" {
			return "the result is what `error` forbids", "/error"
		}
	}
	return "", ""
}

func decoded(text []byte) (value any) {
	_ = decode.JSON(text, &value) // The engine wrote it.
	return value
}
