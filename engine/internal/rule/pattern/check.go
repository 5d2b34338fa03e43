package pattern

import (
	"errors"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/expr/wildcard"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
)

// Outcome is what a pattern makes of a value.
type Outcome uint8

// The outcomes.
const (
	Pass Outcome = iota
	Fail
	// Skip means that a conditional or global anchor did not hold.
	Skip
	// skipHere is a Skip straight from an anchor. It silences the anchors beside
	// it, whereas one from further down yields to any of them that applies.
	skipHere
)

// Checker checks values against patterns, and keeps what it found wrong.
type Checker struct {
	Arena *value.Arena
	Meter *budget.Meter
	// Holes are the filled holes of the pattern being checked.
	Holes []value.Value
	// Mismatches lists the failures since it was last cut, the decisive one first.
	Mismatches []Mismatch
	// StopsAtFirst ends a check at its decisive mismatch.
	StopsAtFirst bool

	// SkippedAt is the key of the last anchor that did not hold.
	SkippedAt string

	lastFailed proof
	anchors    anchorKeys
	trail      []turn // from the root to the value being checked
	quiet      bool   // only the outcome matters
	err        error
}

// Reset lets go of the last check's values and patterns. It keeps Arena, Meter
// and the memory of Mismatches, which is the caller's to clear.
func (c *Checker) Reset() {
	seen := c.anchors.seen
	clear(seen[:cap(seen)])
	*c = Checker{Arena: c.Arena, Meter: c.Meter, Mismatches: c.Mismatches, trail: c.trail, anchors: anchorKeys{seen: seen[:0]}}
}

// Check checks v, and appends to Mismatches if it fails.
func (c *Checker) Check(p *Pattern, v value.Value) (Outcome, error) {
	if c.Passes(p, v) {
		return Pass, nil
	}
	c.err, c.anchors = nil, anchorKeys{c.anchors.seen[:0], len(c.Mismatches)}
	outcome := min(c.check(p, v), Skip)
	if err := c.Meter.Err(); err != nil {
		return Fail, err
	}
	return outcome, c.err
}

// Holds reports whether v passes, and records nothing.
func (c *Checker) Holds(p *Pattern, v value.Value) (bool, error) {
	c.quiet = true
	outcome, err := c.Check(p, v)
	c.quiet = false
	return outcome == Pass, err
}

func (c *Checker) check(p *Pattern, v value.Value) Outcome {
	switch p.shape {
	case shapeObject:
		return c.object(p, v)
	case shapeList:
		return c.list(p, v)
	case shapeHole:
		return c.hole(c.Holes[p.hole-1], v)
	default:
		return c.scalar(p.scalar, v)
	}
}

func (c *Checker) holds(p *Pattern, v value.Value) bool {
	quiet := c.quiet
	c.quiet = true
	outcome := c.check(p, v)
	c.quiet = quiet
	return outcome == Pass
}

func (c *Checker) scalar(s *scalar, v value.Value) Outcome {
	if s.matchesEach(v, c.Meter) {
		return Pass
	}
	return c.mismatch(WantMatch, s.literal, v)
}

func (c *Checker) hole(filled, v value.Value) Outcome {
	if !filled.IsContainer() {
		return c.scalar(&scalar{literal: filled}, v)
	}
	// Compiling takes heap in proportion to the value.
	const heapPerByte = 16
	if !c.Meter.Reserve(heapPerByte * value.Weight(filled, budget.MaxRuleBytes)) {
		return Fail
	}
	var report cursor.Report
	compiled := Compiler{}.Compile(cursor.Detached(filled, &report))
	if report.Failed() {
		c.err = errors.New("a variable gave an invalid pattern: " + report.FirstMessage())
		return Fail
	}
	return c.check(compiled, v)
}

func (c *Checker) object(p *Pattern, v value.Value) Outcome {
	if v.Kind() != value.Object {
		return c.mismatch(WantObject, value.Value{}, v)
	}
	if !c.Meter.Spend(len(p.fields) * (1 + v.Len()/8)) {
		return Fail
	}
	if p.hasRequiredAnchor {
		c.noteAnchors(p, v)
	}
	var applied, skipped bool
	for i := range p.fields {
		if int32(i) == p.anchored && skipped && !applied {
			return Skip
		}
		switch outcome := c.field(&p.fields[i], v); {
		case outcome == Pass:
			applied = true
		case outcome == Fail:
			for i++; i < len(p.fields) && c.wantsMore(); i++ {
				c.field(&p.fields[i], v)
			}
			return Fail
		case int32(i) >= p.anchored:
			return outcome
		case outcome == skipHere:
			return Skip
		default:
			skipped = true
		}
	}
	if skipped && !applied {
		return Skip
	}
	return Pass
}

