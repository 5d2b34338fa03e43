package engine

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/prefilter"
)

// Selection is some of the requests that a policy must be sent, in the terms that an API server can test:
// those of Triggers, but for those of Except, for which all the rest holds. It may have more than the policy
// matches. It does not say that a namespaced policy is for its own namespace alone.
type Selection struct {
	// Triggers all have one Type.
	Triggers, Except []Trigger
	Scopes           Scopes
	// NamespaceLabels are only for [ScopeNamespaced].
	NamespaceLabels []LabelRequirement
	// ObjectLabels hold together, for the object or for the old one. An object without metadata has no labels.
	ObjectLabels []LabelRequirement
	// Conditions are a webhook's match conditions. None can end in an error, or has an || outside brackets.
	Conditions []string
	// OnlyAudits is set if the policy can neither deny nor change these requests, and they set no [Job] off.
	OnlyAudits bool
}

// LabelRequirement is one of a label selector's matchExpressions. Its key and values may not be valid ones.
type LabelRequirement struct {
	Key, Operator string
	Values        []string
}

// Scopes is a set of the three sorts of object that a namespace means different things to.
type Scopes uint8

// The scopes.
const (
	ScopeNamespaced = Scopes(prefilter.Namespaced)
	// ScopeNamespaces has the objects of that kind, and ScopeCluster all the others that live in no namespace.
	ScopeNamespaces = Scopes(prefilter.Namespaces)
	ScopeCluster    = Scopes(prefilter.ClusterScoped)
)

// selectionLimit is the most that a policy's selections may come to. It keeps a tenant from filling a webhook configuration.
type selectionLimit struct{ count, bytes int }

var (
	clusterSelectionLimit    = selectionLimit{768, 192 << 10} // Most selections count once for each scope.
	namespacedSelectionLimit = selectionLimit{16, 4 << 10}
)

// Selections narrow the triggers of [Policy.Webhook]: every request that the policy can match is in one of them.
// For a policy with very many or very long match blocks, they have only kinds and operations.
func (p *Policy) Selections() []Selection {
	scopes, limit := []Scopes{ScopeNamespaced, ScopeNamespaces, ScopeCluster}, clusterSelectionLimit
	if p.program.ID.Namespace != "" {
		scopes, limit = scopes[:1], namespacedSelectionLimit
	}
	var list selectionList
	for i := range p.program.Rules {
		rule := &p.program.Rules[i]
		for phase := range rule.Phases.Each() {
			for _, scope := range scopes {
				for _, selection := range p.program.SelectionsOf(rule, phase, prefilter.Scope(scope)) {
					list.add(selection, scope)
					if list.exceeds(limit) {
						return p.plainSelections(scopes)
					}
				}
			}
		}
	}
	return list.withScopesJoined(scopes)
}

// plainSelections has a selection for each phase, and one for the rules that only audit.
func (p *Policy) plainSelections(scopes []Scopes) []Selection {
	var list selectionList
	for i := range p.program.Rules {
		rule := &p.program.Rules[i]
		for phase := range rule.Phases.Each() {
			selection := program.Selection{Triggers: p.program.RequestsOf(rule, phase), OnlyAudits: phase == program.Validate && !p.program.MayEnforce(rule)}
			for _, scope := range scopes {
				list.add(selection, scope)
			}
		}
	}
	return list.withScopesJoined(scopes)
}

// selectionList joins the selections that differ only in their triggers.
type selectionList struct {
	selections []Selection
	// triggers are those of each selection, and index finds one by all else.
	triggers [][]program.Trigger
	index    map[string]int
	// bytes is the size of the selections, and work that of all that were added.
	bytes, work int
}

func (l *selectionList) exceeds(limit selectionLimit) bool {
	const repeats = 64
	return len(l.selections) > limit.count || l.bytes > limit.bytes || l.work > repeats*limit.bytes
}

func (l *selectionList) add(s program.Selection, scope Scopes) {
	triggers := slices.DeleteFunc(slices.Clone(s.Triggers), func(t program.Trigger) bool { return t.Operations == 0 })
	if len(triggers) == 0 {
		return
	}
	selection := Selection{
		Except: exportTriggers(s.Except, admission.AnyOperation), Scopes: scope, OnlyAudits: s.OnlyAudits,
		NamespaceLabels: exportLabels(s.Filter.NamespaceLabels), ObjectLabels: exportLabels(s.Filter.ObjectLabels), Conditions: s.Filter.Conditions,
	}
	key := fmt.Sprintf("%d %d %t %q %q %q %q", triggers[0].Phase, scope, s.OnlyAudits, selection.Except, selection.NamespaceLabels, selection.ObjectLabels, selection.Conditions)
	if l.index == nil {
		l.index = map[string]int{}
	}
	l.work += len(key)
	i, isKnown := l.index[key]
	if !isKnown {
		i = len(l.selections)
		l.index[key] = i
		l.selections, l.triggers = append(l.selections, selection), append(l.triggers, nil)
		l.bytes += len(key)
	}
	l.triggers[i] = append(l.triggers[i], triggers...)
}

// withScopesJoined finishes the list, with one selection for those that differ only in their scope.
func (l *selectionList) withScopesJoined(scopes []Scopes) (joined []Selection) {
	index := map[string]int{}
	for i, selection := range l.selections {
		scope := selection.Scopes
		selection.Triggers, selection.Scopes = exportTriggers(l.triggers[i], admission.AnyOperation), 0
		key := strconv.Itoa(i)
		if len(scopes) > 1 {
			key = fmt.Sprintf("%#v", selection)
		}
		if _, isKnown := index[key]; !isKnown {
			index[key] = len(joined)
			joined = append(joined, selection)
		}
		joined[index[key]].Scopes |= scope
	}
	return joined
}

func exportLabels(labels []prefilter.Label) (exported []LabelRequirement) {
	for _, label := range labels {
		exported = append(exported, LabelRequirement{label.Key, label.Operator, slices.Clone(label.Values)})
	}
	return exported
}
