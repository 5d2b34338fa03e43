package printer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/lint"
)

// Lint prints each finding with its line, each deprecated spelling once, and then the totals.
// fixed counts the edits that were made.
func (t *Text) Lint(found lint.Report, fixed int, withExamples bool) {
	var errors, warnings, fixable int
	var deprecated []lint.Finding
	for _, f := range found.Findings {
		if f.IsFixable() {
			fixable++
		}
		switch {
		case f.ID == "deprecated":
			deprecated = append(deprecated, f)
			continue
		case f.Warning:
			warnings++
		default:
			errors++
		}
		f.Message += " [" + f.ID + "]"
		t.Diagnostics(engine.Diagnostics{f.Diagnostic})
		if withExamples && f.Example != nil {
			t.lintExample(f.Example)
		}
		t.line(0)
	}
	warnings += t.spellings(deprecated)
	if found.Unchecked != nil {
		t.line(0, span{faint, "The fields of these kinds were not checked: " + strings.Join(found.Unchecked, ", ") + ". Name the files of their CRDs too, or add --cluster."})
	}
	summary := fmt.Sprintf("%s and %s in %s.", count(errors, "error", "errors"), count(warnings, "warning", "warnings"), count(found.Policies, "policy", "policies"))
	if fixed > 0 {
		summary = "Made " + count(fixed, "edit", "edits") + ". Left: " + summary
	} else if fixable > 0 {
		summary += fmt.Sprintf(" In files, --fix can mend %s.", count(fixable, "place", "places"))
	}
	if !withExamples && slices.ContainsFunc(found.Findings, func(f lint.Finding) bool { return !f.Warning && f.Example != nil }) {
		summary += " --examples prints the resources that show them."
	}
	t.line(0, span{bold, summary})
}

// spellings prints a line for each spelling, at its first place, and counts them.
func (t *Text) spellings(findings []lint.Finding) int {
	places := map[string]int{}
	var firsts []lint.Finding
	for _, f := range findings {
		if places[f.Message] == 0 {
			firsts = append(firsts, f)
		}
		places[f.Message]++
	}
	for _, f := range firsts {
		text := fmt.Sprintf("%s: warning: %s, in %s; %s [%s]", f.Position, f.Message, count(places[f.Message], "place", "places"), f.Suggestion, f.ID)
		t.line(0, span{yellow, text})
	}
	if len(firsts) > 0 {
		t.line(0)
	}
	return len(firsts)
}

func (t *Text) lintExample(e *lint.Example) {
	const margin = "      = "
	request, object := string(e.Request.Operation), e.Request.Object
	if e.Request.Subresource != "" {
		request += " of " + e.Request.Subresource
	}
	if object == nil {
		object = e.Request.OldObject
	}
	claim := fmt.Sprintf("gives %s, and seems meant to give %s", cmp.Or(e.Result, "no result"), cmp.Or(e.Meant, "no result"))
	if e.Result == e.Meant {
		claim = "writes something else than it seems meant to"
	}
	t.line(0, span{plain, margin + "on this " + request + " it " + claim + ":"})
	t.line(0, span{plain, "        " + string(object)})
	if e.NamespaceLabels != nil {
		t.line(0, span{plain, margin + "its namespace has the labels " + string(e.NamespaceLabels)})
	}
}
