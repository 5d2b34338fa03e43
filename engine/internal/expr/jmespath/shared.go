package jmespath

import (
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/intern"
	"github.com/stile-policy/stile/engine/internal/data/value"
)

// Many rules start from the same list, such as request.object.spec.[initContainers, containers]. A request builds it once.
// Each rule is still charged the steps, as if it had done the work.

// sharedNode is a selection from the variable "request" that ends in a list.
type sharedNode struct {
	// tree is its syntax as text, so the same in whichever expression it stands.
	tree  string
	inner node
}

// sharedList is the result of a sharedNode on one value of the variable.
type sharedList struct {
	tree            string
	request, result value.Value
	steps           int
}

// compileSource compiles what a projection runs over.
func (c *compiler) compileSource(s *syntax) node {
	const mostNodes = 32
	source := c.compile(s)
	chain, isChain := source.(*chainNode)
	if !isChain || len(chain.steps) != 2 || s.size > mostNodes {
		return source
	}
	path, isPath := chain.steps[0].(*pathNode)
	list, isList := chain.steps[1].(*listNode)
	isComputed := func(item node) bool {
		_, isField := item.(*pathNode)
		return !isField
	}
	if !isPath || path.keys[0] != "request" || !isList || slices.ContainsFunc(list.items, isComputed) {
		return source
	}
	return &sharedNode{intern.String(string(s.appendTo(nil, 0))), source}
}

func (n *sharedNode) eval(m *Machine, current value.Value) (value.Value, error) {
	if current.Exists() {
		return n.inner.eval(m, current)
	}
	request, err := m.scope.Variable("request")
	if err != nil {
		return m.failScope(err)
	}
	for i := range m.shared {
		if known := &m.shared[i]; value.Same(known.request, request) && known.tree == n.tree {
			if !m.Meter.Spend(known.steps) {
				return m.exceeded()
			}
			return known.result, nil
		}
	}
	before := m.Meter.Spent()
	result, err := n.inner.eval(m, current)
	if err == nil && result.Exists() {
		m.shared[m.nextShared] = sharedList{n.tree, request, result, m.Meter.Spent() - before}
		m.nextShared = (m.nextShared + 1) % len(m.shared)
	}
	return result, err
}

// Forget must be called before the memory of the variables or of the Arena is reused.
func (m *Machine) Forget() { m.shared, m.nextShared = [len(m.shared)]sharedList{}, 0 }
