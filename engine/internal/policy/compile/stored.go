package compile

import (
	"slices"
	"strings"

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
	isOtherError := func(d diag.Diagnostic) bool { return isError(d) && d.Feature != "verifyImages" }
	// If images are all that is wrong, the other rules run. A long report may have left errors out.
	if slices.ContainsFunc(diagnostics, isOtherError) || report.Count() > len(diagnostics) {
		compiled.Broken = reason
		compiled.Memory.Bytes += len(reason)
	}
	makeStandIns(doc.Value, compiled)
	return compiled, diagnostics
}

// makeStandIns replaces the rules that cannot run, which in a broken policy are all.
func makeStandIns(doc value.Value, compiled *program.Policy) {
	compiled.HasStandIns = true
	imageChecks := imageChecksByRule(doc)
	for i := range compiled.Rules {
		rule := &compiled.Rules[i]
		if rule.Phases == 0 {
			standInForImages(rule, imageChecks[rule.Name])
		}
		if compiled.Broken != "" {
			*rule = standIn(rule)
		}
	}
	if compiled.ID.Group == "kyverno.io" {
		compiled.Bounds = boundsOf(compiled)
	}
}

// standIn keeps what a rule matches, and whether it would enforce.
func standIn(rule *program.Rule) program.Rule {
	kept := program.Rule{
		Name: rule.Name, Match: rule.Match, Exclude: rule.Exclude, Phases: rule.Phases, ForControllers: rule.ForControllers, Images: rule.Images,
	}
	if rule.Match == nil {
		kept.Script = rule.Script // Only its matching is run.
	}
	if rule.Images != nil && !slices.ContainsFunc(rule.Extractors, hasFilter) {
		kept.Extractors = rule.Extractors
	} else if rule.Images != nil {
		kept.Images = nil // The filter may be what does not compile, so any image may be named.
	}
	if rule.Phases.Has(program.Validate) {
		kept.Validation = new(program.Validation)
		if rule.Validation != nil {
			kept.Validation.Action, kept.Validation.IsDeny = rule.Validation.Action, rule.JudgesDeletion()
		}
	}
	return kept
}

func hasFilter(extractor program.Extractor) bool { return extractor.Filter != nil }

// imageChecksByRule gives the verifyImages of each rule, by its name. Rules of one name share theirs.
func imageChecksByRule(doc value.Value) map[string][]value.Value {
	checks := map[string][]value.Value{}
	for _, rule := range doc.At("spec", "rules").Items() {
		name := rule.Get("name").Str()
		checks[name] = append(checks[name], rule.Get("verifyImages").Items()...)
	}
	return checks
}

// standInForImages makes a validate rule of one that has no body which Stile can run.
func standInForImages(rule *program.Rule, checks []value.Value) {
	rule.Phases, rule.Validation = program.Validate, new(program.Validation)
	if checks == nil {
		return
	}
	rule.Images = new(program.ImageFilter)
	if rule.Match != nil {
		rule.Script = program.Unverified{}
	}
	for _, check := range checks {
		if strings.EqualFold(check.Get("failureAction").Str(), "Enforce") {
			rule.Validation.Action.Mode = program.Enforce
		}
		n := cursor.Detached(check, new(cursor.Report))
		references := n.Field("imageReferences").Strings()
		if older := n.Field("image").String(); older != "" {
			references = append(references, older)
		}
		if references == nil || n.Report().Failed() {
			references = []string{"*"}
		}
		rule.Images.Checks = append(rule.Images.Checks, program.ImageCheck{References: references, Skipped: n.Field("skipImageReferences").Strings()})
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
