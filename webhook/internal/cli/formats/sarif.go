package formats

import (
	"cmp"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/input/files"
	"github.com/stile-policy/stile/webhook/internal/input/spool"
)

const sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

type sarifLog struct {
	Schema  string     `json:"$schema"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver struct {
			Name  string      `json:"name"`
			Rules []sarifRule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	Invocations [1]sarifInvocation `json:"invocations"`
	ColumnKind  string             `json:"columnKind"`
	Results     []sarifResult      `json:"results"`

	ruleIndex map[string]int
	policies  policyCache
}

type sarifInvocation struct {
	Successful    bool        `json:"executionSuccessful"`
	Notifications []sarifNote `json:"toolExecutionNotifications,omitempty"`
}

type sarifRule struct {
	ID         string    `json:"id"`
	Short      sarifText `json:"shortDescription"`
	Full       sarifText `json:"fullDescription,omitzero"`
	Properties struct {
		Category string `json:"category,omitempty"`
		Severity string `json:"severity,omitempty"`
	} `json:"properties,omitzero"`
}

type sarifText struct {
	Text string `json:"text"`
}

// sarifNote is what a result and a notification share.
type sarifNote struct {
	Level     string          `json:"level"`
	Message   sarifText       `json:"message"`
	Locations []sarifLocation `json:"locations,omitempty"`
}

type sarifResult struct {
	RuleID    string `json:"ruleId"`
	RuleIndex int    `json:"ruleIndex"`
	sarifNote
}

type sarifLocation struct {
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			Line   int `json:"startLine"`
			Column int `json:"startColumn,omitempty"`
		} `json:"region,omitzero"`
	} `json:"physicalLocation,omitzero"`
	Logical []sarifName `json:"logicalLocations,omitempty"`
}

type sarifName struct {
	Name string `json:"fullyQualifiedName"`
	Kind string `json:"kind"`
}

var sarifLevels = map[engine.Status]string{engine.StatusFail: "error", engine.StatusError: "error", offline.StatusWarn: "warning"}

type sarifReport struct {
	run     *sarifRun
	results spooledList
	// unjudged say why no request could be made of a resource.
	unjudged engine.Diagnostics
}

// SARIF returns a report in SARIF 2.1.0, with a result for each violation at its place in
// the resource's file. The problems of the inputs are the invocation's notifications.
func SARIF(file *spool.File) Report {
	return &sarifReport{run: newSARIFRun(), results: spooledList{layout: indentedList("results", 3), items: file}}
}

func (r *sarifReport) Add(outcome *offline.Outcome) error {
	if outcome.Err != nil {
		r.unjudged = append(r.unjudged, engine.Diagnostic{Position: outcome.Resource.Doc.Position(""), Message: outcome.Err.Error()})
	}
	place := &locator{Outcome: outcome}
	for i := range outcome.Results {
		for _, result := range r.run.resultsOf(place, &outcome.Results[i]) {
			err := r.results.add(result)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *sarifReport) Write(out io.Writer, run Run) error {
	for _, d := range slices.Concat(run.Diagnostics, r.unjudged) {
		r.run.notify(d)
	}
	return r.results.write(out, r.run.log())
}

func newSARIFRun() *sarifRun {
	s := &sarifRun{ColumnKind: "unicodeCodePoints", Results: []sarifResult{}, ruleIndex: map[string]int{}, policies: policyCache{}}
	s.Tool.Driver.Name, s.Tool.Driver.Rules = "Stile", []sarifRule{}
	s.Invocations[0].Successful = true
	return s
}

func (s *sarifRun) log() sarifLog { return sarifLog{sarifSchema, "2.1.0", []sarifRun{*s}} }

func (s *sarifRun) notify(d engine.Diagnostic) {
	text := d.Message
	if d.Suggestion != "" {
		text += " (" + d.Suggestion + ")"
	}
	invocation := &s.Invocations[0]
	invocation.Successful = invocation.Successful && d.Warning
	invocation.Notifications = append(invocation.Notifications, newSARIFNote(severityOf(d), text, d.Position))
}

func (s *sarifRun) resultsOf(place *locator, result *offline.Result) (results []sarifResult) {
	level, reported := sarifLevels[result.Status]
	if !reported {
		return nil
	}
	id, facts := result.RuleID(), s.policies.of(result.Policy)
	rule := sarifRule{ID: id, Short: sarifText{cmp.Or(facts.annotation("title"), id)}, Full: sarifText{facts.annotation("description")}}
	rule.Properties.Category, rule.Properties.Severity = facts.annotation("category"), facts.severity()
	index := s.indexOf(rule)
	message := place.Resource.ID.String() + ": " + cmp.Or(strings.TrimSpace(result.Message), string(result.Status))
	note := func(text, path string) {
		note := newSARIFNote(level, text, place.at(path))
		if note.Locations == nil { // An object of a cluster is in no file.
			note.Locations = []sarifLocation{{Logical: []sarifName{{place.Resource.ID.String(), "resource"}}}}
		}
		results = append(results, sarifResult{id, index, note})
	}
	if len(result.Violations) == 0 {
		note(message, "")
	}
	for _, violation := range result.Violations {
		note(message+"\n"+describeAt(violation), violation.Path)
	}
	return results
}

// indexOf lists a rule when its ID is first seen.
func (s *sarifRun) indexOf(rule sarifRule) int {
	if _, known := s.ruleIndex[rule.ID]; !known {
		s.ruleIndex[rule.ID] = len(s.Tool.Driver.Rules)
		s.Tool.Driver.Rules = append(s.Tool.Driver.Rules, rule)
	}
	return s.ruleIndex[rule.ID]
}

// sarifEscaper keeps a user's text from being read as a link.
var sarifEscaper = strings.NewReplacer("](", `\](`)

func newSARIFNote(level, text string, at engine.Position) sarifNote {
	note := sarifNote{Level: level, Message: sarifText{sarifEscaper.Replace(text)}}
	if at.File != "" && at.File != offline.InCluster {
		var location sarifLocation
		location.Physical.Artifact.URI = fileURI(at.File)
		location.Physical.Region.Line, location.Physical.Region.Column = at.Line, at.Column
		note.Locations = []sarifLocation{location}
	}
	return note
}

func fileURI(name string) string {
	uri := url.URL{Path: filepath.ToSlash(name)}
	switch {
	case name == files.Name(files.Stdin):
		return "stdin"
	case filepath.IsAbs(name):
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	return uri.String()
}
