package pattern

import (
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
)

// Most patterns are plain: they have no variable, and no anchor but =( ) and X( ), so they can only pass or fail.
// Most objects pass them. One short walk proves that, and leaves a failure and its paths to check.go.

// isPlainPattern goes by the parts, which are compiled first.
func isPlainPattern(p *Pattern) bool {
	switch {
	case p.shape == shapeHole:
		return false
	case p.shape == shapeList:
		return len(p.fields) > 0 && p.fields[0].pattern.shape != shapeList && p.fields[0].pattern.isPlain
	}
	for i := range p.fields {
		f := &p.fields[i]
		hasPlainAnchor := f.anchor == cursor.NoAnchor || f.anchor == cursor.Equality || f.anchor == cursor.Negation
		if !hasPlainAnchor || f.keyHole != 0 || f.globKey || !f.pattern.isPlain {
			return false
		}
	}
	return true
}

// passes reports whether v passes a plain pattern.
func (c *Checker) passes(p *Pattern, v value.Value) bool {
	switch {
	case p.shape == shapeScalar:
		return p.scalar.matchesEach(v, c.Meter)
	case p.shape == shapeList:
		return c.itemsPass(p.fields[0].pattern, v)
	case v.Kind() != value.Object || !c.Meter.Spend(len(p.fields)*(1+v.Len()/8)):
		return false
	}
	for i := range p.fields {
		f := &p.fields[i]
		switch member := v.Get(f.key); {
		case f.anchor != cursor.NoAnchor && !member.Exists():
		case f.anchor == cursor.Negation:
			return false
		case f.anchor == cursor.NoAnchor && f.anyValue:
			if member.IsNil() {
				return false
			}
		case !c.passes(f.pattern, member):
			return false
		}
	}
	return true
}

func (c *Checker) itemsPass(p *Pattern, list value.Value) bool {
	if list.Kind() != value.Array {
		return false
	}
	if p.shape == shapeScalar {
		return p.scalar.matchesEach(list, c.Meter)
	}
	for _, item := range list.Items() {
		if !c.passes(p, item) {
			return false
		}
	}
	return true
}
