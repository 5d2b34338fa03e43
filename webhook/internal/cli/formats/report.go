// Package formats writes the results of `stile apply` and `stile scan` for other programs.
package formats

import (
	"io"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
)

// Report is one format of a command's results. It encodes each outcome as it comes,
// into a spool, so that it keeps none in memory.
type Report interface {
	Add(outcome *offline.Outcome) error
	// Write writes the whole report, once every outcome is added.
	Write(out io.Writer, run Run) error
}

// Run is what one command found, apart from its outcomes.
type Run struct {
	Diagnostics       engine.Diagnostics
	Policies, Objects int
	// Counts are of all results, also those that `stile scan` adds to no report.
	Counts offline.Counts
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
