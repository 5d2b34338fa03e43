package printer

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/formats"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/input/spool"
)

type outcomesReport struct {
	file *spool.File
	text *Text
}

// Outcomes returns a report of the failures and changes of each resource, with its
// trace if it has one, then the totals.
func Outcomes(file *spool.File, options Options) formats.Report {
	return &outcomesReport{file, NewText(file, options)}
}

func (r *outcomesReport) Add(outcome *offline.Outcome) error {
	if outcome.Err != nil || outcome.IsPinned || len(outcome.Trace) > 0 || slices.ContainsFunc(outcome.Results, r.text.shows) {
		r.text.outcome(outcome)
	}
	return r.text.Flush()
}

func (r *outcomesReport) Write(out io.Writer, run formats.Run) error {
	r.text.totals(run)
	err := r.text.Flush()
	if err != nil {
		return err
	}
	_, err = io.Copy(out, r.file.Reader())
	return err
}

func (t *Text) totals(run formats.Run) {
	counts := run.Counts
	t.line(0, span{plain, fmt.Sprintf("Applied %s to %s.", count(run.Policies, "policy", "policies"), count(run.Objects, "resource", "resources"))})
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
	if outcome.IsPinned {
		t.line(2, span{statusStyles[engine.StatusPass], "pin    "}, span{plain, "image digests"})
		t.change(object, outcome.Object)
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
