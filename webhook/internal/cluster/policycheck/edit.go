package policycheck

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// Generated objects name the rule that made them, and a synchronized one goes when its trigger
// stops matching. So an edit of what a generate rule selects could strand or delete many at once.

type generateRule struct {
	// target says what the rule makes, and selection is all that is outside "generate".
	target, selection map[string]any
	synchronizes      bool
}

func generateRules(spec json.RawMessage) (rules []generateRule) {
	var parsed struct{ Rules []map[string]any }
	_ = json.Unmarshal(spec, &parsed) // Only the kinds that have rules matter here.
	for _, written := range parsed.Rules {
		generate, _ := written["generate"].(map[string]any)
		if generate["kind"] == nil && generate["cloneList"] == nil {
			continue
		}
		rule := generateRule{target: map[string]any{}, selection: maps.Clone(written), synchronizes: generate["synchronize"] == true}
		for _, key := range []string{"apiVersion", "kind", "namespace", "name", "clone", "cloneList"} {
			rule.target[key] = generate[key]
		}
		delete(rule.selection, "generate")
		if rule.selection["skipBackgroundRequests"] == nil {
			rule.selection["skipBackgroundRequests"] = true
		}
		rules = append(rules, rule)
	}
	return rules
}

// checkEdit refuses what Kyverno refuses. Its warning has Kyverno's words, which scripts look for.
func checkEdit(oldSpec, newSpec json.RawMessage) (reasons, warnings []string) {
	before, after := generateRules(oldSpec), generateRules(newSpec)
	for _, old := range before {
		hasOtherTarget := func(r generateRule) bool { return !reflect.DeepEqual(r.target, old.target) }
		heirs := slices.DeleteFunc(slices.Clone(after), hasOtherTarget)
		switch {
		case slices.ContainsFunc(heirs, old.selectsLike):
		case len(heirs) >= len(slices.DeleteFunc(slices.Clone(before), hasOtherTarget)):
			reasons = append(reasons, fmt.Sprintf("rule %q: changes of immutable fields of a rule spec in a generate rule is disallowed (remove the rule, then add it anew)", old.selection["name"]))
		case slices.ContainsFunc(after, func(r generateRule) bool { return r.selection["name"] == old.selection["name"] }):
			warnings = []string{"no synchronization will be performed to the old target resource upon policy updates"}
		}
	}
	return reasons, warnings
}

func (r generateRule) selectsLike(edited generateRule) bool {
	selection := maps.Clone(edited.selection)
	if !r.synchronizes {
		selection["match"] = r.selection["match"]
	}
	return reflect.DeepEqual(selection, r.selection)
}
