package jmespath

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

var standardFunctions = []*function{
	define("abs", takes(aNumber), aNumber, abs, "The number without its sign."),
	define("avg", takes(numberArray), aNumber|aNull, average, "The mean of the numbers, or null if there are none."),
	define("ceil", takes(aNumber), aNumber, roundWith(math.Ceil), "The number rounded up to a whole one."),
	define("contains", takes(aString|anArray, anything), aBoolean, contains, "Whether an array has the item, or a string the substring."),
	define("ends_with", takes(aString, aString), aBoolean, stringTest(strings.HasSuffix), "Whether the first string ends with the second."),
	define("floor", takes(aNumber), aNumber, roundWith(math.Floor), "The number rounded down to a whole one."),
	define("join", takes(aString, stringArray), aString, join, "The strings joined, with the first argument between them."),
	define("keys", takes(anObject), stringArray, eachMember(memberKey), "The object's keys, in the order in which they are written."),
	define("length", takes(aString|anArray|anObject), aNumber, length, "How many characters, items or keys there are."),
	define("map", takes(anExpression, anArray), anArray, mapItems, "The expression's result for each item, nulls included."),
	define("merge", takes(anObject), anObject, merge, "One object with the keys of all; a later value replaces an earlier one.").repeating(),
	define("not_null", takes(anything), anything, notNull, "The first argument that is not null.").repeating(),
	define("reverse", takes(aString|anArray), aString|anArray, reverse, "The characters or items, last to first."),
	define("starts_with", takes(aString, aString), aBoolean, stringTest(strings.HasPrefix), "Whether the first string starts with the second."),
	define("to_array", takes(anything), anArray, toArray, "An array as it is, and anything else as an array of one item."),
	define("to_number", takes(anything), aNumber|aNull, toNumber, "A number as it is, the number that a string spells, or else null."),
	define("to_string", takes(anything), aString, toString, "A string as it is, and anything else as JSON with sorted keys."),
	define("type", takes(anything), aString, typeName, "The name of the value's type."),
	define("values", takes(anObject), anArray, eachMember(memberValue), "The object's values, in the order in which they are written."),
}

// integer returns a number that is written as an int64.
func integer(v value.Value) (int64, bool) {
	text, _ := v.Text()
	return value.ParseInt(text)
}

func abs(m *Machine, _ *callNode, args []value.Value) (value.Value, error) {
	if n, ok := integer(args[0]); ok && n != math.MinInt64 {
		return m.Arena.Int(max(n, -n)), nil
	}
	return m.Arena.Float(math.Abs(args[0].Float())), nil
}

func roundWith(round func(float64) float64) implementation {
	return func(m *Machine, _ *callNode, args []value.Value) (value.Value, error) {
		if _, ok := integer(args[0]); ok {
			return args[0], nil
		}
		return m.number(round(args[0].Float())), nil
	}
}

func average(m *Machine, c *callNode, args []value.Value) (value.Value, error) {
	total := 0.0
	for _, item := range args[0].Items() {
		total += item.Float()
	}
	if math.IsInf(total, 0) {
		return c.fail("%w", errRange)
	}
	return m.number(total / float64(args[0].Len())), nil // 0/0 gives null.
}

func contains(m *Machine, _ *callNode, args []value.Value) (value.Value, error) {
	whole, part := args[0], args[1]
	if whole.Kind() == value.String {
		return value.OfBool(part.Kind() == value.String && strings.Contains(whole.Str(), part.Str())), nil
	}
	for _, item := range whole.Items() {
		if !m.chargeComparison(item, part) {
			return m.exceeded()
		}
		if value.Equal(item, part) {
			return value.True, nil
		}
	}
	return value.False, nil
}

func stringTest(test func(a, b string) bool) implementation {
	return func(_ *Machine, _ *callNode, args []value.Value) (value.Value, error) {
		return value.OfBool(test(args[0].Str(), args[1].Str())), nil
	}
}

func join(m *Machine, _ *callNode, args []value.Value) (value.Value, error) {
	separator, items := args[0].Str(), args[1].Items()
	size := int64(0)
	for _, item := range items {
		size += int64(len(item.Str()) + len(separator))
	}
	if !m.reserve(size) {
		return m.exceeded()
	}
	buf := m.Arena.Scratch()
	for i, item := range items {
		if i > 0 {
			buf = append(buf, separator...)
		}
		buf = append(buf, item.Str()...)
	}
	return m.keep(buf)
}

