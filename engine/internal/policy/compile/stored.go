package compile

import (
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/input/diag"
	"github.com/stile-policy/stile/engine/internal/input/source"
	"github.com/stile-policy/stile/engine/internal/policy/program"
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
	isError := func(d diag.Diagnostic) bool { return !d.Warning }
	reason := "the policy does not compile: " + diagnostics[slices.IndexFunc(diagnostics, isError)].Message
	if report.IsTooLarge() && compiled.ID.Namespace != "" {
		return StandIn(compiled, reason), diagnostics
	}
	if len(compiled.Rules) == 0 {
		compiled = compileOutline(doc)
	}
	if len(compiled.Rules) == 0 || compiled.ID.Name == "" {
		return nil, diagnostics
	}
	compiled.Broken = reason
	compiled.Memory.Bytes += len(reason)
	makeStandIns(doc.Value, compiled)
	return compiled, diagnostics
}

// makeStandIns replaces the rules of a policy that is broken.
func makeStandIns(doc value.Value, compiled *program.Policy) {
	written := map[string]value.Value{}
	for _, rule := range doc.At("spec", "rules").Items() {
		written[rule.Get("name").Str()] = rule
	}
	for i := range compiled.Rules {
		rule := &compiled.Rules[i]
		if rule.Phases == 0 {
			assumeValidation(rule, written[rule.Name].Get("verifyImages"))
		}
		*rule = standIn(rule)
	}
	if compiled.ID.Group == "kyverno.io" {
		compiled.Bounds = boundsOf(compiled)
	}
}

// standIn keeps what a rule matches, and whether it would enforce.
func standIn(rule *program.Rule) program.Rule {
	kept := program.Rule{Name: rule.Name, Match: rule.Match, Exclude: rule.Exclude, Phases: rule.Phases, ForControllers: rule.ForControllers}
	if rule.Match == nil {
		kept.Script = rule.Script // Only its matching is run.
	}
	if rule.VerifiesImages {
		// Its script only says which images it names.
		kept.Phases, kept.VerifiesImages, kept.Script, kept.Extractors = program.Validate, true, rule.Script, rule.Extractors
	}
	if rule.Phases.Has(program.Validate) {
		kept.Validation = new(program.Validation)
		if rule.Validation != nil {
			kept.Validation.Action, kept.Validation.IsDeny = rule.Validation.Action, rule.JudgesDeletion()
		}
	}
	return kept
}

// assumeValidation makes a validate rule of one that has no body which this program can compile.
func assumeValidation(rule *program.Rule, verifyImages value.Value) {
	rule.Phases, rule.Validation = program.Validate, new(program.Validation)
	if mentions(verifyImages, "Enforce", "enforce") {
		rule.Validation.Action.Mode = program.Enforce
	}
}

func compileMatchConditions(n cursor.Node, p *program.Policy) {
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
		for _, extension := range extensions {
			if extension.Conditions != nil && len(items) > 0 {
				p.Conditions = extension.Conditions(n)
			}
		}
	}
}
