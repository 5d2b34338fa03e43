package formats

import (
	"cmp"
	"encoding/json"
	"io"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/lint"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
)

// lintVersion changes only when a field of the JSON changes its meaning or goes.
const lintVersion = 1

type lintFinding struct {
	ID       string `json:"id"`
	Severity string `json:"severity"`
	jsonPosition
	Pointer string       `json:"pointer,omitempty"`
	Kind    string       `json:"kind,omitempty"`
	Policy  string       `json:"policy,omitempty"`
	Reason  string       `json:"reason"`
	Fix     string       `json:"fix"`
	Fixable bool         `json:"fixable"`
	Example *lintExample `json:"example,omitempty"`
}

type lintExample struct {
	Rule            string           `json:"rule,omitempty"`
	Operation       engine.Operation `json:"operation"`
	Subresource     string           `json:"subresource,omitempty"`
	Object          json.RawMessage  `json:"object,omitempty"`
	OldObject       json.RawMessage  `json:"oldObject,omitempty"`
	NamespaceLabels json.RawMessage  `json:"namespaceLabels,omitempty"`
	Result          engine.Status    `json:"result"`
	Meant           engine.Status    `json:"meant"`
}

func newLintExample(e *lint.Example) *lintExample {
	if e == nil {
		return nil
	}
	return &lintExample{
		e.Rule, e.Request.Operation, e.Request.Subresource, e.Request.Object, e.Request.OldObject, e.NamespaceLabels,
		cmp.Or(e.Result, "none"), cmp.Or(e.Meant, "none"),
	}
}

// LintJSON writes the findings as one object. fixed counts the edits that were made.
func LintJSON(out io.Writer, found lint.Report, fixed int) error {
	findings := []lintFinding{}
	for _, f := range found.Findings {
		findings = append(findings, lintFinding{
			f.ID, severityOf(f.Diagnostic), jsonPosition(f.Position), f.Pointer,
			f.Policy.Kind, f.Policy.String(), f.Message, f.Suggestion, f.IsFixable(), newLintExample(f.Example),
		})
	}
	return WriteJSON(out, struct {
		Version   int           `json:"version"`
		Policies  int           `json:"policies"`
		Fixed     int           `json:"fixed"`
		Unchecked []string      `json:"uncheckedKinds"`
		Findings  []lintFinding `json:"findings"`
	}{lintVersion, found.Policies, fixed, append([]string{}, found.Unchecked...), findings})
}

// LintSARIF writes SARIF 2.1.0, with a rule for each sort of finding.
func LintSARIF(out io.Writer, found lint.Report) error {
	s := newSARIFRun()
	for _, f := range found.Findings {
		index := s.indexOf(sarifRule{ID: f.ID, Short: sarifText{f.ID}})
		note := newSARIFNote(severityOf(f.Diagnostic), f.Message+" ("+f.Suggestion+")", f.Position)
		if strings.HasPrefix(f.Position.File, offline.InCluster) {
			note.Locations = []sarifLocation{{Logical: []sarifName{{f.Policy.Kind + " " + f.Policy.String() + " " + f.Pointer, "resource"}}}}
		}
		s.Results = append(s.Results, sarifResult{f.ID, index, note})
	}
	return WriteJSON(out, s.log())
}
