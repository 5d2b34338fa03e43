package celpolicy

import (
	"slices"

	"github.com/stile-policy/stile/engine/internal/cel/celexpr"
	"github.com/stile-policy/stile/engine/internal/rule/match"
)

// Clauses implements [program.Indexable], for a policy and for a binding.
// A policy's conditions have no part in it, since one that is false still gives a result.
func (b *base) Clauses() match.Clauses {
	if b.forPayloads {
		return nil
	}
	c := &b.constraints
	named := match.AnyOf(len(c.rules), func(i int) match.Clauses { return c.rules[i].clauses() })
	return named.And(c.objectSelector.Clauses(match.NewOrOldLabel)).And(c.namespaceSelector.Clauses(match.NamespaceLabel))
}

// clauses follows coversName.
func (r *resourceRule) clauses() match.Clauses {
	ways := []match.Clauses{match.OneOf(match.RequestName, "", match.Equals, r.names...), match.OneOf(match.GenerateName, "", match.HasPrefix, r.names...)}
	return match.AnyOf(len(ways), func(i int) match.Clauses { return ways[i] })
}

// Clauses implements [program.Indexable].
func (x *exception) Clauses() match.Clauses { return slices.Clone(x.clauses) }

// clausesOfConditions gives what is necessary for an exception to have an effect. A condition that is false or
// does not fit the object has none. But a failed look-up is the policy's error, so with one there are no clauses.
func clausesOfConditions(conditions []*celexpr.Expression) (clauses match.Clauses) {
	if slices.ContainsFunc(conditions, func(x *celexpr.Expression) bool { return x == nil || !x.AsksNothing() }) {
		return nil
	}
	for _, condition := range conditions {
		clauses = clauses.And(condition.Clauses())
	}
	return clauses
}
