package migrate

import (
	"fmt"
	"strings"
	"unicode"
)

// oneLine keeps text from the cluster or a log from forging a line of the report.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}

// Text is the report for people. It has the values unless they were written to a file.
func (r *Report) Text(valuesFile string) string {
	var out strings.Builder
	line := func(format string, args ...any) { out.WriteString(oneLine(fmt.Sprintf(format, args...)) + "\n") }
	if r.Values != "" && valuesFile == "" {
		out.WriteString("Helm values:\n\n")
		for text := range strings.SplitSeq(strings.TrimSuffix(r.Values, "\n"), "\n") {
			line("  %s", text)
		}
		line("")
	}
	for _, f := range r.Findings {
		line("%-9s  %s: %s: %s", f.Level, f.Area, f.Subject, f.Message)
		for _, step := range f.Explanation {
			line("%11s  %s", "", step)
		}
		if f.Named != "" {
			line("%11sA deliberate difference: %s", "", f.Named)
		}
		if f.Remedy != "" {
			line("%11sTo mend: %s", "", f.Remedy)
		}
	}
	if more := r.Counts[Different] + r.Counts[Unchecked] + r.Counts[Note] - len(r.Findings); more > 0 {
		line("%d more are not listed.", more)
	}
	targets := map[string]string{proposed: "a Stile with the Helm values of this check", planned: "a Stile with the planned values", installed: "the installed Stile"}
	line("")
	line("Policies: %d of %s, for %s.", r.Policies, strings.Join(r.Groups, " and "), targets[r.Target])
	results := r.Results
	line("Reports:  %d of Kyverno's, and %d that Stile wrote. Objects judged: %d.", results.Reports, results.ReportsByStile, results.Objects)
	line("Results:  %d same, %d different, %d stale, %d only from admission, %d not in a report.",
		results.Same, results.Different, results.Stale, results.AdmissionOnly, results.Unreported)
	if requests := r.Requests; requests != nil {
		line("Requests: %d same, %d different, %d refused by others. Of %d decisions, %d could not be paired and %d are outside the audit log.",
			requests.Same, requests.Different, requests.RefusedByOthers, requests.Decisions, requests.Unpaired, requests.Outside)
	} else {
		line("Requests: not compared, without --decision-log and --audit-log.")
	}
	if r.Values != "" && valuesFile != "" {
		line("Values:   written to %s.", valuesFile)
	}
	line("")
	if r.Go {
		line("GO. Next:")
	} else {
		line("NO-GO: %d different, %d unchecked. Next:", r.Counts[Different], r.Counts[Unchecked])
	}
	for _, command := range r.Next {
		line("  %s", command)
	}
	return out.String()
}
