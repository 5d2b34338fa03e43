package jmespath

import "github.com/stile-policy/stile/engine/internal/data/value"

// isTruthy is false for a missing key, null, false and anything empty.
func isTruthy(v value.Value) bool {
	return v.IsTrue() || v.Len() > 0 || v.Str() != "" || v.Kind() == value.Number
}

// absorbNode is @ | inner, without the cost of asking a Scope for its root.
type absorbNode struct{ inner node }

func (n *absorbNode) eval(m *Machine, current value.Value) (value.Value, error) {
	result, err := n.inner.eval(m, current)
	return result.OrNull(), err
}

type pipeNode struct{ left, right node }

func (n *pipeNode) eval(m *Machine, current value.Value) (value.Value, error) {
	result, err := n.left.eval(m, current)
	if err == nil {
		result, err = n.right.eval(m, result.OrNull())
	}
	return result.OrNull(), err
}

type orNode struct{ left, right node }

func (n *orNode) eval(m *Machine, current value.Value) (value.Value, error) {
	result, err := n.left.eval(m, current)
	if err == nil && !isTruthy(result) {
		result, err = n.right.eval(m, current)
	}
	return result.OrNull(), err
}

// andNode passes on a missing key on its right, unlike orNode.
type andNode struct{ left, right node }

func (n *andNode) eval(m *Machine, current value.Value) (value.Value, error) {
	left, err := n.left.eval(m, current)
	if err != nil || !isTruthy(left) {
		return left.OrNull(), err
	}
	return n.right.eval(m, current)
}

type notNode struct{ operand node }

func (n *notNode) eval(m *Machine, current value.Value) (value.Value, error) {
	operand, err := n.operand.eval(m, current)
	return value.OfBool(!isTruthy(operand)), err
}

// outcomes is the set of orderings for which a comparator holds.
type outcomes uint8

const (
	less outcomes = 1 << iota
	equal
	greater
)

var comparators = map[string]outcomes{
	"<": less, "<=": less | equal, "==": equal, "!=": less | greater, ">=": greater | equal, ">": greater,
}

// include takes the result of a three-way comparison.
func (o outcomes) include(order int) bool { return o&(1<<(order+1)) != 0 }

type comparisonNode struct {
	left, right node
	holdsFor    outcomes
}

func (n *comparisonNode) eval(m *Machine, current value.Value) (value.Value, error) {
	left, err := n.left.eval(m, current)
	if err != nil {
		return value.Value{}, err
	}
	right, err := n.right.eval(m, current)
	switch {
	case err != nil:
		return value.Value{}, err
	case !m.chargeComparison(left, right):
		return m.exceeded()
	case n.holdsFor == equal || n.holdsFor == less|greater:
		return value.OfBool(value.Equal(left, right) == (n.holdsFor == equal)), nil
	case left.Kind() != value.Number || right.Kind() != value.Number:
		return value.NullValue, nil
	}
	return value.OfBool(n.holdsFor.include(value.CompareNumbers(left, right))), nil
}

// chargeComparison charges for the most that comparing a and b can read.
func (m *Machine) chargeComparison(a, b value.Value) bool {
	switch {
	case a.Kind() != b.Kind() || a.Len() != b.Len() || value.Same(a, b):
		return m.Meter.Spend(1)
	case a.IsContainer():
		return m.Meter.Traverse(a) && m.Meter.Traverse(b)
	}
	return m.Meter.Scan(textLength(a) + textLength(b))
}

func textLength(v value.Value) int {
	text, _ := v.Text()
	return len(text)
}
