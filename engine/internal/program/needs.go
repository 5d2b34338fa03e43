package program

import (
	"iter"
	"slices"

	"github.com/stile-policy/stile/engine/internal/admission"
	"github.com/stile-policy/stile/engine/internal/match"
)

// What a policy needs of the cluster that serves it. These may overstate.

// MatchCondition is a CEL expression that the API server evaluates.
type MatchCondition struct {
	Name, Expression string
}

// Trigger is some operations on a kind.
type Trigger struct {
	Type RuleType
	Kind match.Kind
	// Resource, if set, is a plural that stands in for Kind.Kind.
	Resource   string
	Operations admission.Operation
}

// Triggers yields the requests that the mutate and validate rules can judge.
func (p *Policy) Triggers() iter.Seq[Trigger] {
	return func(yield func(Trigger) bool) {
		for i := 0; i < len(p.Rules) && p.Admission; i++ {
			rule := &p.Rules[i]
			if rule.Match == nil && rule.Script != nil {
				for _, trigger := range rule.Script.Triggers() {
					if trigger.Operations &= rule.judges(); !yield(trigger) {
						return
					}
				}
				continue
			}
			for kind, operations := range rule.Match.Reaches() {
				kinds := []match.Kind{kind}
				for j, controller := range ControllerKinds {
					if rule.ForControllers && kind.IsPod() && p.Controllers&(1<<j) != 0 {
						kinds = append(kinds, match.Kind{Group: controller.Group, Version: "*", Kind: controller.Kind})
					}
				}
				for _, kind := range kinds {
					if !yield(Trigger{rule.Type, kind, "", operations & rule.judges()}) {
						return
					}
				}
			}
		}
	}
}

// judges returns the operations on which the rule's body can have a say.
func (r *Rule) judges() admission.Operation {
	switch {
	case r.Type > Validate:
		return 0
	case r.Type == Mutate || r.Script == nil && !r.Validation.IsDeny && r.Validation.ForEach == nil:
		return admission.AnyOperation &^ admission.Delete
	}
	return admission.AnyOperation
}

// OnlyAudits reports whether no rule can deny or change a request.
func (p *Policy) OnlyAudits() bool {
	enforces := func(action Action) bool {
		return action.Mode == Enforce || slices.ContainsFunc(action.Overrides, func(o Override) bool { return o.Mode == Enforce })
	}
	return !slices.ContainsFunc(p.Rules, func(r Rule) bool {
		return r.Type == Mutate ||
			r.Type == Validate && (enforces(r.Validation.Action) || r.Validation.Action.Mode == Inherit && enforces(p.Action))
	})
}

// NeedsNamespaceLabels reports whether the policy has a namespaceSelector.
func (p *Policy) NeedsNamespaceLabels() bool {
	selects := func(o Override) bool { return o.Selector != nil }
	return p.anyBlock((*match.Block).NeedsNamespaceLabels) || slices.ContainsFunc(p.Action.Overrides, selects) ||
		slices.ContainsFunc(p.Rules, func(r Rule) bool {
			return r.Validation != nil && slices.ContainsFunc(r.Validation.Action.Overrides, selects)
		})
}

// NeedsRoles reports whether the policy reads the user's roles.
func (p *Policy) NeedsRoles() bool {
	return p.anyBlock((*match.Block).NeedsRoles) || slices.ContainsFunc(p.Rules, func(r Rule) bool { return r.ReadsRoles })
}

func (p *Policy) anyBlock(test func(*match.Block) bool) bool {
	return p.Exception != nil && test(p.Exception.Match) ||
		slices.ContainsFunc(p.Rules, func(r Rule) bool { return test(r.Match) || test(r.Exclude) })
}

// Entries lists the context entries of the mutate and validate rules.
func (p *Policy) Entries() (entries []Entry) {
	for i := range p.Rules {
		rule := &p.Rules[i]
		if entries = append(entries, rule.Guard.Context...); rule.Validation != nil {
			entries = rule.Validation.appendEntries(entries)
		} else if rule.Mutation != nil {
			entries = rule.Mutation.appendEntries(entries)
		}
	}
	return entries
}

func (c *Check) appendEntries(entries []Entry) []Entry {
	for i := range c.ForEach {
		entries = c.ForEach[i].appendEntries(append(entries, c.ForEach[i].Guard.Context...))
	}
	return entries
}

func (m *Mutation) appendEntries(entries []Entry) []Entry {
	for i := range m.ForEach {
		entries = m.ForEach[i].appendEntries(append(entries, m.ForEach[i].Guard.Context...))
	}
	return entries
}
