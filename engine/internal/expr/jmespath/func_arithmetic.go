package jmespath

import (
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/quantity"
)

const anAmount = aNumber | aString

var arithmeticFunctions = []*function{
	define("add", takes(anAmount, anAmount), anAmount, add.run, "The sum of two numbers, two quantities or two durations."),
	define("subtract", takes(anAmount, anAmount), anAmount, subtract.run, "The difference of two numbers, two quantities or two durations."),
	define("multiply", takes(anAmount, anAmount), anAmount, multiply.run, "A number times a number, a quantity or a duration."),
	define("divide", takes(anAmount, anAmount), anAmount, divide.run, "A number, quantity or duration divided by a number, or its ratio to one of its own kind."),
	define("modulo", takes(anAmount, anAmount), anAmount, modulo.run, "The remainder of two whole numbers, two whole quantities or two durations."),
	define("round", takes(aNumber, aNumber), aNumber, round, "The number rounded to so many decimal places, halves away from zero."),
	define("sum", takes(anArray), anAmount, sum, "The total of one or more numbers, quantities or durations."),
}

type operator uint8

const (
	add operator = iota
	subtract
	multiply
	divide
	modulo
)

var quantityOperations = [...]quantity.Operation{
	add: quantity.Add, subtract: quantity.Subtract, multiply: quantity.Multiply, divide: quantity.Divide, modulo: quantity.Modulo,
}

// quantitySteps is the cost of one operation on quantities.
const quantitySteps = 1000

var (
	errNoAmount = errors.New("invalid type: an operand must be a number, a quantity or a duration")
	errMismatch = errors.New("invalid type: the operands are of kinds that do not go together")
	errRange    = errors.New("the result is out of range")
)

type amountKind uint8

const (
	noAmount amountKind = iota
	numberAmount
	quantityAmount
	durationAmount
)

type amount struct {
	kind     amountKind
	number   value.Value
	quantity quantity.Quantity
	duration time.Duration
}

// amountOf tries a quantity before a duration, so '5m' is five thousandths.
func amountOf(v value.Value) amount {
	if v.Kind() == value.Number {
		return amount{kind: numberAmount, number: v}
	}
	if q, ok := quantity.Parse(v.Str()); ok {
		return amount{kind: quantityAmount, quantity: q}
	}
	if d, ok := quantity.ParseDuration(v.Str()); ok {
		return amount{kind: durationAmount, duration: d}
	}
	return amount{}
}

func (op operator) run(m *Machine, c *callNode, args []value.Value) (value.Value, error) {
	result, err := op.apply(m, amountOf(args[0]), amountOf(args[1]))
	if err != nil {
		return c.fail("%w", err)
	}
	return result, nil
}

func (op operator) apply(m *Machine, a, b amount) (value.Value, error) {
	if op == multiply && a.kind == numberAmount {
		a, b = b, a
	}
	scales := b.kind == numberAmount && (op == multiply || op == divide)
	switch {
	case a.kind == noAmount || b.kind == noAmount:
		return value.Value{}, errNoAmount
	case !scales && (a.kind != b.kind || op == multiply):
		return value.Value{}, errMismatch
	case a.kind == numberAmount:
		return op.onNumbers(m, a.number, b.number)
	case a.kind == quantityAmount:
		return op.onQuantity(m, a.quantity, b)
	}
	return op.onDuration(m, a.duration, b)
}

func (op operator) onNumbers(m *Machine, a, b value.Value) (value.Value, error) {
	x, xWhole := a.Int()
	y, yWhole := b.Int()
	switch {
	case op == modulo && (!xWhole || !yWhole):
		return value.Value{}, quantity.ErrNotWhole
	case (op == divide || op == modulo) && b.Float() == 0:
		return value.Value{}, quantity.ErrZeroDivisor
	case xWhole && yWhole:
		// Only a float has the sign of a zero.
		if n, exact := op.onIntegers(x, y); exact && (n != 0 || op == modulo) {
			return m.Arena.Int(n), nil
		}
	}
	return m.float(op.onFloats(a.Float(), b.Float()))
}

