package celexpr

import (
	"github.com/google/cel-go/common/types"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// junction is a run of && or of ||. A term that decides it absorbs the errors of the others.
type junction struct {
	terms []node
	// decisive is true for ||, and false for &&.
	decisive bool
}

func (j *junction) eval(f *Frame) datum {
	result := ofBool(!j.decisive)
	for _, term := range j.terms {
		switch d := term.eval(f); {
		case !d.is(value.Bool):
			if result.other == nil {
				result = notBool(d)
			}
		case d.json.IsTrue() == j.decisive:
			return d
		}
	}
	return result
}

// conditional is a ? b : c.
type conditional struct {
	condition, then, otherwise node
}

func (c *conditional) eval(f *Frame) datum {
	switch d := c.condition.eval(f); {
	case !d.is(value.Bool):
		return notBool(d)
	case d.json.IsTrue():
		return c.then.eval(f)
	}
	return c.otherwise.eval(f)
}

// equality is == or !=.
type equality struct {
	left, right node
	wantsEqual  bool
}

func (e *equality) eval(f *Frame) datum {
	left, right := e.left.eval(f), e.right.eval(f)
	switch {
	case left.other == nil && right.other == nil:
		return ofBool((value.Same(left.json, right.json) || value.Equal(left.json, right.json)) == e.wantsEqual)
	case left.isError():
		return left
	case right.isError():
		return right
	}
	isEqual := types.Equal(f.box(left), f.box(right))
	if e.wantsEqual {
		return unbox(isEqual)
	}
	return ofBool(isEqual != types.True)
}

// fallback is or and orValue. As in Kubernetes 1.34 and in Kyverno, a receiver
// that is not an optional is its own value.
type fallback struct {
	first, second node
	unwraps       bool
}

func newFallback(first, second node, unwraps bool) node {
	if chain, isChain := first.(*selection); isChain && unwraps && chain.otherwise == nil {
		chain.otherwise = second
		return chain
	}
	return &fallback{first, second, unwraps}
}

func (o *fallback) eval(f *Frame) datum {
	first := o.first.eval(f)
	if o.unwraps {
		return f.orValue(first, o.second)
	}
	if content, isOptional := first.content(); isOptional && !content.exists() {
		return o.second.eval(f)
	}
	return first
}

func (f *Frame) orValue(first datum, second node) datum {
	switch content, isOptional := first.content(); {
	case !isOptional:
		return first
	case content.exists():
		return content
	}
	return second.eval(f)
}
