package pattern

import (
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/wildcard"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
)

// Most patterns are plain: they have no variable, and no anchor but =( ) and X( ), so they can only pass or fail.
// Most objects pass them. One short walk proves that, and leaves a failure and its paths to check.go.

// maxPlainFields is more than an object in a pattern usually has.
const maxPlainFields = 64

// notePlain prepares a pattern for [Checker.Passes].
func (p *Pattern) notePlain() {
	p.isPlain = len(p.fields) <= maxPlainFields && isPlainPattern(p)
	for i := range p.fields {
		p.keyLengths |= 1 << (len(p.fields[i].key) & 31)
		if p.fields[i].anchor == cursor.NoAnchor {
			p.required++
		}
	}
}

// isPlainPattern goes by the parts, which are compiled first.
func isPlainPattern(p *Pattern) bool {
	switch p.shape {
	case shapeHole:
		return false
	case shapeList:
		return len(p.fields) > 0 && p.fields[0].pattern.shape != shapeList && p.fields[0].pattern.isPlain
	}
	for i := range p.fields {
		f := &p.fields[i]
		isLoneGlob := len(p.fields) == 1 && f.anchor != cursor.NoAnchor
		hasPlainAnchor := f.anchor == cursor.NoAnchor || f.anchor == cursor.Equality || f.anchor == cursor.Negation
		if !hasPlainAnchor || f.keyHole != 0 || (f.globKey && !isLoneGlob) || !f.pattern.isPlain {
			return false
		}
	}
	return true
}

// IsPlain reports whether [Checker.Passes] can prove anything of p.
func (p *Pattern) IsPlain() bool { return p.isPlain }

// Passes is true if p is plain and v passes it. Otherwise it costs no steps, since the whole check follows.
func (c *Checker) Passes(p *Pattern, v value.Value) bool {
	attempt := proof{p, v}
	if !p.isPlain || attempt == c.lastFailed {
		return false
	}
	before := c.Meter.Spent()
	if c.passes(p, v) {
		return c.Meter.Err() == nil
	}
	if c.Meter.Err() == nil {
		c.lastFailed = attempt
		c.Meter.Refund(c.Meter.Spent() - before)
	}
	return false
}

// proof is an attempt to show that a value passes.
type proof struct {
	pattern *Pattern
	value   value.Value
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
	if len(p.fields) == 1 {
		f := &p.fields[0]
		if f.globKey {
			return c.globPasses(f, v)
		}
		member := v.Get(f.key)
		return (f.anchor != cursor.NoAnchor && !member.Exists()) || c.fieldPasses(f, member)
	}
	// One pass over the members finds all the fields. Most are not there, and the length of a key shows that.
	required, members := p.required, v.Members()
	for i := range members {
		if p.keyLengths>>(len(members[i].Key)&31)&1 == 0 {
			continue
		}
		for j := range p.fields {
			if f := &p.fields[j]; f.key == members[i].Key {
				if !c.fieldPasses(f, members[i].Value) {
					return false
				}
				if f.anchor == cursor.NoAnchor {
					required--
				}
			}
		}
	}
	return required == 0 || c.absentFieldsPass(p, v)
}

// globPasses checks every label or annotation whose key matches.
func (c *Checker) globPasses(f *field, object value.Value) bool {
	for _, member := range object.Members() {
		if !c.Meter.Scan(wildcard.Cost(f.key, member.Key)) || (wildcard.Match(f.key, member.Key) && !c.fieldPasses(f, member.Value)) {
			return false
		}
	}
	return true
}

// absentFieldsPass is needed because an absent field satisfies a few leaves, such as "<1".
func (c *Checker) absentFieldsPass(p *Pattern, object value.Value) bool {
	for i := range p.fields {
		if f := &p.fields[i]; !object.Get(f.key).Exists() && !c.fieldPasses(f, value.Value{}) {
			return false
		}
	}
	return true
}

func (c *Checker) fieldPasses(f *field, member value.Value) bool {
	switch {
	case f.anchor != cursor.NoAnchor:
		return !member.Exists() || (f.anchor == cursor.Equality && c.passes(f.pattern, member))
	case f.anyValue:
		return !member.IsNil()
	}
	return c.passes(f.pattern, member)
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
