package printer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/formats"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
)

// Outcomes prints the failures and changes of each resource, with its trace if
// it has one, then the totals.
func (t *Text) Outcomes(outcomes []*offline.Outcome, policies int) {
	for _, outcome := range outcomes {
		if outcome.Err != nil || len(outcome.Trace) > 0 || slices.ContainsFunc(outcome.Results, t.shows) {
			t.outcome(outcome)
		}
	}
	t.totals(offline.Count(outcomes), policies, len(outcomes))
}

func (t *Text) totals(counts offline.Counts, policies, resources int) {
	t.line(0, span{plain, fmt.Sprintf("Applied %s to %s.", count(policies, "policy", "policies"), count(resources, "resource", "resources"))})
	// Scripts match this line of Kyverno's.
	t.line(0, span{bold, fmt.Sprintf("pass: %d, fail: %d, warn: %d, error: %d, skip: %d",
		counts[engine.StatusPass], counts[engine.StatusFail], counts[offline.StatusWarn], counts[engine.StatusError], counts[engine.StatusSkip])})
}

func (t *Text) shows(result offline.Result) bool {
	quiet := result.Status == engine.StatusSkip || result.Status == engine.StatusPass && result.Type == engine.RuleValidate
	return t.options.Detailed || !quiet
}

// passLabels say what a rule does when it passes.
var passLabels = map[engine.RuleType]string{
	engine.RuleMutate: "mutate", engine.RuleMutateExisting: "mutate", engine.RuleGenerate: "create", engine.RuleCleanup: "delete",
}

const resultIndent = 9

func (t *Text) outcome(outcome *offline.Outcome) {
	resource := outcome.Resource
	t.line(0, span{bold, resource.ID.String()}, span{faint, " (" + resource.Doc.Position("").String() + ")"})
	if outcome.Err != nil {
		t.line(2, span{red, "error  "}, span{plain, outcome.Err.Error()})
	}
	object := resource.JSON
	for _, result := range outcome.Results {
		if t.shows(result) {
			t.result(&result, object)
		}
		if result.Object != nil {
			object = result.Object
		}
	}
	if len(outcome.Trace) > 0 {
		t.line(2, span{bold, "explanation"})
		t.steps("", byPolicy(outcome.Trace))
	}
	t.line(0)
}

// result prints what a rule made of object.
func (t *Text) result(result *offline.Result, object []byte) {
	label := string(result.Status)
	if action, acts := passLabels[result.Type]; acts && result.Status == engine.StatusPass {
		label = action
	}
	t.line(2, span{statusStyles[result.Status], fmt.Sprintf("%-7s", label)}, span{plain, result.RuleID()})
	switch {
	case result.Status != engine.StatusPass:
		t.reasons(resultIndent, result)
	case result.Type == engine.RuleMutate:
		t.change(object, result.Object)
	case result.Type == engine.RuleMutateExisting:
		t.line(resultIndent, span{plain, "target "}, span{bold, identify(result.Target).String()})
		t.change(result.Target, result.PatchedTarget)
	}
	for _, generated := range result.Generated {
		t.line(resultIndent, span{bold, identify(generated).String()})
		for text := range strings.Lines(asYAML(formats.HideSecret(generated, nil))) {
			t.line(resultIndent, span{green, "+" + strings.TrimSuffix(text, "\n")})
		}
	}
}

func (t *Text) change(before, after []byte) {
	t.diff(resultIndent, formats.HideSecret(before, nil), formats.HideSecret(after, before))
}

func identify(object []byte) offline.ResourceID {
	docs, _ := engine.ParseFile("", object)
	if len(docs) == 0 {
		return offline.ResourceID{}
	}
	return offline.ResourceID{Kind: docs[0].Kind(), Namespace: docs[0].Namespace(), Name: docs[0].Name()}
}
