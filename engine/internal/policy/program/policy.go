// Package program defines a compiled policy: what compile makes and eval runs.
// Nothing in it changes after compilation.
package program

import (
	"iter"

	"github.com/stile-policy/stile/engine/internal/data/prefetch"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/rule/condition"
	"github.com/stile-policy/stile/engine/internal/rule/match"
)

// ID tells a policy from every other.
type ID struct {
	Group, Kind, Namespace, Name string
}

// Policy is a compiled policy.
type Policy struct {
	// Prefetch is the memory that its rules read in a phase, and share with no other policy.
	Prefetch struct{ Mutate, Validate prefetch.Lines }

	ID ID
	// Handle is the public value that stands for the policy, whose type this layer cannot name.
	Handle any

	Rules []Rule
	// Exception is set, and Rules empty, for a PolicyException.
	Exception *Exception
	// Annotations has those that reports show.
	Annotations value.Value
	// Broken is why a stored policy did not compile. Its rules then have no bodies.
	Broken string
	// Outline is the JSON from which a stand-in is made. Only a stored policy in a namespace has one.
	Outline string
	Memory  cursor.Memory
	// MatchConditions are the API server's to evaluate.
	MatchConditions []MatchCondition
	// Conditions are the same, compiled, for when the policy has no webhook of its own.
	Conditions     Conditions
	Custom         *CustomControllers // nil for most policies
	Bounds         Bounds
	Action         Action
	FailurePolicy  FailurePolicy
	Controllers    Controllers
	ApplyOne       bool // stop at the first rule that applies
	EmitWarning    bool
	Admission      bool
	Stored         bool // it was compiled for a cluster
	TimeoutSeconds uint8
	Background     bool
	MutatesOnce    bool // its reinvocationPolicy is Never
	HasNoRoom      bool // it stands in for a policy that takes too much memory
}

// Bounds are what the index knows of a policy: no request outside them can match it.
type Bounds struct {
	Kinds      []admission.KindKey // nil if any kind can match
	Namespaces []string            // nil if any namespace can
	Operations admission.Operation
	Phases     Phase
}

// FailurePolicy is what an error does to a request.
type FailurePolicy uint8

// The failure policies.
const (
	FailClosed FailurePolicy = iota + 1
	FailOpen
)

// Rule is a compiled rule.
type Rule struct {
	Name           string
	Match, Exclude *match.Block
	// Script, if set, is the body. In a kind that has no match block, it matches too.
	Script     Script
	Guard      Guard
	Validation *Validation
	Mutation   *Mutation
	Generation *Generation
	Targets    []Target
	Work       *Work // set for a rule that writes objects
	Extractors []Extractor
	Properties *template.Tree // reportProperties

	Phases Phase
	// IsPlain is set for a validate rule that is only a match and patterns, of which the first is plain.
	IsPlain        bool
	ForControllers bool // it also runs on the Pod templates of the policy's controllers
	// VerifiesImages is set for a rule that judges images. If it also has the phase Mutate, it
	// pins their digests there, after all other mutations. Only its validation gives a result.
	VerifiesImages bool
	ReadsRoles     bool // an expression reads request.roles or request.clusterRoles
	// Confidential is set if the rule looks data up. The requester may have no
	// right to that data, so the reply shows none of the values compared.
	Confidential bool
}

// Guard is what comes before the body of a rule, or of a foreach.
type Guard struct {
	Context       []Entry
	Preconditions *condition.Set
}

// AllRules yields the rules as written, then the controller rules.
func (p *Policy) AllRules() iter.Seq2[*Rule, View] {
	return func(yield func(*Rule, View) bool) {
		for i := range p.Rules {
			if !yield(&p.Rules[i], Direct) {
				return
			}
		}
		for i := range p.Rules {
			for _, view := range [...]View{InTemplate, InJobTemplate} {
				if p.hasControllerRule(&p.Rules[i], view) && !yield(&p.Rules[i], view) {
					return
				}
			}
		}
	}
}

func (p *Policy) hasControllerRule(rule *Rule, view View) bool {
	return (rule.ForControllers && p.Controllers.Have(view)) || (view == InTemplate && p.CustomControllersOf(rule) != nil)
}
