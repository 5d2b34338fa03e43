package condition

import (
	"cmp"
	"strings"
	"time"

	"github.com/blang/semver/v4"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/expr/wildcard"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/k8s/quantity"
)

// Operator is how a condition compares. Operands of types that it cannot
// compare make it false, whether or not it is a negative one.
type Operator uint8

const (
	equals Operator = iota
	notEquals
	anyIn
	allIn
	anyNotIn
	allNotIn
	in
	notIn
	greaterThan
	greaterThanOrEquals
	lessThan
	lessThanOrEquals
	durationGreaterThan
	durationGreaterThanOrEquals
	durationLessThan
	durationLessThanOrEquals
)

var operatorNames = []string{
	"Equals", "NotEquals", "AnyIn", "AllIn", "AnyNotIn", "AllNotIn", "In", "NotIn",
	"GreaterThan", "GreaterThanOrEquals", "LessThan", "LessThanOrEquals",
	"DurationGreaterThan", "DurationGreaterThanOrEquals", "DurationLessThan", "DurationLessThanOrEquals",
}

func (op Operator) String() string { return operatorNames[op] }

func compileOperator(n cursor.Node) Operator {
	written := n.Value.Str()
	for i, name := range operatorNames {
		if op := Operator(i); strings.EqualFold(written, name) || op <= notEquals && strings.EqualFold(written+"s", name) {
			if op.isDeprecated() {
				n.Warnf("Operator %s has been deprecated and will be removed soon.", name).Suggest("write All%s or Any%s", name, name)
			}
			return op
		}
	}
	if n.String() != "" {
		n.SuggestAmong(n.ValueErrorf("entered value of `operator` is invalid: %q", written), operatorNames)
	}
	return equals
}

func (op Operator) apply(env *template.Env, key value.Value, right operand) bool {
	against := right.Value
	switch {
	case key.IsNil():
		return false
	case op <= notEquals:
		return isEqual(env, key, against) == (op == equals)
	case op <= notIn:
		return op.membership(env, key, right)
	case !env.Meter.Scan(len(key.Str()) + len(against.Str())):
		return false
	case op <= lessThanOrEquals:
		order, ok := compare(key, against)
		return ok && op.accepts(order)
	}
	x, keyOK := asDuration(key)
	y, valueOK := asDuration(against)
	return keyOK && valueOK && (op - durationGreaterThan + greaterThan).accepts(cmp.Compare(x, y))
}

func (op Operator) accepts(order int) bool {
	switch op {
	case greaterThan:
		return order > 0
	case greaterThanOrEquals:
		return order >= 0
	case lessThan:
		return order < 0
	default:
		return order <= 0
	}
}

// isEqual goes by the key's type. A string is tried as a duration, then as a
// quantity, then against the value as a wildcard.
func isEqual(env *template.Env, key, against value.Value) bool {
	switch key.Kind() {
	case value.String:
		text, glob := key.Str(), against.Str()
		if !env.Meter.Scan(wildcard.Cost(glob, text)) {
			return false
		}
		if startsLikeAmount(text) {
			if order, ok := compareDurations(key, against); ok {
				return order == 0
			}
			if x, ok := quantity.Parse(text); ok {
				y, ok := quantity.Parse(glob)
				return ok && quantity.Compare(x, y) == 0
			}
		}
		return against.Kind() == value.String && wildcard.Match(glob, text)
	case value.Number:
		order, ok := compareNumber(key, against)
		return ok && order == 0
	case value.Bool:
		return value.Same(key, against)
	default:
		return env.Meter.Traverse(key) && value.Equal(key, against)
	}
}

func startsLikeAmount(text string) bool {
	return text != "" && (text[0]-'0' <= 9 || text[0] == '-' || text[0] == '+' || text[0] == '.')
}

// compare orders durations, then quantities, then numbers, then versions.
func compare(key, against value.Value) (order int, ok bool) {
	if order, ok := compareDurations(key, against); ok {
		return order, true
	}
	if key.Kind() != value.String {
		return compareNumber(key, against)
	}
	if x, ok := quantity.Parse(key.Str()); ok {
		if y, ok := quantity.Parse(against.Str()); ok {
			return quantity.Compare(x, y), true
		}
	}
	if x, ok := value.ParseFloat(key.Str()); ok {
		y, ok := asFloat(against)
		return cmp.Compare(x, y), ok
	}
	x, keyErr := semver.Parse(key.Str())
	y, valueErr := semver.Parse(against.Str())
	return x.Compare(y), keyErr == nil && valueErr == nil
}

func compareNumber(key, against value.Value) (order int, ok bool) {
	if key.Kind() != value.Number {
		return 0, false
	}
	if against.Kind() == value.Number {
		return value.CompareNumbers(key, against), true
	}
	y, ok := asFloat(against)
	return cmp.Compare(key.Float(), y), ok
}

func asFloat(v value.Value) (float64, bool) {
	if v.Kind() == value.Number {
		return v.Float(), true
	}
	return value.ParseFloat(v.Str())
}

// compareDurations needs one side to be written as a duration. The other may
// be a number of seconds, but not the string "0", which is a quantity.
func compareDurations(key, against value.Value) (order int, ok bool) {
	if key.Kind() != value.String && against.Kind() != value.String || key.Str() == "0" || against.Str() == "0" {
		return 0, false
	}
	x, keyOK := asDuration(key)
	y, valueOK := asDuration(against)
	return cmp.Compare(x, y), keyOK && valueOK
}

func asDuration(v value.Value) (time.Duration, bool) {
	if v.Kind() == value.Number {
		const longest = float64(1<<63-1) / float64(time.Second)
		return time.Duration(max(min(v.Float(), longest), -longest)) * time.Second, true
	}
	return quantity.ParseDuration(v.Str())
}
