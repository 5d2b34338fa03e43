package migrate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stile-policy/stile/webhook/internal/base/clip"
)

// Version is the version of a [Report] as JSON.
const Version = 1

// maxFindings is how many findings of one level an area lists. The rest are counted.
const maxFindings = 30

// Level says what a finding means for the switch.
type Level string

// The levels. Only a note leaves a go.
const (
	Different Level = "different"
	Unchecked Level = "unchecked"
	Note      Level = "note"
)

// Area is the part of the check that a finding comes from.
type Area string

// The areas.
const (
	ofInstallation Area = "installation"
	ofPolicies     Area = "policies"
	ofSettings     Area = "settings"
	ofFlags        Area = "flags"
	ofRights       Area = "rights"
	ofResults      Area = "results"
	ofRequests     Area = "requests"
)

// Finding is one thing that would behave differently, or that could not be checked.
type Finding struct {
	Level   Level  `json:"level"`
	Area    Area   `json:"area"`
	Subject string `json:"subject"`
	Message string `json:"message"`
	// Explanation has what each engine said, and Stile's steps.
	Explanation []string `json:"explanation,omitempty"`
	// Named is the deliberate difference that causes it, and its page.
	Named  string `json:"namedDifference,omitempty"`
	Remedy string `json:"remedy,omitempty"`
}

// Report is the answer of a check.
type Report struct {
	Version int      `json:"version"`
	Go      bool     `json:"go"`
	Groups  []string `json:"policyGroups"`
	// Target is the Stile that Kyverno was compared with: proposed, planned or installed.
	Target   string    `json:"target"`
	Policies int       `json:"policies"`
	Findings []Finding `json:"findings"`
	// Counts includes the findings that are not listed.
	Counts   map[Level]int  `json:"counts"`
	Results  ResultCounts   `json:"results"`
	Requests *RequestCounts `json:"requests,omitempty"`
	// Values is YAML for Helm. It is empty if Kyverno's installation could not be read.
	Values string   `json:"values"`
	Next   []string `json:"next"`

	listed map[[2]string]int
}

func newReport(groups []string) *Report {
	return &Report{
		Version: Version, Groups: groups, Target: proposed, Findings: []Finding{},
		Counts: map[Level]int{Different: 0, Unchecked: 0, Note: 0}, listed: map[[2]string]int{},
	}
}

func (r *Report) hasRoom(level Level, area Area) bool {
	return r.listed[[2]string{string(level), string(area)}] < maxFindings
}

func (r *Report) add(f Finding) {
	f.Message = clip.Message(f.Message)
	isSame := func(other Finding) bool {
		return other.Area == f.Area && other.Subject == f.Subject && other.Message == f.Message
	}
	if slices.ContainsFunc(r.Findings, isSame) {
		return
	}
	r.Counts[f.Level]++
	if r.hasRoom(f.Level, f.Area) {
		r.listed[[2]string{string(f.Level), string(f.Area)}]++
		r.Findings = append(r.Findings, f)
	}
}

func (r *Report) say(level Level, area Area, subject, format string, args ...any) {
	r.add(Finding{Level: level, Area: area, Subject: subject, Message: fmt.Sprintf(format, args...)})
}

// cannotRead passes on the API server's refusal, which names the caller's missing right.
func (r *Report) cannotRead(area Area, what string, err error) {
	r.say(Unchecked, area, what, "cannot be read: %v", err)
}

// some lists the first few of any number of names.
func some(names []string) string {
	const most = 8
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
