package printer

import (
	"fmt"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/lint"
)

// Lint prints each finding with its line, then the totals. fixed counts the edits that were made.
func (t *Text) Lint(found lint.Report, fixed int) {
	var errors, fixable int
	for _, f := range found.Findings {
		f.Message += " [" + f.ID + "]"
		t.Diagnostics(engine.Diagnostics{f.Diagnostic})
		t.line(0)
		if !f.Warning {
			errors++
		}
		if f.IsFixable() {
			fixable++
		}
	}
	if found.Unchecked != nil {
		t.line(0, span{faint, "The fields of these kinds were not checked: " + strings.Join(found.Unchecked, ", ") + ". Name the files of their CRDs too, or add --cluster."})
	}
	summary := fmt.Sprintf("%s and %s in %s.", count(errors, "error", "errors"), count(len(found.Findings)-errors, "warning", "warnings"), count(found.Policies, "policy", "policies"))
	if fixed > 0 {
		summary = "Made " + count(fixed, "edit", "edits") + ". Left: " + summary
	} else if fixable > 0 {
		summary += fmt.Sprintf(" In files, --fix can mend %d of them.", fixable)
	}
	t.line(0, span{bold, summary})
}
