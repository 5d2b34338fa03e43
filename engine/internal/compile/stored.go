package compile

import (
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/diag"
	"github.com/stile-policy/stile/engine/internal/policy"
	"github.com/stile-policy/stile/engine/internal/program"
	"github.com/stile-policy/stile/engine/internal/source"
	"github.com/stile-policy/stile/engine/internal/value"
)

// Stored compiles a policy that a cluster holds. With an error it gives a
// stand-in, or nil if the policy has no rules to stand in for.
func Stored(doc *source.Document) (*program.Policy, []diag.Diagnostic) {
	compiled := &program.Policy{Stored: true}
	report := compileInto(doc, compiled)
	diagnostics := report.Diagnostics(doc)
	if !report.Failed() {
		return compiled, diagnostics
	}
	if len(compiled.Rules) == 0 || compiled.ID.Name == "" {
		return nil, diagnostics
	}
	first := diagnostics[slices.IndexFunc(diagnostics, func(d diag.Diagnostic) bool { return !d.Warning })]
	compiled.Broken = strings.Clone("the policy does not compile: " + first.Message)
	for i := range compiled.Rules {
		compiled.Rules[i] = standIn(&compiled.Rules[i], doc.Value)
	}
	if compiled.ID.Group == "kyverno.io" {
		compiled.Reach = reachOf(compiled)
	}
	return compiled, diagnostics
}

// standIn keeps what a rule matches, and whether it would enforce.
func standIn(rule *program.Rule, doc value.Value) program.Rule {
	kept := program.Rule{Name: rule.Name, Match: rule.Match, Exclude: rule.Exclude, Type: rule.Type, ForControllers: rule.ForControllers}
	if rule.Match == nil {
		kept.Script = rule.Script // Only its matching is run.
	}
	if kept.Type == 0 || kept.Type == program.Validate {
		kept.Type, kept.Validation = program.Validate, &program.Validation{}
		if rule.Validation != nil {
			kept.Validation.Action = rule.Validation.Action
		} else if verifiesImagesStrictly(doc, rule.Name) {
			kept.Validation.Action.Mode = program.Enforce
		}
	}
	return kept
}

func verifiesImagesStrictly(doc value.Value, ruleName string) bool {
	return slices.ContainsFunc(doc.At("spec", "rules").Items(), func(rule value.Value) bool {
		return rule.Get("name").Str() == ruleName && slices.ContainsFunc(rule.Get("verifyImages").Items(), func(check value.Value) bool {
			return strings.EqualFold(check.Get("failureAction").Str(), "Enforce")
		})
	})
}

func compileMatchConditions(n policy.Node, p *program.Policy) {
	const most = 64
	items := n.Items()
	switch {
	case len(items) > 0 && !p.Stored:
		n.Refuse("webhookConfiguration.matchConditions")
	case len(items) > most:
		n.Errorf("a webhook can have at most %d matchConditions", most)
	default:
		for _, item := range items {
			item.Allow("name", "expression")
			p.MatchConditions = append(p.MatchConditions, program.MatchCondition{
				Name: item.Field("name").Required().String(), Expression: item.Field("expression").Required().String(),
			})
		}
	}
}
