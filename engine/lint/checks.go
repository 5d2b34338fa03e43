package lint

import (
	"cmp"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/internal/input/diag"
)

// check is one sort of finding. docs/lint.md describes each.
type check struct {
	id        string
	isWarning bool
}

var (
	invalid     = check{id: "invalid"}
	unsupported = check{id: "unsupported"}
	refused     = check{id: "cluster-refuses"}

	unknownField = check{id: "unknown-field"}
	wrongAnchor  = check{id: "wrong-anchor"}
	wrongType    = check{id: "wrong-type"}
	ignoredItem  = check{id: "ignored-item"}
	unknownKind  = check{id: "unknown-kind"}
	neverMatches = check{id: "never-matches"}
	neverFails   = check{id: "never-fails"}

	notIdempotent    = check{"not-idempotent", true}
	conflict         = check{"conflicting-mutations", true}
	missedContainers = check{"missed-containers", true}
	wildcardKind     = check{"wildcard-kind", true}
	lookupPerRequest = check{"lookup-per-request", true}
	deprecated       = check{"deprecated", true}
	suspect          = check{"suspect", true}

	// silenceable leaves out invalid: a policy that does not compile cannot be used.
	silenceable = []check{
		unsupported, refused, unknownField, wrongAnchor, wrongType, ignoredItem, unknownKind, neverMatches, neverFails,
		notIdempotent, conflict, missedContainers, wildcardKind, lookupPerRequest, deprecated, suspect,
	}
)

// mildly is the check where it cannot make a policy guard less.
func (c check) mildly() check { return check{c.id, true} }

func fromCompiler(d diag.Diagnostic) Finding {
	c := suspect
	switch {
	case d.Feature != "":
		c, d.Suggestion = unsupported, cmp.Or(d.Suggestion, "move the rule to a policy that another engine runs")
	case d.ClusterRefuses:
		c = refused
	case !d.Warning:
		c = invalid
	}
	d.Suggestion = cmp.Or(d.Suggestion, "correct it, or remove it")
	f := c.finding(d)
	f.isCertain = true
	if c == refused {
		f.claim.theory = meantToBeInstalled
	}
	return f
}

func (c check) finding(d diag.Diagnostic) Finding {
	return Finding{ID: c.id, Diagnostic: engine.Diagnostic{
		Position: engine.Position{File: d.File, Line: d.Line, Column: d.Column}, SourceLine: d.SourceLine, Pointer: d.Pointer,
		Message: d.Message, Suggestion: d.Suggestion, Feature: d.Feature, Warning: c.isWarning,
	}}
}