func (c *Checker) field(f *field, object value.Value) Outcome {
	key := f.key
	if f.keyHole != 0 {
		filled := c.Holes[f.keyHole-1]
		if err := template.CheckKey(filled); err != nil {
			c.err = err
			return Fail
		}
		key = filled.Str()
	}
	if f.globKey && wildcard.Has(key) {
		return c.globField(f, key, object)
	}
	v := object.Get(key)
	if !v.Exists() && f.anchor != cursor.Conditional && f.anchor != cursor.NoAnchor {
		return Pass
	}
	return c.member(f, key, v)
}

// globField checks every label or annotation whose key matches. A condition
// holds if it holds for one of them.
func (c *Checker) globField(f *field, glob string, object value.Value) Outcome {
	isCondition := f.anchor == cursor.Conditional || f.anchor == cursor.Global
	result, found := Pass, false
	for _, member := range object.Members() {
		if !c.Meter.Scan(wildcard.Cost(glob, member.Key)) {
			return Fail
		}
		if !wildcard.Match(glob, member.Key) {
			continue
		}
		found = true
		outcome := c.member(f, member.Key, member.Value)
		if isCondition && outcome == Pass {
			return Pass
		}
		if result != Fail && outcome != Pass {
			result = outcome
		}
	}
	if !found && (f.anchor == cursor.Conditional || f.anchor == cursor.NoAnchor) {
		return c.member(f, glob, value.Value{})
	}
	return result
}

func (c *Checker) member(f *field, key string, v value.Value) Outcome {
	if f.anchor == cursor.Conditional || f.anchor == cursor.Global {
		if v.Exists() && c.holds(f.pattern, v) {
			return Pass
		}
		c.SkippedAt = key
		return skipHere
	}
	outcome := Pass
	c.enter(turn{key, -1})
	switch {
	case f.anchor == cursor.Negation:
		outcome = c.mismatch(WantAbsent, value.Value{}, v)
	case f.anchor == cursor.Existence:
		outcome = c.existence(f.pattern, v)
	case f.anchor != cursor.NoAnchor || !f.anyValue:
		outcome = c.check(f.pattern, v)
	case v.IsNil():
		outcome = c.mismatch(WantPresent, value.Value{}, v)
	}
	c.leave()
	return outcome
}

// existence wants, for each item of the pattern, some item of v that matches.
func (c *Checker) existence(p *Pattern, v value.Value) Outcome {
	if v.Kind() != value.Array {
		return c.mismatch(WantList, value.Value{}, v)
	}
patterns:
	for i := range p.fields {
		for _, item := range v.Items() {
			if c.Meter.Spend(1) && c.holds(p.fields[i].pattern, item) {
				continue patterns
			}
		}
		return c.mismatch(WantSomeItem, value.Value{}, v)
	}
	return Pass
}

// list checks every item against the pattern's first. Only a list of lists is
// matched position by position.
func (c *Checker) list(p *Pattern, v value.Value) Outcome {
	if v.Kind() != value.Array || len(p.fields) == 0 {
		return c.mismatch(WantList, value.Value{}, v)
	}
	items, itemPattern := v.Items(), p.fields[0].pattern
	if itemPattern.shape == shapeScalar || itemPattern.shape == shapeHole && !c.Holes[itemPattern.hole-1].IsContainer() {
		return c.check(itemPattern, v)
	}
	byPosition := itemPattern.shape == shapeList
	if byPosition {
		if len(items) < len(p.fields) {
			return c.mismatch(WantMoreItems, value.Value{}, v)
		}
		items = items[:len(p.fields)]
	}
	var applied, skipped, failed bool
	for i, item := range items {
		if byPosition {
			itemPattern = p.fields[i].pattern
		}
		c.enter(turn{index: i})
		outcome := c.check(itemPattern, item)
		c.leave()
		switch outcome {
		case Pass:
			applied = true
		case Fail:
			failed = true
			if !c.wantsMore() {
				return Fail
			}
		default:
			skipped = true
		}
	}
	switch {
	case failed:
		return Fail
	case skipped && !applied:
		return Skip
	}
	return Pass
}
