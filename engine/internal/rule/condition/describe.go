package condition

import "github.com/stile-policy/stile/engine/internal/data/value"

// isReversed tells a condition that looks for a constant in the request, such
// as "ALL" AnyNotIn {{ element.drop }}.
func (c *Condition) isReversed() bool {
	_, constant := c.Key.Constant()
	return constant
}

// What would make a deny condition false, said of its key and of its value.
var (
	wantsOfKey = [...]string{
		equals: "anything but ", notEquals: "", anyIn: "none of ", allIn: "something besides ", anyNotIn: "only ",
		allNotIn: "one of ", in: "none of ", notIn: "one of ",
		greaterThan: "at most ", greaterThanOrEquals: "less than ", lessThan: "at least ", lessThanOrEquals: "more than ",
		durationGreaterThan: "at most ", durationGreaterThanOrEquals: "less than ",
		durationLessThan: "at least ", durationLessThanOrEquals: "more than ",
	}
	wantsOfValue = [...]string{
		equals: "anything but ", notEquals: "", anyIn: "a list without ", allIn: "a list without ", anyNotIn: "a list with ",
		allNotIn: "a list with ", in: "a list without ", notIn: "a list with ",
		greaterThan: "at least ", greaterThanOrEquals: "more than ", lessThan: "at most ", lessThanOrEquals: "less than ",
		durationGreaterThan: "at least ", durationGreaterThanOrEquals: "more than ",
		durationLessThan: "at most ", durationLessThanOrEquals: "less than ",
	}
)

// AsViolation reads a deny condition that held: what it found, and in words and
// a value, what it would have let through.
func (o *Outcome) AsViolation() (found value.Value, words string, wanted value.Value) {
	if o.Condition.isReversed() {
		return o.Value, wantsOfValue[o.Condition.Operator], o.Key
	}
	return o.Key, wantsOfKey[o.Condition.Operator], o.Value
}

// ComparesVariables reports whether neither side is a constant.
func (c *Condition) ComparesVariables() bool {
	_, constant := c.Value.Constant()
	return !constant && !c.isReversed()
}
