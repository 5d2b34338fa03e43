package formats

import (
	"encoding/xml"
	"io"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/input/spool"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	XMLName xml.Name `xml:"testsuite"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string       `xml:"name,attr"`
	Class   string       `xml:"classname,attr"`
	File    string       `xml:"file,attr,omitempty"`
	Line    int          `xml:"line,attr,omitempty"`
	Failure *junitReason `xml:"failure"`
	Error   *junitReason `xml:"error"`
	Skipped *junitReason `xml:"skipped"`
	Output  string       `xml:"system-out,omitempty"`
}

type junitReason struct {
	Message string `xml:"message,attr"`
	Detail  string `xml:",chardata"`
}

type junitResults struct {
	totals junitCounts
	suites *spool.File
}

// JUnit returns a report with a suite for each resource and a case for each result.
// The errors in the inputs are a suite too.
func JUnit(file *spool.File) Report { return &junitResults{suites: file} }

func (r *junitResults) Add(outcome *offline.Outcome) error {
	var cases []junitCase
	place := &locator{Outcome: outcome}
	if outcome.Err != nil {
		cases = append(cases, junitCase{Name: "request", Error: &junitReason{Message: outcome.Err.Error()}})
	}
	for i := range outcome.Results {
		cases = append(cases, newJUnitCase(place, &outcome.Results[i]))
	}
	if len(cases) == 0 {
		return nil
	}
	text, err := xml.MarshalIndent(r.totals.addSuite(outcome.Resource.ID.String(), cases), "  ", "  ")
	if err != nil {
		return err
	}
	_, err = r.suites.Write(append([]byte("\n"), text...))
	return err
}

func (r *junitResults) Write(out io.Writer, run Run) error {
	report := junitReport{Name: "stile apply", junitCounts: r.totals}
	var broken []junitCase
	for _, d := range run.Diagnostics {
		if !d.Warning {
			broken = append(broken, junitCase{
				Name: strings.TrimPrefix(d.Error(), ": "), File: d.Position.File, Line: d.Position.Line, Error: &junitReason{Message: d.Message},
			})
		}
	}
	report.add("inputs", broken)
	if r.suites.Size() == 0 {
		return report.write(out)
	}
	text, err := xml.MarshalIndent(report, "", "  ")
	if err != nil {
		return err
	}
	const end = "</testsuites>"
	start := strings.TrimSuffix(strings.TrimSuffix(string(text), end), "\n")
	return writeBetween(out, xml.Header+start, r.suites.Reader(), "\n"+end+"\n")
}

func (r *junitReport) write(out io.Writer) error {
	text, err := xml.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	_, err = io.WriteString(out, xml.Header+string(text)+"\n")
	return err
}

func newJUnitCase(place *locator, result *offline.Result) junitCase {
	position := place.at("")
	var details []string
	for _, violation := range result.Violations {
		details = append(details, place.at(violation.Path).String()+": "+describeAt(violation))
	}
	reason := &junitReason{result.Message, strings.Join(details, "\n")}
	c := junitCase{Name: result.RuleID(), File: position.File, Line: position.Line}
	switch result.Status {
	case engine.StatusFail:
		c.Failure = reason
	case engine.StatusError:
		c.Error = reason
	case engine.StatusSkip:
		c.Skipped = reason
	case offline.StatusWarn: // JUnit has no warnings, and one must not fail the build.
		c.Output = strings.TrimSpace("warning: " + reason.Message + "\n" + reason.Detail)
	}
	return c
}

func (r *junitReport) add(name string, cases []junitCase) {
	if len(cases) > 0 {
		r.Suites = append(r.Suites, r.addSuite(name, cases))
	}
}

// addSuite counts cases, and returns them as a suite.
func (n *junitCounts) addSuite(name string, cases []junitCase) junitSuite {
	suite := junitSuite{Name: name, Cases: cases}
	for i := range cases {
		cases[i].Class = name
		suite.count(&cases[i])
		n.count(&cases[i])
	}
	return suite
}

func (n *junitCounts) count(c *junitCase) {
	n.Tests++
	switch {
	case c.Failure != nil:
		n.Failures++
	case c.Error != nil:
		n.Errors++
	case c.Skipped != nil:
		n.Skipped++
	}
}
