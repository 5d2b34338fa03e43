package migrate

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/base/clip"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/k8s/policygroup"
)

const maxExplanationLines = 24

// explain gives both engines' messages, and Stile's steps through the rule.
func (r *comparison) explain(ctx context.Context, o object, theirs claim, ours offline.Result) (lines []string) {
	if theirs.message != "" {
		lines = append(lines, "Kyverno: "+theirs.message)
	}
	if ours.Message != "" {
		lines = append(lines, "Stile: "+clip.Message(ours.Message))
	}
	if o.ID.Kind == "Secret" { // The steps show values.
		return lines
	}
	var add func(indent string, steps []engine.Step)
	add = func(indent string, steps []engine.Step) {
		for _, step := range steps {
			if step.Type == "rule" && theirs.rule != "" && step.Subject != theirs.rule || step.Type == "policy" && step.Steps == nil && step.Detail == "" {
				continue
			}
			if step.Type == "context" || step.Type == "variable" && theirs.policy.Asks(engine.QueryAPICall, engine.QueryGlobalContext) {
				step.Detail = "" // It may be a Secret that was looked up, and this output ends in the logs of pipelines.
			}
			line := strings.TrimSpace(step.Type + " " + step.Subject)
			if step.Type == "match" { // Its subject says whether it is match or exclude.
				line = step.Subject
			}
			for _, part := range []string{step.Outcome, strings.TrimSpace(step.Detail)} {
				if part != "" {
					line += ": " + part
				}
			}
			lines = append(lines, indent+clip.Message(line))
			add(indent+"  ", step.Steps)
		}
	}
	add("", r.alone(ctx, o, theirs.policy, engine.Create, true).Trace)
	if len(lines) > maxExplanationLines {
		lines = append(lines[:maxExplanationLines], "(stile why has the rest)")
	}
	return lines
}

var (
	wildcardKey = regexp.MustCompile(`"(=\()?(labels|annotations)\)?":\{[^{}]*"[^"]*[*?][^"]*":`)
	metadataKey = regexp.MustCompile(`/metadata/(?:labels|annotations)/([^/]+)`)
	missingName = regexp.MustCompile(`no such key: name(space)?\b`)
	outage      = regexp.MustCompile(`(?i)connection refused|no such host|timeout|deadline exceeded|\b50[0234]\b`)
)

// namedDifference gives the deliberate difference whose cause the two results, the policy and the object show, or "".
func (r *comparison) namedDifference(o object, theirs claim, ours offline.Result) string {
	p, text := theirs.policy, string(theirs.policy.Doc.JSON())
	fails := func(status engine.Status) bool { return status == engine.StatusFail || status == offline.StatusWarn }
	isCEL, isTheirError := p.ID.Group == policygroup.CEL || strings.Contains(text, `"cel":{`), theirs.status == engine.StatusError
	isController := o.ID.Kind != "Pod" && strings.Contains(string(o.JSON), `"template":{`)
	switch {
	case theirs.status == engine.StatusSkip && r.isForAdmissionOnly(theirs.exceptions):
		return "an exception with background: false is left out of scans (docs/compatibility.md)"
	case fails(theirs.status) && ours.Status == engine.StatusPass && strings.Contains(theirs.message, `"privileged:`):
		return "the level privileged allows everything (docs/compatibility.md)"
	case theirs.status == engine.StatusPass && fails(ours.Status) && wildcardKey.MatchString(text) && failsAtUnwrittenKey(ours, text):
		return "wildcard-keys (docs/compatibility.md)"
	case fails(theirs.status) && ours.Status == engine.StatusError && p.VerifiesImages(ours.Rule) && outage.MatchString(theirs.message) && outage.MatchString(ours.Message):
		return "an outage is an error (docs/images.md)"
	case !isCEL:
		return ""
	case isTheirError && isController && missingName.MatchString(theirs.message):
		return "controller-name (docs/cel.md)"
	case isTheirError && isController && strings.Contains(theirs.message, "no such key: metadata"):
		return "template-metadata (docs/cel.md)"
	case isTheirError && fails(ours.Status) && p.spec.FailurePolicy == "Ignore":
		return "error-then-failure (docs/cel.md)"
	case fails(theirs.status) && ours.Status == engine.StatusError && strings.Contains(theirs.message, "resulted in error"):
		return "error-under-ignore (docs/cel.md)"
	}
	return ""
}

// isForAdmissionOnly takes the names of exceptions, as a report lists them.
func (r *comparison) isForAdmissionOnly(names string) bool {
	return slices.ContainsFunc(r.stored.exceptions, func(e *policy) bool {
		return slices.Contains(items(names), e.ID.Name) && e.spec.Background != nil && !*e.spec.Background
	})
}

// failsAtUnwrittenKey reports whether only a wildcard can have led to the label or annotation that fails.
func failsAtUnwrittenKey(result offline.Result, policyText string) bool {
	return slices.ContainsFunc(result.Violations, func(v engine.Violation) bool {
		found := metadataKey.FindStringSubmatch(v.Path)
		return found != nil && !strings.Contains(policyText, `"`+strings.ReplaceAll(found[1], "~1", "/")+`"`)
	})
}
