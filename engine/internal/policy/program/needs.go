package program

import (
	"cmp"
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
	Phase Phase
	Kind  match.Kind
	// Resource, if set, is a plural that stands in for Kind.Kind.
	Resource   string
	Operations admission.Operation
}

// RequestsOf lists the requests that a rule must hear of at admission, for some phases.
func (p *Policy) RequestsOf(rule *Rule, phases Phase) []Trigger {
	return p.requestsAmong(p.TriggersOf(rule, phases), rule)
}

// requestsAmong narrows a rule's triggers, in place, to the operations that it must hear of at admission.
func (p *Policy) requestsAmong(triggers []Trigger, rule *Rule) []Trigger {
	if !p.Admission {
		return nil
	}
	for i := range triggers {
		triggers[i].Operations &= rule.judges(triggers[i])
	}
	return triggers
}

// TriggersOf lists what a rule can match, in each of the phases that it takes part in.
func (p *Policy) TriggersOf(rule *Rule, phases Phase) (triggers []Trigger) {
	for phase := range (rule.Phases & phases).Each() {
		triggers = append(triggers, inPhase(p.matchedBy(rule), phase)...)
	}
	return triggers
}

func (p *Policy) matchedBy(rule *Rule) (triggers []Trigger) {
	if rule.Match == nil && rule.Script != nil {
		return rule.Script.Triggers()
	}
	for kind, operations := range rule.Match.Reaches() {
		triggers = append(triggers, Trigger{Kind: kind, Operations: operations})
		if !rule.ForControllers || !kind.IsPod() {
			continue
		}
		for j, controller := range ControllerKinds {
			if p.Controllers&(1<<j) != 0 {
				triggers = append(triggers, Trigger{Kind: match.Kind{Group: controller.Group, Version: "*", Kind: controller.Kind}, Operations: operations})
			}
		}
		for _, custom := range p.CustomControllersOf(rule) {
			triggers = append(triggers, Trigger{Kind: custom, Operations: operations})
		}
	}
	return triggers
}

// ScannedPhases are those in which a scan of stored objects runs the rule. Match conditions are about requests alone.
func (p *Policy) ScannedPhases(rule *Rule) Phase {
	switch {
	case !p.Background || p.MatchConditions != nil:
		return 0
	case p.ID.Group == "kyverno.io" || rule.VerifiesImages:
		return rule.Phases & Validate
	}
	return rule.Phases & AdmissionPhases
}

// judges returns the operations on which the rule's body can have a say.
func (r *Rule) judges(trigger Trigger) admission.Operation {
	switch {
	case trigger.Phase == Validate && r.JudgesDeletion():
		return admission.AnyOperation
	case trigger.Phase.DecidesAdmission():
		return admission.AnyOperation &^ admission.Delete
	case r.Work == nil || r.Work.OnlyExisting || trigger.Phase == Cleanup:
		return 0
	case r.Work.NeedsRequest || !trigger.isWatchable():
		return admission.AnyOperation
	}
	return admission.Delete // A watch shows the rest.
}

// JudgesDeletion reports whether the rule is one that can deny a DELETE.
func (r *Rule) JudgesDeletion() bool {
	isVerifyImages := r.VerifiesImages && r.Match != nil
	return r.Phases.Has(Validate) && !isVerifyImages && (r.Script != nil || r.Validation.IsDeny || r.Validation.ForEach != nil)
}

// isWatchable reports whether the trigger names one kind of stored object.
func (t *Trigger) isWatchable() bool {
	ofSubresources := []string{"Binding", "Eviction", "Scale", "TokenRequest"}
	return t.Kind.Subresource == "" && !t.Kind.IsWildcard() && t.Resource != "*" &&
		!slices.Contains(ofSubresources, t.Kind.Kind) && !strings.HasSuffix(t.Kind.Kind, "Options")
}

// OnlyAudits reports whether no rule can deny or change a request.
func (p *Policy) OnlyAudits() bool {
	return !slices.ContainsFunc(p.Rules, func(r Rule) bool {
		return r.Phases.Has(Mutate) || (r.Phases.Has(Validate) && p.MayEnforce(&r))
	})
}

// DeclaresEnforce reports whether a validate rule denies wherever nothing overrides its action.
func (p *Policy) DeclaresEnforce(rule *Rule) bool {
	return cmp.Or(rule.Validation.Action.Mode, p.Action.Mode) == Enforce
}

// MayEnforce reports whether a validate rule denies in any namespace.
func (p *Policy) MayEnforce(rule *Rule) bool {
	enforces := func(action Action) bool {
		return action.Mode == Enforce || slices.ContainsFunc(action.Overrides, func(o Override) bool { return o.Mode == Enforce })
	}
	return enforces(rule.Validation.Action) || (rule.Validation.Action.Mode == Inherit && enforces(p.Action))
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
	return (p.Exception != nil && test(p.Exception.Match)) ||
		slices.ContainsFunc(p.Rules, func(r Rule) bool { return test(r.Match) || test(r.Exclude) })
}

// Entries lists the context entries of the rules.
func (p *Policy) Entries() (entries []Entry) {
	for i := range p.Rules {
		rule := &p.Rules[i]
		entries = append(entries, rule.Guard.Context...)
		if rule.Validation != nil {
			entries = rule.Validation.appendEntries(entries)
		}
		if rule.Mutation != nil {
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

// PinsImages reports whether some rule gives images their digests.
func (p *Policy) PinsImages() bool {
	for i := range p.Rules {
		if rule := &p.Rules[i]; rule.VerifiesImages && rule.Phases.Has(Mutate) {
			return true
		}
	}
	return false
}
