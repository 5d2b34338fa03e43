package compile

import (
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/source"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

// compileOutline compiles only what a stored policy matches and whether it
// enforces, for one that is too large to compile at all.
func compileOutline(doc *source.Document) *program.Policy {
	outline := *doc
	outline.Value = (*value.Arena)(nil).With(doc.Value, "spec", outlineOfSpec(doc.Value.Get("spec")))
	compiled := &program.Policy{Stored: true}
	compileInto(&outline, compiled)
	return compiled
}

func outlineOfSpec(written value.Value) value.Value {
	var arena *value.Arena
	spec := withOnly(written, "failurePolicy", "webhookConfiguration", "webhookTimeoutSeconds", "admission", "validationFailureAction",
		"validationFailureActionOverrides", "matchConstraints", "validationActions", "evaluation", "autogen", "targetMatchConstraints")
	var rules []value.Value
	for _, rule := range written.Get("rules").Items() {
		rules = append(rules, outlineOfRule(rule))
	}
	if rules != nil {
		spec = arena.With(spec, "rules", value.OfItems(rules[:min(len(rules), maxRules)]))
	}
	return spec
}

var (
	emptyPattern = value.MustParse(`{"kind": "*"}`)
	emptyPatch   = value.MustParse(`{"patchStrategicMerge": {"metadata": {}}}`)
)

// outlineOfRule gives a rule the smallest body of its type.
func outlineOfRule(rule value.Value) value.Value {
	var arena *value.Arena
	outline := withOnly(rule, "name", "match", "exclude")
	validate, mutate := rule.Get("validate"), rule.Get("mutate")
	actions := withOnly(validate, "failureAction", "failureActionOverrides")
	switch {
	case validate.Get("deny").Exists() || validate.Get("foreach").Exists() || validate.Get("cel").Exists():
		return arena.With(outline, "validate", arena.With(actions, "deny", value.EmptyObject))
	case rule.Get("verifyImages").Len() > 0:
		return arena.With(outline, "verifyImages", outlineOfChecks(rule.Get("verifyImages")))
	case validate.Len() > 0:
		return arena.With(outline, "validate", arena.With(actions, "pattern", emptyPattern))
	case mutate.Len() > 0:
		return arena.With(outline, "mutate", arena.With(emptyPatch, "targets", mutate.Get("targets")))
	}
	return arena.With(outline, "generate", withOnly(rule.Get("generate"), "apiVersion", "kind", "name"))
}

var anyImage = value.MustParse(`{"imageReferences": ["*"]}`)

// outlineOfChecks keeps only the actions of verifyImages.
func outlineOfChecks(checks value.Value) value.Value {
	var outlines []value.Value
	for _, check := range checks.Items() {
		outline := (*value.Arena)(nil).With(anyImage, "failureAction", check.Get("failureAction"))
		if !slices.ContainsFunc(outlines, func(other value.Value) bool { return value.Equal(other, outline) }) && len(outlines) < maxActions {
			outlines = append(outlines, outline)
		}
	}
	return value.OfItems(outlines)
}

// maxActions is Audit and Enforce in both spellings, and none.
const maxActions = 5