func memberKey(member value.Member) value.Value   { return value.OfString(member.Key) }
func memberValue(member value.Member) value.Value { return member.Value }

func eachMember(pick func(value.Member) value.Value) implementation {
	return func(m *Machine, _ *callNode, args []value.Value) (value.Value, error) {
		members := args[0].Members()
		if !m.Meter.Reserve(len(members) * itemBytes) {
			return m.exceeded()
		}
		items := m.Arena.Items(len(members))
		for i, member := range members {
			items[i] = pick(member)
		}
		return value.OfItems(items), nil
	}
}

func length(m *Machine, _ *callNode, args []value.Value) (value.Value, error) {
	return m.Arena.Int(int64(args[0].Len() + utf8.RuneCountInString(args[0].Str()))), nil
}

func mapItems(m *Machine, c *callNode, args []value.Value) (_ value.Value, err error) {
	items := args[1].Items()
	if !m.Meter.Reserve(len(items) * itemBytes) {
		return m.exceeded()
	}
	results := m.Arena.Items(len(items))
	for i, item := range items {
		if results[i], err = c.apply(m, item); err != nil {
			return value.Value{}, err
		}
	}
	return value.OfItems(results), nil
}

func merge(m *Machine, _ *callNode, args []value.Value) (value.Value, error) {
	merged := m.Arena.NewObject()
	for _, object := range args {
		for _, member := range object.Members() {
			if !m.Meter.Reserve(memberBytes + len(member.Key)) {
				merged.Abandon()
				return m.exceeded()
			}
			merged.Add(member.Key, member.Value)
		}
	}
	return merged.Done(), nil
}

func notNull(_ *Machine, _ *callNode, args []value.Value) (value.Value, error) {
	for _, arg := range args {
		if !arg.IsNil() {
			return arg, nil
		}
	}
	return value.NullValue, nil
}

func reverse(m *Machine, _ *callNode, args []value.Value) (value.Value, error) {
	if args[0].Kind() == value.String {
		buf := m.Arena.Scratch()
		for text := args[0].Str(); text != ""; {
			r, size := utf8.DecodeLastRuneInString(text)
			buf, text = utf8.AppendRune(buf, r), text[:len(text)-size]
		}
		return m.keep(buf)
	}
	reversed, err := m.copyOf(args[0].Items())
	slices.Reverse(reversed)
	return value.OfItems(reversed), err
}

func (m *Machine) copyOf(items []value.Value) ([]value.Value, error) {
	if !m.Meter.Reserve(len(items) * itemBytes) {
		return nil, m.Meter.Err()
	}
	return append(m.Arena.Items(len(items))[:0], items...), nil
}

func toArray(m *Machine, _ *callNode, args []value.Value) (value.Value, error) {
	if args[0].Kind() == value.Array {
		return args[0], nil
	}
	items, err := m.copyOf(args)
	return value.OfItems(items), err
}

func toNumber(m *Machine, _ *callNode, args []value.Value) (value.Value, error) {
	if args[0].Kind() == value.Number {
		return args[0], nil
	}
	text := args[0].Str()
	if n, ok := value.ParseInt(text); ok {
		if n == 0 && text[0] == '-' {
			return negativeZero, nil
		}
		return m.Arena.Int(n), nil
	}
	if f, ok := value.ParseFloat(text); ok {
		return m.number(f), nil
	}
	if mayBeGoFloat(text) {
		if f, err := strconv.ParseFloat(text, 64); err == nil {
			return m.number(f), nil
		}
	}
	return value.NullValue, nil
}

// mayBeGoFloat looks for the forms 1_000 and 0x1p4, which Kyverno reads too.
// It spares other texts strconv's error, which allocates.
func mayBeGoFloat(text string) bool {
	digits := strings.TrimLeft(text, "+-.")
	return digits != "" && isDigit(digits[0]) && strings.ContainsAny(digits, "_xX")
}

func toString(m *Machine, _ *callNode, args []value.Value) (value.Value, error) {
	switch arg := args[0]; {
	case arg.Kind() == value.String:
		return arg, nil
	case !m.Meter.Traverse(arg):
		return m.exceeded()
	default:
		return m.keep(m.Arena.AppendCanonical(m.Arena.Scratch(), arg))
	}
}

func typeName(_ *Machine, _ *callNode, args []value.Value) (value.Value, error) {
	return value.OfString(args[0].Kind().String()), nil
}
