// Package policycheck decides whether a cluster's policy is one that Stile can
// serve. Admission, the store and `stile check` all ask here, so they agree.
package policycheck

import (
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	_ "github.com/stile-policy/stile/engine/cel" // Policies may be in CEL.
	"github.com/stile-policy/stile/webhook/internal/base/clip"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
)

// Checked is a compiled policy, and what is wrong with it.
type Checked struct {
	// Policy is nil if nothing of it can run. With Errors, it only gives errors.
	Policy *engine.Policy
	// Errors keep it from compiling.
	Errors []string
	// Refusals keep it from being created, though it can run.
	Refusals []string
	Warnings []string

	// warnedAt has the JSON Pointer of each warning.
	warnedAt []string
	// annotationErrors are those of Errors that an annotation has caused.
	annotationErrors []string
}

// Compile compiles a policy as the API server sends it.
func Compile(object []byte) Checked {
	var checked Checked
	docs, diagnostics := engine.ParseFile("policy", object)
	if len(docs) == 1 {
		checked.Policy, diagnostics = engine.CompileStored(docs[0])
	} else if diagnostics.Err() == nil {
		checked.Errors = []string{"the object is not one policy"}
	}
	for _, d := range diagnostics {
		switch text := describe(d); {
		case !d.Warning:
			checked.Errors = append(checked.Errors, text)
			if strings.HasPrefix(d.Pointer, "/metadata/annotations/") {
				checked.annotationErrors = append(checked.annotationErrors, text)
			}
		case d.ClusterRefuses:
			checked.Refusals = append(checked.Refusals, text)
		default:
			checked.Warnings, checked.warnedAt = append(checked.Warnings, text), append(checked.warnedAt, d.Pointer)
		}
	}
	return checked
}

// Reasons lists why Stile would refuse to create the policy.
func (c *Checked) Reasons() []string { return slices.Concat(c.Errors, c.Refusals) }

// Problem is why a stored policy does not run in full, as its status says it.
type Problem struct {
	Reason, Message string
}

// Problem is nil if the policy runs in full.
func (c *Checked) Problem() *Problem {
	if c.Errors == nil {
		return nil
	}
	return &Problem{"Failed", clip.Message(strings.Join(c.Errors, "; "))}
}

// describe names the place by its path: a stored policy has no lines.
func describe(d engine.Diagnostic) string {
	var path strings.Builder
	for _, step := range strings.Split(d.Pointer, "/")[1:] {
		if step != "" && strings.Trim(step, "0123456789") == "" {
			path.WriteString("[" + step + "]")
		} else {
			path.WriteString("." + decode.Key(step))
		}
	}
	text := d.Message
	if d.Suggestion != "" {
		text += " (" + d.Suggestion + ")"
	}
	switch place := strings.TrimPrefix(path.String(), "."); {
	case place == "":
		return text
	case d.Warning && !d.ClusterRefuses:
		return text + " at " + place // Scripts match the words after kubectl's "Warning: ".
	default:
		return place + ": " + text
	}
}
