package program

import "github.com/stile-policy/stile/engine/internal/rule/match"

// Indexable is a [Script] that does its own matching, and can say what a match needs.
type Indexable interface {
	Clauses() match.Clauses
}

// Clauses gives what a request must have for the policy to give a result, or for an exception or a binding to have an effect.
// They are worked out at each call, so that a policy keeps no memory for them.
func (p *Policy) Clauses() match.Clauses {
	if p.Exception != nil {
		return clausesOf(p.Exception.Match, p.Exception.Script)
	}
	return match.AnyOf(len(p.Rules), func(i int) match.Clauses { return p.Rules[i].Clauses() })
}

// Clauses gives what a request must have for the rule to give a result.
func (r *Rule) Clauses() match.Clauses { return clausesOf(r.Match, r.Script) }

func clausesOf(block *match.Block, script Script) match.Clauses {
	if indexable, ok := script.(Indexable); ok && block == nil {
		return indexable.Clauses()
	}
	return block.Clauses()
}
