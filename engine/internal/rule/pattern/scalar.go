package pattern

import (
	"cmp"
	"strings"
	"time"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/wildcard"
	"github.com/stile-policy/stile/engine/internal/k8s/quantity"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
)

// scalar is a leaf of a pattern. A string is a small language: terms joined by
// "&" within alternatives joined by "|".
type scalar struct {
	literal      value.Value
	alternatives [][]term // nil if the leaf came from a variable, and is parsed as it is matched
}

// term is one comparison, or a range between two bounds.
type term struct {
	operator operator
	bound    bound
	high     *bound // Only a range has one. In place, it would double the size of every term.
}

// bound is the right side of a comparison, in each form that it can be read as.
type bound struct {
	text       string
	duration   time.Duration
	quantity   quantity.Quantity
	isDuration bool
	isQuantity bool
	isGlob     bool
}

type operator uint8

const (
	equal operator = iota
	notEqual
	less
	lessOrEqual
	greater
	greaterOrEqual
	inRange
	notInRange
)

func compileScalar(literal value.Value) *scalar {
	s := &scalar{literal: literal}
	if literal.Kind() == value.String {
		for alternative := range strings.SplitSeq(literal.Str(), "|") {
			var terms []term
			for text := range strings.SplitSeq(alternative, "&") {
				terms = append(terms, parseTerm(text, new(bound)))
			}
			s.alternatives = append(s.alternatives, terms)
		}
	}
	return s
}

var prefixes = [...]struct {
	text     string
	operator operator
}{{">=", greaterOrEqual}, {"<=", lessOrEqual}, {">", greater}, {"<", less}, {"!", notEqual}}

// parseTerm keeps a range's upper bound in room, so that a caller need not allocate.
func parseTerm(text string, room *bound) term {
	if text = strings.Trim(text, " "); len(text) < 2 {
		return term{bound: parseBound(text)}
	}
	for _, prefix := range prefixes {
		if rest, ok := strings.CutPrefix(text, prefix.text); ok {
			return term{operator: prefix.operator, bound: parseBound(rest)}
		}
	}
	if operator, low, high := splitRange(text); operator != equal {
		*room = parseBound(high)
		return term{operator, parseBound(low), room}
	}
	return term{bound: parseBound(text)}
}

func parseBound(text string) bound {
	b := bound{text: strings.TrimSpace(text), isGlob: wildcard.Has(text)}
	b.duration, b.isDuration = quantity.ParseDuration(b.text)
	b.quantity, b.isQuantity = quantity.Parse(b.text)
	return b
}

// splitRange reads "1-10" and "1Gi!-2Gi". The operator is equal for anything else.
func splitRange(text string) (op operator, low, high string) {
	size := amountLength(text)
	op = inRange
	high, ok := strings.CutPrefix(text[size:], "-")
	if !ok {
		op = notInRange
		high, ok = strings.CutPrefix(text[size:], "!-")
	}
	if size == 0 || !ok || high == "" || amountLength(high) != len(high) {
		return equal, "", ""
	}
	return op, text[:size], high
}

// amountLength measures the signed decimal, with its unit, that text starts with.
func amountLength(text string) int {
	skip := func(i int, low, high byte, fold byte) int {
		for i < len(text) && text[i]|fold >= low && text[i]|fold <= high {
			i++
		}
		return i
	}
	start := 0
	if text != "" && (text[0] == '-' || text[0] == '+') {
		start++
	}
	end := skip(start, '0', '9', 0)
	if end == start {
		return 0
	}
	if end < len(text) && text[end] == '.' {
		if fraction := skip(end+1, '0', '9', 0); fraction > end+1 {
			end = fraction
		}
	}
	return skip(end, 'a', 'z', 0x20)
}

// Range is a range such as "1-10" or "1Gi-2Gi".
type Range struct{ low, high bound }

// ParseRange reads a range.
func ParseRange(text string) (r Range, ok bool) {
	operator, low, high := splitRange(text)
	if operator != inRange {
		return Range{}, false
	}
	return Range{parseBound(low), parseBound(high)}, true
}

// Contains reports whether text is an amount within the range.
func (r *Range) Contains(text string, meter *budget.Meter) bool {
	inside := term{inRange, r.low, &r.high}
	return inside.matches(value.OfString(text), meter)
}

