// Package trace records why an evaluation went as it did. Every method does
// nothing on a nil Recorder, which is how tracing is off.
package trace

import (
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// Step is one thing that happened, and what happened within it. Its strings are its own.
type Step struct {
	Type    Type
	Subject string
	Outcome string
	Detail  string
	Steps   []*Step
}

// Type is what a step is about.
type Type string

// The types of step.
const (
	Policy        Type = "policy"
	Rule          Type = "rule"
	Match         Type = "match"
	Context       Type = "context"
	Variable      Type = "variable"
	Preconditions Type = "preconditions"
	Condition     Type = "condition"
	Exception     Type = "exception"
	Expression    Type = "expression"
	Element       Type = "element"
	Pattern       Type = "pattern"
	Mismatch      Type = "mismatch"
	Patch         Type = "patch"
	OldObject     Type = "oldObject"
	Image         Type = "image"
	Attestor      Type = "attestor"
	Target        Type = "target"
	Omitted       Type = "omitted"
)

const (
	maxSteps = 100_000
	maxValue = 2000
)

// Recorder builds a tree of steps.
type Recorder struct {
	// HideValues is set for a Secret.
	HideValues bool

	root  Step
	open  []*Step
	count int
}

// Steps returns the steps at the top.
func (r *Recorder) Steps() []*Step {
	if r == nil {
		return nil
	}
	return r.root.Steps
}

// Begin starts a step that holds the following ones, until End.
func (r *Recorder) Begin(t Type, subject string) {
	if r != nil {
		r.open = append(r.open, r.add(t, subject))
	}
}

// End finishes the step of the last Begin.
func (r *Recorder) End(outcome, detail string) {
	if r != nil {
		r.end(outcome, detail)
	}
}

// Note records a step with none inside it.
func (r *Recorder) Note(t Type, subject, outcome, detail string) {
	if r != nil {
		r.Begin(t, subject)
		r.end(outcome, detail)
	}
}

// EndWith finishes a step that gave a value or an error.
func (r *Recorder) EndWith(v value.Value, err error) {
	switch {
	case r == nil:
	case err == nil:
		r.end("", r.Show(v))
	case r.HideValues:
		r.end("error", "(hidden)")
	default:
		r.end("error", err.Error())
	}
}

// Show renders a value as JSON, cut if it is long.
func (r *Recorder) Show(v value.Value) string {
	const worthEncoding = 64 * maxValue
	switch {
	case r.HideValues:
		return "(hidden)"
	case value.Weight(v, worthEncoding) > worthEncoding:
		return "a large " + v.Kind().String()
	}
	text := v.String()
	if len(text) > maxValue {
		return strings.ToValidUTF8(text[:maxValue], "") + "…"
	}
	return text
}

func (r *Recorder) add(t Type, subject string) *Step {
	step := &Step{Type: t, Subject: strings.Clone(subject)}
	parent := &r.root
	if len(r.open) > 0 {
		parent = r.open[len(r.open)-1]
	}
	if r.count++; r.count <= maxSteps {
		parent.Steps = append(parent.Steps, step)
	} else if r.count == maxSteps+1 {
		parent.Steps = append(parent.Steps, &Step{Type: Omitted, Detail: "the trace is too long, and the rest is left out"})
	}
	return step
}

func (r *Recorder) end(outcome, detail string) {
	step := r.open[len(r.open)-1]
	step.Outcome, step.Detail, r.open = outcome, strings.Clone(detail), r.open[:len(r.open)-1]
}
