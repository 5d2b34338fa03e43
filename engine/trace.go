package engine

import "github.com/stile-policy/stile/engine/internal/data/trace"

// Step is one step of an explained evaluation. A Secret's values show as "(hidden)".
//
//	Type           Subject           Outcome            Detail
//	policy         its name                             why none of its rules ran
//	rule           its name          a Status, or none  the message
//	match          match or exclude  true or false      why it does not apply
//	context        the entry's name  error, unavailable its value as JSON
//	variable       the expression    error              its value as JSON
//	preconditions                    true or false
//	condition      the operator      true, false, error the values compared
//	expression     the CEL           true, false, error its value as JSON, if it is no bool
//	exception      its name          true or false
//	element        index and list    a Status, or none  the message
//	pattern        its index         a Status           the anchor that skipped
//	mismatch       a JSON Pointer    fail               found and expected
//	patch                            pass or skip       the JSON Patch
//	image          its reference     a Status           the message
//	attestor       its place         pass, fail, error  why it does not pass
//	target         its name          a Status           the message
//	oldObject                        a Status, or none  the rule, tried on the old object
//	omitted                                             that the trace was cut short
//
// Later releases may add types. A policy has a step for each type of rule in it.
type Step struct {
	Type    string `json:"type"`
	Subject string `json:"subject,omitempty"`
	Outcome string `json:"outcome,omitempty"`
	Detail  string `json:"detail,omitempty"`
	Steps   []Step `json:"steps,omitempty"`
}

// Trace returns what each policy of the set did, and why, if [Options.Explain] was set.
func (r *Result) Trace() []Step { return exportSteps(r.verdict().Trace) }

func exportSteps(steps []*trace.Step) []Step {
	var out []Step
	for _, step := range steps {
		out = append(out, Step{string(step.Type), step.Subject, step.Outcome, step.Detail, exportSteps(step.Steps)})
	}
	return out
}
