package lint

import (
	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
)

// Example is a request that the engine has evaluated, and that shows a finding.
type Example struct {
	// Request has no user.
	Request engine.Attributes
	// NamespaceLabels are those of the request's namespace, as JSON.
	NamespaceLabels []byte
	// Rule is "" if the results are those of the whole policy.
	Rule string
	// Result is what the rule gives, and Meant what it appears to give. "" is no result.
	// If they are equal, it is what the rule writes that is wrong.
	Result, Meant engine.Status
}

// theory says what a finding's author seems to have meant, and so how the engine can try the finding.
type theory uint8

const (
	// noTheory cannot be tried, so its finding is a warning.
	noTheory theory = iota

	// These give a mended policy, to compare the real one with.
	meantKey
	meantText
	meantValue
	meantWildcard
	meantKind
	meantType
	meantNoItem
	meantNoConditions
	meantDeny

	// meantElsewhere is a field that belongs to another object.
	meantElsewhere
	meantAllContainers
	meantOnce
	meantToBeInstalled
)

// claim is what a trial needs to know of a finding.
type claim struct {
	theory theory
	// at is the part of the policy to mend. with takes the place of its key, of its value, or of old in its text.
	at        cursor.Node
	old, with string
	kind      Kind

	// field is the one that the finding is about, and owner the object that it is read from.
	owner shapes
	field string
	// homePath leads from home to the object that has the field.
	home     shapes
	homePath string
	// isWritten is set if the rule writes the field.
	isWritten bool

	// lists are the containers that a policy seems to miss.
	lists []string
}

// meaning adds a theory about the node at.
func (n note) meaning(t theory, at cursor.Node, with string) note {
	n.claim.theory, n.claim.at, n.claim.with = t, at, with
	return n
}

// meaningText is the theory that old, in the finding's string, is meant to be with.
func (n note) meaningText(old, with string) note {
	n.claim.theory, n.claim.old, n.claim.with = meantText, old, with
	return n
}

// about names the field whose values a trial varies.
func (n note) about(owner shapes, field string) note {
	n.claim.owner, n.claim.field = owner, field
	return n
}
