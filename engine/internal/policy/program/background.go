package program

import (
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/rule/condition"
	"github.com/stile-policy/stile/engine/internal/rule/match"
	"github.com/stile-policy/stile/engine/internal/rule/podsecurity"
)

// Generation is the body of a generate rule.
type Generation struct {
	Blueprint template.Tree // the rule's apiVersion, kind, name, namespace and source
	ForEach   []GenerationLoop
}

// GenerationLoop generates for each element of a list.
type GenerationLoop struct {
	Loop
	Blueprint template.Tree
}

// Target selects existing objects for a mutation.
type Target struct {
	Selection template.Tree // apiVersion, kind, namespace, name and selector
	Guard     Guard
}

// Exception exempts the requests that it matches from some rules.
type Exception struct {
	Match      *match.Block
	Conditions *condition.Set
	// Controls, if set, are all that is excused of a podSecurity rule.
	Controls []podsecurity.Exclusion
	From     []Exempted
	// Script is set, in place of all but From, for an exception in CEL and for a binding.
	Script Script
}

// Exempted names the rules of one policy.
type Exempted struct {
	Namespace, Policy string
	Rules             []string // may have wildcards
}

// Work says how a rule that writes objects is carried out in a cluster.
type Work struct {
	// Writes are the kinds that it makes or changes, and Reads those that it copies, as far as they are written out.
	Writes, Reads []match.Kind
	// Schedule and Propagation are a cleanup's.
	Schedule, Propagation string

	Existing, OnlyExisting bool
	Synchronize            bool
	Orphan, OrphanClones   bool
	ServerSideApply        bool
	SeesOwnWrites          bool
	// ReadsRequest is set if the body reads what only a request has, and NeedsRequest also if the match does.
	ReadsRequest, NeedsRequest bool
	// Varies is set if the body reads the clock or makes random text.
	Varies bool
}