// onIntegers needs a divisor that is not zero.
func (op operator) onIntegers(x, y int64) (n int64, exact bool) {
	switch op {
	case add:
		return x + y, (x+y > x) == (y > 0)
	case subtract:
		return x - y, (x-y < x) == (y > 0)
	case multiply:
		return x * y, x == 0 || x*y/x == y && (x != -1 || y != math.MinInt64)
	case divide:
		return x / y, x%y == 0 && (y != -1 || x != math.MinInt64)
	default:
		return x % y, true
	}
}

func (op operator) onFloats(x, y float64) float64 {
	switch op {
	case add:
		return x + y
	case subtract:
		return x - y
	case multiply:
		return x * y
	default:
		return x / y
	}
}

func (m *Machine) float(f float64) (value.Value, error) {
	if math.IsInf(f, 0) || math.IsNaN(f) {
		return value.Value{}, errRange
	}
	return m.number(f), nil
}

var negativeZero = value.MustParse("-0")

// number keeps the sign of a zero, which shows in Kyverno's texts. It gives null for what is not finite.
func (m *Machine) number(f float64) value.Value {
	if f == 0 && math.Signbit(f) {
		return negativeZero
	}
	return m.Arena.Float(f)
}

func (op operator) onQuantity(m *Machine, a quantity.Quantity, b amount) (value.Value, error) {
	switch {
	case !m.Meter.Spend(quantitySteps):
		return m.exceeded()
	case b.kind == numberAmount:
		// How the factor is written decides the places of a quotient.
		var ok bool
		if b.quantity, ok = quantity.Parse(strconv.FormatFloat(b.number.Float(), 'g', -1, 64)); !ok {
			return value.Value{}, errRange
		}
	case op == divide:
		ratio, err := quantity.Ratio(a, b.quantity)
		if err != nil {
			return value.Value{}, err
		}
		return m.float(ratio)
	}
	buf, err := quantity.Append(m.Arena.Scratch(), quantityOperations[op], a, b.quantity)
	return value.OfString(m.Arena.Keep(buf)), err
}

func (op operator) onDuration(m *Machine, a time.Duration, b amount) (value.Value, error) {
	switch {
	case (op == divide || op == modulo) && b.duration == 0 && b.number.Float() == 0:
		return value.Value{}, quantity.ErrZeroDivisor
	case b.kind == numberAmount:
		nanoseconds := op.onFloats(a.Seconds(), b.number.Float()) * float64(time.Second)
		if math.Abs(nanoseconds) < 1<<63 {
			return m.duration(time.Duration(nanoseconds)), nil
		}
	case op == divide:
		return m.float(a.Seconds() / b.duration.Seconds())
	default:
		if n, exact := op.onIntegers(int64(a), int64(b.duration)); exact {
			return m.duration(time.Duration(n)), nil
		}
	}
	return value.Value{}, errRange
}

func sum(m *Machine, c *callNode, args []value.Value) (total value.Value, err error) {
	items := args[0].Items()
	if len(items) == 0 {
		return c.fail("the array is empty")
	}
	total = items[0]
	for _, item := range items[1:] {
		if !m.Meter.Reserve(4*itemBytes + textLength(total) + textLength(item)) {
			return m.exceeded()
		}
		if total, err = add.run(m, c, []value.Value{total, item}); err != nil {
			break
		}
	}
	return total, err
}

func round(m *Machine, c *callNode, args []value.Value) (value.Value, error) {
	places, ok := args[1].Int()
	if !ok || places < 0 {
		return c.fail("the number of places must be whole and not negative")
	}
	scale := math.Pow(10, float64(places))
	rounded := math.Round(args[0].Float()*scale) / scale
	_, isInteger := integer(args[0])
	wouldLoseDigits := isInteger && math.Abs(args[0].Float()) >= 1<<53
	if wouldLoseDigits || math.IsNaN(rounded) || math.IsInf(rounded, 0) {
		return args[0], nil
	}
	return m.number(rounded), nil
}
