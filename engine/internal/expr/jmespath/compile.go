package jmespath

import (
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// node is a compiled expression. Absent has a meaning in each direction: as
// the current value it stands for the Machine's Scope, and as a result for a
// missing key, which an operator absorbs with OrNull.
type node interface {
	eval(m *Machine, current value.Value) (value.Value, error)
}

type compiler struct {
	patternSize  int // of the regular expressions compiled so far
	patternBytes int // what they keep, and what those that are computed may
}

// compile cannot fail: the parser has checked everything.
func (c *compiler) compile(s *syntax) node {
	switch s.form {
	case formCurrent:
		return currentNode{}
	case formField:
		return &pathNode{[]string{s.name}}
	case formLiteral:
		return &literalNode{s.literal}
	case formIndex:
		return indexNode(s.bounds[0].n)
	case formSlice:
		return &sliceNode{s.bounds[0], s.bounds[1], s.bounds[2]}
	case formSubexpression:
		return c.compileChain(s)
	case formPipe:
		if s.children[0] == current {
			return &absorbNode{c.compile(s.children[1])}
		}
		return &pipeNode{c.compile(s.children[0]), c.compile(s.children[1])}
	case formOr:
		return &orNode{c.compile(s.children[0]), c.compile(s.children[1])}
	case formAnd:
		return &andNode{c.compile(s.children[0]), c.compile(s.children[1])}
	case formNot:
		return &notNode{c.compile(s.children[0])}
	case formComparison:
		return &comparisonNode{c.compile(s.children[0]), c.compile(s.children[1]), comparators[s.name]}
	case formList:
		return &listNode{c.compileEach(s.children)}
	case formHash:
		hash := &hashNode{values: c.compileEach(s.children)}
		for _, entry := range s.children {
			hash.keys = append(hash.keys, entry.name)
		}
		return hash
	case formEntry:
		return c.compile(s.children[0])
	case formFunction:
		return c.compileCall(s)
	default:
		return c.compileProjection(s)
	}
}

func (c *compiler) compileEach(trees []*syntax) []node {
	nodes := make([]node, len(trees))
	for i, tree := range trees {
		nodes[i] = c.compile(tree)
	}
	return nodes
}

// compileChain fuses each run of fields into one path.
func (c *compiler) compileChain(s *syntax) node {
	switch steps := c.appendSteps(nil, s); len(steps) {
	case 0:
		return currentNode{}
	case 1:
		return steps[0]
	default:
		return &chainNode{slices.Clone(steps)}
	}
}

func (c *compiler) appendSteps(steps []node, s *syntax) []node {
	switch s.form {
	case formCurrent:
		return steps
	case formSubexpression:
		return c.appendSteps(c.appendSteps(steps, s.children[0]), s.children[1])
	case formField:
		if len(steps) > 0 {
			if path, ok := steps[len(steps)-1].(*pathNode); ok {
				path.keys = append(path.keys, s.name)
				return steps
			}
		}
	}
	return append(steps, c.compile(s))
}

func (c *compiler) compileProjection(s *syntax) node {
	source := c.compileSource(s.children[0])
	if inner, ok := source.(*projectionNode); ok && !inner.spread && s.form == formFlatProjection && s.children[1] == current {
		inner.spread = true
		return inner
	}
	n := &projectionNode{
		source:  source,
		flatten: s.form == formFlatProjection,
		values:  s.form == formValueProjection,
		lenient: s.form != formProjection,
		cost:    s.size - s.children[0].size,
	}
	if body := s.children[1]; body != current {
		n.body = c.compile(body)
	}
	if s.form == formFilterProjection {
		n.condition = c.compile(s.children[2])
	}
	return n
}