// Excludes reports whether text is an amount outside the range.
func (r *Range) Excludes(text string, meter *budget.Meter) bool {
	outside := term{notInRange, r.low, &r.high}
	return outside.matches(value.OfString(text), meter)
}

// matchesEach takes a value, or each item of a list.
func (s *scalar) matchesEach(v value.Value, meter *budget.Meter) bool {
	if v.Kind() != value.Array {
		return s.matches(v, meter)
	}
	for _, item := range v.Items() {
		if !meter.Spend(1) || !s.matches(item, meter) {
			return false
		}
	}
	return true
}

func (s *scalar) matches(v value.Value, meter *budget.Meter) bool {
	switch s.literal.Kind() {
	case value.String:
		return v.Kind() == value.String && v.Str() == s.literal.Str() || s.matchesTerms(v, meter)
	case value.Bool:
		return value.Same(v, s.literal)
	case value.Number:
		return equalsNumber(v, s.literal)
	default:
		// A null pattern asks for nothing, or for the zero of any scalar type.
		text, _ := v.Text()
		return !v.IsContainer() && (text == "" || value.Same(v, value.False) || v.Kind() == value.Number && v.Float() == 0)
	}
}

func equalsNumber(v, number value.Value) bool {
	if v.Kind() != value.String {
		return v.Kind() == value.Number && value.CompareNumbers(v, number) == 0
	}
	if want, whole := number.Int(); whole {
		got, ok := value.ParseInt(v.Str())
		return ok && got == want
	}
	got, ok := value.ParseFloat(v.Str())
	return ok && got == number.Float()
}

func (s *scalar) matchesTerms(v value.Value, meter *budget.Meter) bool {
	if s.alternatives == nil {
		return matchesText(s.literal.Str(), v, meter)
	}
alternatives:
	for _, terms := range s.alternatives {
		for i := range terms {
			if !terms[i].matches(v, meter) {
				continue alternatives
			}
		}
		return true
	}
	return false
}

func matchesText(pattern string, v value.Value, meter *budget.Meter) bool {
alternatives:
	for alternative := range strings.SplitSeq(pattern, "|") {
		for text := range strings.SplitSeq(alternative, "&") {
			if !meter.Scan(len(text)) {
				return false
			}
			if term := parseTerm(text, new(bound)); !term.matches(v, meter) {
				continue alternatives
			}
		}
		return true
	}
	return false
}

func (t *term) matches(v value.Value, meter *budget.Meter) bool {
	switch t.operator {
	case inRange:
		return t.bound.compare(greaterOrEqual, v, meter) && t.high.compare(lessOrEqual, v, meter)
	case notInRange:
		return t.bound.compare(less, v, meter) || t.high.compare(greater, v, meter)
	default:
		return t.bound.compare(t.operator, v, meter)
	}
}

// compare tries a duration, then a quantity, then a string.
func (b *bound) compare(op operator, v value.Value, meter *budget.Meter) bool {
	text, isScalar := v.Text()
	if b.isDuration || b.isQuantity {
		amount := text
		if v.IsNil() {
			amount = "0"
		}
		if order, ok := b.orderAmount(amount, meter); ok {
			return op.accepts(order)
		}
	}
	if !isScalar || op > notEqual {
		return false
	}
	if !b.isGlob {
		return (text == b.text) == (op == equal)
	}
	return meter.Scan(wildcard.Cost(b.text, text)) && wildcard.Match(b.text, text) == (op == equal)
}

func (b *bound) orderAmount(text string, meter *budget.Meter) (order int, ok bool) {
	if !meter.Scan(len(text)) {
		return 0, false
	}
	if b.isDuration {
		if d, ok := quantity.ParseDuration(text); ok {
			return cmp.Compare(d, b.duration), true
		}
	}
	if b.isQuantity {
		if q, ok := quantity.Parse(text); ok {
			return quantity.Compare(q, b.quantity), true
		}
	}
	return 0, false
}

func (op operator) accepts(order int) bool {
	switch op {
	case equal:
		return order == 0
	case notEqual:
		return order != 0
	case less:
		return order < 0
	case lessOrEqual:
		return order <= 0
	case greater:
		return order > 0
	default:
		return order >= 0
	}
}
