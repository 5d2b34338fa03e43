package formats

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/stile-policy/stile/webhook/internal/cli/suite"
)

// TestRun is a run of stile test, and what to show of it.
type TestRun struct {
	Cases []*suite.Case
	// FailOnly leaves out the rows that pass, and Detailed adds the rules' messages.
	FailOnly, Detailed bool
}

// TestFormats are the writers of a test run, by the names of their formats.
var TestFormats = map[string]func(io.Writer, TestRun) error{
	"json": testJSON, "yaml": testYAML, "markdown": testMarkdown, "junit": testJUnit,
}

// testRow has the keys of Kyverno's rows, and the place in the files.
type testRow struct {
	ID       int    `json:"ID"`
	Policy   string `json:"POLICY"`
	Rule     string `json:"RULE"`
	Resource string `json:"RESOURCE"`
	Result   string `json:"RESULT"`
	Reason   string `json:"REASON"`
	Message  string `json:"Message,omitempty"`
	File     string `json:"FILE"`
	Line     int    `json:"LINE,omitempty"`

	manifest, name string
	broken, waived bool
}

const rowPassed, rowFailed = "Pass", "Fail"

// rows has one for each error in a file, and one for each check.
func (run TestRun) rows() []testRow {
	rows := []testRow{}
	add := func(row testRow) {
		if !run.FailOnly || row.Result == rowFailed {
			row.ID = len(rows) + 1
			rows = append(rows, row)
		}
	}
	for _, c := range run.Cases {
		for _, d := range c.Diagnostics {
			if !d.Warning {
				add(testRow{
					Result: rowFailed, Reason: d.Message, File: cmp.Or(d.Position.File, c.Path), Line: d.Position.Line,
					manifest: c.Path, name: strings.TrimPrefix(d.Error(), ": "), broken: true,
				})
			}
		}
		for i := range c.Checks {
			add(run.rowOf(c, &c.Checks[i]))
		}
	}
	return rows
}

func (run TestRun) rowOf(c *suite.Case, check *suite.Check) testRow {
	row := testRow{
		Policy: check.Policy, Rule: check.Rule, Resource: check.Path, Result: rowPassed, Reason: "Ok",
		File: c.Path, Line: check.Position.Line, manifest: c.Path, name: check.Subject(),
	}
	if check.Failure != "" {
		row.Result, row.Reason = rowFailed, check.Failure
	} else if check.Waived != "" {
		row.Reason, row.waived = "accepted: "+check.Waived, true
	}
	if run.Detailed && check.Result != nil {
		row.Message = check.Result.Message
	}
	return row
}

func testJSON(out io.Writer, run TestRun) error { return WriteJSON(out, run.rows()) }

func testYAML(out io.Writer, run TestRun) error {
	return AsYAML.write(out, run.rows())
}

func testMarkdown(out io.Writer, run TestRun) error {
	var table strings.Builder
	line := func(message string, cells ...string) {
		if run.Detailed {
			cells = append(cells, message)
		}
		for _, cell := range cells {
			table.WriteString("| " + markdownText(cell) + " ")
		}
		table.WriteString("|\n")
	}
	line("MESSAGE", "ID", "POLICY", "RULE", "RESOURCE", "RESULT", "REASON", "FILE")
	line("---", "---", "---", "---", "---", "---", "---", "---")
	for _, row := range run.rows() {
		line(row.Message, fmt.Sprint(row.ID), row.Policy, row.Rule, row.Resource, row.Result, row.Reason, row.File)
	}
	_, err := io.WriteString(out, table.String())
	return err
}

// markdownText keeps text from ending its cell or becoming markup.
func markdownText(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			r = ' '
		} else if strings.ContainsRune("\\|`*_~[]<>&$", r) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return escaped.String()
}

// testJUnit writes a suite for each manifest. A row that a lenient run accepts is skipped.
func testJUnit(out io.Writer, run TestRun) error {
	report := junitReport{Name: "stile test"}
	var cases []junitCase
	rows := run.rows()
	for i, row := range rows {
		c := junitCase{Name: row.name, File: row.File, Line: row.Line, Output: row.Message}
		switch reason := (&junitReason{Message: row.Reason}); {
		case row.broken:
			c.Error = reason
		case row.Result == rowFailed:
			c.Failure = reason
		case row.waived:
			c.Skipped = reason
		}
		if cases = append(cases, c); i+1 == len(rows) || rows[i+1].manifest != row.manifest {
			report.add(row.manifest, cases)
			cases = nil
		}
	}
	return report.write(out)
}
