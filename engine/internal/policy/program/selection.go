package program

import (
	"slices"

	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/rule/match"
	"github.com/stile-policy/stile/engine/internal/rule/prefilter"
)

// Selection is some of the requests that a rule can match: those of Triggers,
// but for those of Except, that Filter lets through.
type Selection struct {
	Triggers, Except []Trigger
	Filter           prefilter.Filter
	// OnlyAudits is set if the rule can neither deny nor change these requests, and they set no work off.
	OnlyAudits bool
}

// Selective is a [Script] that can say more of what it matches than its Triggers do.
type Selective interface {
	// Selections leaves out the script's conditions unless withConditions is set.
	Selections(c prefilter.Circumstances, withConditions bool) []Selection
}

// Past these, a part of a rule keeps no request from Stile. They keep the work in step with the rule's size.
const (
	maxExclusions = 16
	maxOverrides  = 16
	// MaxExcludedKinds also holds for a script.
	MaxExcludedKinds = 256
)

// SelectionsOf describes the requests of one scope that a rule must hear of in one phase.
// Together they have all of [Policy.RequestsOf] that the rule can match.
func (p *Policy) SelectionsOf(rule *Rule, phase Phase, scope prefilter.Scope) (selections []Selection) {
	c := prefilter.Circumstances{Scope: scope, Namespace: p.ID.Namespace, ObjectMayChange: phase == Mutate && !p.MutatesOnce}
	enforced, isAlwaysEnforced := []prefilter.Filter{{}}, true
	if phase == Validate {
		enforced = p.whereEnforced(rule, c)
		isAlwaysEnforced = slices.ContainsFunc(enforced, prefilter.Filter.IsAlways)
	}
	for _, matched := range p.matchedSelections(rule, phase, c) {
		matched.Triggers = p.requestsAmong(inPhase(matched.Triggers, phase), rule)
		if !isAlwaysEnforced {
			audited := matched
			audited.OnlyAudits = true
			selections = append(selections, audited)
		}
		for _, where := range enforced {
			selection := matched
			selection.Filter = matched.Filter.And(where)
			selections = append(selections, selection)
		}
	}
	return slices.DeleteFunc(selections, func(s Selection) bool { return s.Filter.IsNever })
}

func (p *Policy) matchedSelections(rule *Rule, phase Phase, c prefilter.Circumstances) (selections []Selection) {
	if rule.Match == nil {
		if script, isSelective := rule.Script.(Selective); isSelective {
			// A policy that does not compile gives its error before it comes to its conditions.
			return script.Selections(c, p.Broken == "")
		}
		return []Selection{{Triggers: p.matchedBy(rule)}}
	}
	exclusions, except := exclusionsOf(rule.Exclude, c)
	for _, alternative := range rule.Match.Alternatives() {
		matched := alternative.Prefilter(c)
		part := *rule
		part.Match = alternative
		for _, group := range p.byExclusions(&part, phase, exclusions) {
			filter := matched
			for _, i := range group.exclusions {
				filter = filter.And(exclusions[i].spared)
			}
			selections = append(selections, Selection{Triggers: group.triggers, Except: except, Filter: filter})
		}
	}
	return selections
}

// exclusion is one alternative of an exclude.
type exclusion struct {
	block *match.Block
	// spared lets through the requests, of its kinds and operations, that it does not exclude.
	spared prefilter.Filter
}

// exclusionsOf also gives the kinds that are excluded as a whole.
func exclusionsOf(exclude *match.Block, c prefilter.Circumstances) (exclusions []exclusion, except []Trigger) {
	if len(exclude.Kinds()) > MaxExcludedKinds {
		return nil, nil
	}
	alternatives := exclude.Alternatives()
	for _, block := range alternatives[:min(len(alternatives), maxExclusions)] {
		spared := block.Prefilter(c).Not()
		exclusions = append(exclusions, exclusion{block, spared})
		for _, kind := range block.OnlyKinds() {
			if spared.IsNever {
				except = append(except, Trigger{Kind: kind, Operations: block.Operations()})
			}
		}
	}
	return exclusions, except
}

// triggerGroup is the triggers whose kinds and operations the same exclusions take in.
type triggerGroup struct {
	triggers   []Trigger
	exclusions []int
}

func (p *Policy) byExclusions(rule *Rule, phase Phase, exclusions []exclusion) (groups []triggerGroup) {
	if len(exclusions) == 0 {
		return []triggerGroup{{triggers: p.matchedBy(rule)}}
	}
	isNamed := map[match.Kind]bool{}
	for kind := range rule.Match.Reaches() {
		isNamed[kind] = true
	}
	for _, trigger := range byOperation(inPhase(p.matchedBy(rule), phase)) {
		isController := !isNamed[trigger.Kind]
		var applying []int
		for i, e := range exclusions {
			if e.block.Operations()&trigger.Operations != 0 && e.block.HasKind(trigger.Kind, isController) {
				applying = append(applying, i)
			}
		}
		i := slices.IndexFunc(groups, func(g triggerGroup) bool { return slices.Equal(g.exclusions, applying) })
		if i < 0 {
			i = len(groups)
			groups = append(groups, triggerGroup{exclusions: applying})
		}
		groups[i].triggers = append(groups[i].triggers, trigger)
	}
	return groups
}

// byOperation gives a trigger for each single operation.
func byOperation(triggers []Trigger) (split []Trigger) {
	for _, trigger := range triggers {
		for i := range admission.OperationNames {
			if operation := trigger.Operations & (1 << i); operation != 0 {
				split = append(split, Trigger{trigger.Phase, trigger.Kind, trigger.Resource, operation})
			}
		}
	}
	return split
}

// whereEnforced gives filters, one of which lets through each request on which a validate rule enforces.
func (p *Policy) whereEnforced(rule *Rule, c prefilter.Circumstances) (enforced []prefilter.Filter) {
	if len(rule.Validation.Action.Overrides)+len(p.Action.Overrides) > maxOverrides {
		return []prefilter.Filter{prefilter.If(p.MayEnforce(rule))}
	}
	var notAudited prefilter.Filter
	for _, action := range [...]*Action{&rule.Validation.Action, &p.Action} {
		for _, override := range action.Overrides {
			where := override.Selector.OfNamespace(c)
			if override.Namespaces != nil {
				where = where.And(c.InNamespaces(override.Namespaces))
			}
			if override.Mode == Enforce {
				enforced = append(enforced, notAudited.And(where))
			} else {
				notAudited = notAudited.And(where.Not())
			}
		}
		if action.Mode == Enforce {
			return append(enforced, notAudited)
		}
		if action.Mode == Audit {
			break
		}
	}
	return enforced
}

// inPhase copies triggers for one phase.
func inPhase(triggers []Trigger, phase Phase) []Trigger {
	triggers = slices.Clone(triggers)
	for i := range triggers {
		triggers[i].Phase = phase
		// An object that goes sets nothing off, unless the rule asks for just that.
		if phase.WritesObjects() && triggers[i].Operations == admission.AnyOperation {
			triggers[i].Operations &^= admission.Delete
		}
	}
	return triggers
}
