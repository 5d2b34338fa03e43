package celexpr

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/cel-go/common/operators"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// A shortcut computes a common function on the engine's own values. For operands that it
// does not know, and wherever the result is an error, it gives no value, and the library is called.
type (
	unaryShortcut  func(f *Frame, operand datum) datum
	binaryShortcut func(f *Frame, left, right value.Value) datum
)

var unaryShortcuts = map[string]unaryShortcut{
	operators.LogicalNot: func(_ *Frame, d datum) datum {
		if !d.is(value.Bool) {
			return datum{}
		}
		return ofBool(!d.json.IsTrue())
	},
	"size": func(_ *Frame, d datum) datum {
		switch {
		case d.is(value.String):
			return ofInt(int64(utf8.RuneCountInString(d.json.Str())))
		case d.is(value.Array), d.is(value.Object):
			return ofInt(int64(d.json.Len()))
		}
		return datum{}
	},
	"string": func(_ *Frame, d datum) datum {
		if !d.is(value.String) {
			return datum{}
		}
		return d
	},
	"hasValue": func(_ *Frame, d datum) datum {
		content, isOptional := d.content()
		if !isOptional {
			return datum{}
		}
		return ofBool(content.exists())
	},
	"value": func(_ *Frame, d datum) datum {
		content, _ := d.content()
		return content
	},
	"optional.of": (*Frame).optionalOf,
}

var binaryShortcuts = map[string]binaryShortcut{
	operators.Less:          ordered(func(order int) bool { return order < 0 }),
	operators.LessEquals:    ordered(func(order int) bool { return order <= 0 }),
	operators.Greater:       ordered(func(order int) bool { return order > 0 }),
	operators.GreaterEquals: ordered(func(order int) bool { return order >= 0 }),
	operators.Add:           add,
	operators.In:            isIn,
	"startsWith":            ofStrings(strings.HasPrefix),
	"endsWith":              ofStrings(strings.HasSuffix),
	"contains":              ofStrings(strings.Contains),
	"split":                 split,
}

// shortcutFor may give nil.
func shortcutFor(name string, right node) binaryShortcut {
	const longList = 16
	constant, isConstant := right.(*literal)
	if name == operators.In && isConstant && constant.is(value.Array) && constant.json.Len() > longList {
		return isInSet(constant.json)
	}
	return binaryShortcuts[name]
}

func ordered(accepts func(order int) bool) binaryShortcut {
	return func(_ *Frame, left, right value.Value) datum {
		if areStrings(left, right) {
			return ofBool(accepts(cmp.Compare(left.Str(), right.Str())))
		}
		if x, y, ok := intsOf(left, right); ok {
			return ofBool(accepts(cmp.Compare(x, y)))
		}
		return datum{}
	}
}

func areStrings(left, right value.Value) bool {
	return left.Kind() == value.String && right.Kind() == value.String
}

func intsOf(left, right value.Value) (x, y int64, ok bool) {
	x, isInt := datum{json: left}.int()
	y, isIntToo := datum{json: right}.int()
	return x, y, isInt && isIntToo
}

func ofStrings(test func(text, part string) bool) binaryShortcut {
	return func(_ *Frame, left, right value.Value) datum {
		if !areStrings(left, right) {
			return datum{}
		}
		return ofBool(test(left.Str(), right.Str()))
	}
}

func add(f *Frame, left, right value.Value) datum {
	switch {
	case left.Kind() == value.Array && right.Kind() == value.Array:
		return datum{json: f.concatenate(left, right)}
	case areStrings(left, right):
		return ofString(f.roomFor(len(left.Str())+len(right.Str())).Concat(left.Str(), right.Str()))
	}
	x, y, ok := intsOf(left, right)
	if overflows := (x+y > x) != (y > 0); !ok || overflows {
		return datum{}
	}
	return ofInt(x + y)
}

// concatenate joins two lists, as nearly every Pod policy does with those of containers.
func (f *Frame) concatenate(first, second value.Value) value.Value {
	switch {
	case second.Len() == 0:
		return first
	case first.Len() == 0:
		return second
	}
	size := first.Len() + second.Len()
	items := f.roomFor(size * itemBytes).Items(size)
	copy(items, first.Items())
	copy(items[first.Len():], second.Items())
	return value.OfItems(items)
}

func isIn(f *Frame, wanted, within value.Value) datum {
	if within.Kind() == value.Array {
		return ofBool(slices.ContainsFunc(within.Items(), func(item value.Value) bool { return value.Equal(wanted, item) }))
	}
	if within.Kind() != value.Object || wanted.Kind() != value.String {
		return datum{}
	}
	return ofBool(f.member(within, wanted.Str()).exists())
}

// isInSet is isIn for a long constant list.
func isInSet(list value.Value) binaryShortcut {
	texts := map[string]bool{}
	for _, item := range list.Items() {
		if item.Kind() == value.String {
			texts[item.Str()] = true
		}
	}
	return func(f *Frame, wanted, within value.Value) datum {
		if wanted.Kind() == value.String {
			return ofBool(texts[wanted.Str()])
		}
		return isIn(f, wanted, within)
	}
}

// split leaves a long text to the library, whose guard bounds the result.
func split(f *Frame, text, separator value.Value) datum {
	const short = 1024
	if !areStrings(text, separator) || len(text.Str()) > short {
		return datum{}
	}
	start := len(f.pending)
	for part := range strings.SplitSeq(text.Str(), separator.Str()) {
		f.pending = append(f.pending, ofString(part))
	}
	return f.listOfPending(start)
}
