package condition

import (
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
)

// The commonest precondition only asks what the operation is. Its four answers are worked out when it is compiled.

// HoldsFor reports whether the set is sure to hold for any request with that operation.
func (s *Set) HoldsFor(operation admission.Operation) bool { return s.holdsFor&operation != 0 }

func (s *Set) operationsThatSuffice() admission.Operation {
	var someHolds admission.Operation
	allHold := admission.AnyOperation
	for i := range s.any {
		operations, isKnown := s.any[i].operations()
		if !isKnown {
			return 0
		}
		someHolds |= operations
	}
	for i := range s.all {
		operations, _ := s.all[i].operations()
		allHold &= operations
	}
	if s.hasAny {
		return someHolds & allHold
	}
	return allHold
}

// operations gives those for which a condition holds, if it compares the operation with a short constant.
func (c *Condition) operations() (operations admission.Operation, isKnown bool) {
	const short = 256
	against, isConstant := c.Value.Constant()
	if !isConstant || !slices.Equal(c.Key.Text().FirstChoice(), []string{"request", "operation"}) || value.Weight(against, short) > short {
		return 0, false
	}
	var env template.Env
	env.Arena = new(value.Arena)
	for _, name := range admission.OperationNames {
		if c.Operator.apply(&env, value.OfString(name), operand{against, c.span}) {
			operations |= admission.ParseOperation(name)
		}
	}
	return operations, true
}
