package program

import (
	"iter"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/rule/match"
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

// RequestsOf yields the requests that a rule must hear of at admission.
func (p *Policy) RequestsOf(rule *Rule) iter.Seq[Trigger] {
	return func(yield func(Trigger) bool) {
		for trigger := range p.TriggersOf(rule) {
			if trigger.Operations &= rule.judges(trigger); !p.Admission || !yield(trigger) {
				return
			}
		}
	}
}

// TriggersOf yields what one rule can match.
func (p *Policy) TriggersOf(rule *Rule) iter.Seq[Trigger] {
	var triggers []Trigger
	if rule.Match == nil && rule.Script != nil {
		triggers = rule.Script.Triggers()
	}
	for kind, operations := range rule.Match.Reaches() {
		triggers = append(triggers, Trigger{Kind: kind, Operations: operations})
		for j, controller := range ControllerKinds {
			if rule.ForControllers && kind.IsPod() && p.Controllers&(1<<j) != 0 {
				triggers = append(triggers, Trigger{Kind: match.Kind{Group: controller.Group, Version: "*", Kind: controller.Kind}, Operations: operations})
			}
		}
	}
	for i := range triggers {
		// An object that goes sets nothing off, unless the rule asks for just that.
		if triggers[i].Type = rule.Type; rule.Type > Validate && triggers[i].Operations == admission.AnyOperation {
			triggers[i].Operations &^= admission.Delete
		}
	}
	return slices.Values(triggers)
}

// Scans reports whether a scan of stored objects runs the rule. Match conditions are about requests alone.
func (p *Policy) Scans(rule *Rule) bool {
	return p.Background && p.MatchConditions == nil && rule.Images == nil &&
		(rule.Type == Validate || (rule.Type == Mutate && p.ID.Group != "kyverno.io"))
}

// judges returns the operations on which the rule's body can have a say.
func (r *Rule) judges(trigger Trigger) admission.Operation {
	switch {
	case r.Type > Validate && (r.Work == nil || r.Work.OnlyExisting || r.Type == Cleanup):
		return 0
	case r.Type > Validate && (r.Work.NeedsRequest || !trigger.isWatchable()):
		return admission.AnyOperation
	case r.Type > Validate:
		return admission.Delete // A watch shows the rest.
	case !r.JudgesDeletion():
		return admission.AnyOperation &^ admission.Delete
	}
	return admission.AnyOperation
}

// JudgesDeletion reports whether the rule is one that can deny a DELETE.
func (r *Rule) JudgesDeletion() bool {
	return r.Type == Validate && r.Images == nil && (r.Script != nil || r.Validation.IsDeny || r.Validation.ForEach != nil)
}

// isWatchable reports whether the trigger names one kind of stored object.
func (t *Trigger) isWatchable() bool {
	ofSubresources := []string{"Binding", "Eviction", "Scale", "TokenRequest"}
	return t.Kind.Subresource == "" && !t.Kind.IsWildcard() && t.Resource != "*" &&
		!slices.Contains(ofSubresources, t.Kind.Kind) && !strings.HasSuffix(t.Kind.Kind, "Options")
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

// Entries lists the context entries of the rules.
func (p *Policy) Entries() (entries []Entry) {
	for i := range p.Rules {
		rule := &p.Rules[i]
		if entries = append(entries, rule.Guard.Context...); rule.Validation != nil {
			entries = rule.Validation.appendEntries(entries)
		} else if rule.Mutation != nil {
			entries = rule.Mutation.appendEntries(entries)
		}
		for _, target := range rule.Targets {
			entries = append(entries, target.Guard.Context...)
		}
		for j := 0; rule.Generation != nil && j < len(rule.Generation.ForEach); j++ {
			entries = append(entries, rule.Generation.ForEach[j].Guard.Context...)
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
