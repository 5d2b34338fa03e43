package program

import (
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/rule/condition"
	"github.com/stile-policy/stile/engine/internal/rule/match"
	"github.com/stile-policy/stile/engine/internal/rule/mutate"
	"github.com/stile-policy/stile/engine/internal/rule/pattern"
	"github.com/stile-policy/stile/engine/internal/rule/podsecurity"
)

// Validation is the body of a validate rule.
type Validation struct {
	Check
	Message       *template.Text
	Action        Action
	AllowExisting bool // an update may keep a violation that the old object had
}

// Check is one way to judge an object; exactly one of its parts is set.
type Check struct {
	Patterns   []*pattern.Pattern
	Holes      template.Holes
	AnyPattern bool // Patterns are alternatives

	Deny   *condition.Set
	IsDeny bool // a deny without conditions always denies

	ForEach []CheckLoop

	PodSecurity *podsecurity.Rule
}

// Loop is what every foreach has.
type Loop struct {
	List  *template.Query
	Guard Guard
}

// CheckLoop checks each element of a list.
type CheckLoop struct {
	Loop
	Check
	Scope ElementScope
}

// ElementScope says whether a loop's patterns apply to the element or to the object.
type ElementScope uint8

// The element scopes.
const (
	ScopeIfObject ElementScope = iota
	ScopeElement
	ScopeOuter
)

// Action says whether a failure denies. The first override that matches wins.
type Action struct {
	Overrides []Override
	Mode      Mode
}

// Mode is Audit or Enforce.
type Mode uint8

// The modes. A rule's may be Inherit.
const (
	Inherit Mode = iota
	Audit
	Enforce
)

// Override gives some namespaces another mode.
type Override struct {
	Namespaces []string
	Selector   *match.Selector
	Mode       Mode
	Warns      bool // the client hears of a failure that does not deny
}

// Mutation is the body of a mutate rule, or of a foreach in one.
type Mutation struct {
	Patch   *mutate.Patch
	ForEach []MutationLoop
}

// MutationLoop patches the object once for each element of a list.
type MutationLoop struct {
	Loop
	Mutation
	Descending bool
}
