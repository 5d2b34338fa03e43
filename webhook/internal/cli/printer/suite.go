package printer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/suite"
)

// Cases prints a line for each case and the reason for each failed check, then
// the totals. With failOnly it leaves out the cases that passed.
func (t *Text) Cases(cases []*suite.Case, failOnly bool) {
	for _, c := range cases {
		if !failOnly || !c.Passed() {
			t.testCase(c, t.options.Detailed && !failOnly)
		}
	}
	summary := suite.Summarize(cases)
	total := span{green, count(summary.Cases, "case", "cases") + " passed"}
	if summary.FailedCases > 0 {
		total = span{red, fmt.Sprintf("%d of %s failed", summary.FailedCases, count(summary.Cases, "case", "cases"))}
	}
	t.line(0)
	t.unchecked(cases, summary)
	// Scripts match the start of this line of Kyverno's.
	t.line(0, span{bold, fmt.Sprintf("Test Summary: %d tests passed and %d tests failed", summary.Checks-summary.FailedChecks, summary.FailedChecks)},
		span{plain, "; "}, total)
}

// unchecked explains the rows on which Stile and Kyverno part ways.
func (t *Text) unchecked(cases []*suite.Case, summary suite.Summary) {
	if summary.Unchecked == 0 {
		return
	}
	tests := count(summary.Unchecked, "test", "tests")
	for _, c := range cases {
		if slices.ContainsFunc(c.Checks, func(check suite.Check) bool { return check.Waived != "" }) {
			t.line(0, span{yellow, "--lenient accepted " + tests + " that checked nothing; --detailed-results lists each"})
			return
		}
	}
	t.line(0, span{yellow, tests + " checked nothing, which kyverno test counts as a pass; so does --lenient"})
}

func (t *Text) testCase(c *suite.Case, detailed bool) {
	verdict, size := span{green, "ok   "}, count(len(c.Checks), "test", "tests")
	if !c.Passed() {
		verdict = span{red, "FAIL "}
	}
	if c.Broken() {
		size = "not run"
	}
	t.line(0, verdict, span{plain, c.Path}, span{faint, " (" + size + ")"})
	t.diagnostics(2, c.Diagnostics)
	for _, check := range c.Checks {
		switch {
		case check.Failure != "":
			t.failedCheck(check)
		case !detailed:
		case check.Waived != "":
			t.line(2, span{plain, check.Position.String() + ": " + check.Subject() + ": "}, span{yellow, "accepted: " + check.Waived})
		default:
			t.line(2, span{plain, check.Subject() + ": "}, span{green, strings.TrimPrefix(string(check.Want)+", as expected", ", ")})
		}
	}
}

func (t *Text) failedCheck(check suite.Check) {
	const indent = 4
	t.line(2, span{plain, check.Position.String() + ": "}, span{bold, check.Subject()}, span{plain, ": "}, span{red, check.Failure})
	switch {
	case check.GotObject != nil:
		t.line(indent, span{red, "- expected"}, span{plain, "  "}, span{green, "+ actual"})
		t.diff(indent, check.WantObject, check.GotObject)
	case check.Result != nil && check.Result.Status != engine.StatusPass:
		t.reasons(indent, check.Result)
	}
}
