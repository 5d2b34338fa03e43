// Package formats writes the results of `stile apply` and `stile scan` for other programs.
package formats

import (
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
)

// Run is all that one command found.
type Run struct {
	Outcomes    []*offline.Outcome
	Diagnostics engine.Diagnostics
	// Scan is set for `stile scan`, whose Outcomes have only what fails.
	Scan *Scan
}

// Scan counts all that was judged.
type Scan struct {
	Policies, Objects int
	Counts            offline.Counts
}

func (r *Run) counts() offline.Counts {
	if r.Scan != nil {
		return r.Scan.Counts
	}
	return offline.Count(r.Outcomes)
}

// summary counts results, as in a PolicyReport.
type summary struct {
	Pass  int `json:"pass"`
	Fail  int `json:"fail"`
	Warn  int `json:"warn"`
	Error int `json:"error"`
	Skip  int `json:"skip"`
}

func summarize(c offline.Counts) summary {
	return summary{c[engine.StatusPass], c[engine.StatusFail], c[offline.StatusWarn], c[engine.StatusError], c[engine.StatusSkip]}
}

// Describe words a violation, without its path.
func Describe(violation engine.Violation) string {
	switch {
	case violation.Found != "":
		return "found " + violation.Found + ", expected " + violation.Expected
	case violation.Path != "":
		return "found nothing, expected " + violation.Expected
	}
	return "expected " + violation.Expected
}

func describeAt(violation engine.Violation) string {
	return strings.TrimPrefix(violation.Path+": ", ": ") + Describe(violation)
}
