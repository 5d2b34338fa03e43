package formats

import (
	"encoding/xml"
	"io"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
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
	Name string `xml:"name,attr"`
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

// JUnit writes a suite for each resource and a case for each result. The errors
// in the inputs are a suite too.
func JUnit(out io.Writer, run Run) error {
	report := junitReport{Name: "stile apply"}
	var broken []junitCase
	for _, d := range run.Diagnostics {
		if !d.Warning {
			broken = append(broken, junitCase{
				Name: strings.TrimPrefix(d.Error(), ": "), File: d.Position.File, Line: d.Position.Line, Error: &junitReason{Message: d.Message},
			})
		}
	}
	report.add("inputs", broken)
	for _, outcome := range run.Outcomes {
		var cases []junitCase
		place := &locator{Outcome: outcome}
		if outcome.Err != nil {
			cases = append(cases, junitCase{Name: "request", Error: &junitReason{Message: outcome.Err.Error()}})
		}
		for i := range outcome.Results {
			cases = append(cases, newJUnitCase(place, &outcome.Results[i]))
		}
		report.add(outcome.Resource.ID.String(), cases)
	}
	return report.write(out)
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
	if len(cases) == 0 {
		return
	}
	suite := junitSuite{Name: name, Cases: cases}
	for i := range cases {
		cases[i].Class = name
		suite.count(&cases[i])
		r.count(&cases[i])
	}
	r.Suites = append(r.Suites, suite)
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
