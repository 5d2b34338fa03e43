package quantity

import (
	"bytes"
	"errors"
	"math"
	"math/big"
	"strconv"
)

// maxDigits bounds the operands of arithmetic, far above any float64.
const maxDigits = 400

// Errors of arithmetic.
var (
	ErrTooLarge    = errors.New("the quantity is too large to compute with")
	ErrZeroDivisor = errors.New("the divisor is zero")
	ErrNotWhole    = errors.New("both operands must be whole")
)

// Operation is one of Add, Subtract, Multiply, Divide and Modulo.
type Operation func(a, b decimal) (decimal, error)

// decimal is the number unscaled / 10^places.
type decimal struct {
	unscaled *big.Int
	places   int
	notation notation
}

// Append appends the result of op, in Kubernetes' canonical form and in the
// notation of a.
func Append(dst []byte, op Operation, a, b Quantity) ([]byte, error) {
	if max(a.huge.point, b.huge.point) > maxDigits {
		return dst, ErrTooLarge
	}
	result, err := op(a.decimal(), b.decimal())
	if err != nil {
		return dst, err
	}
	return result.appendTo(dst), nil
}

// Ratio returns a/b, with the rounding errors of Kubernetes' conversion to float64.
func Ratio(a, b Quantity) (float64, error) {
	switch {
	case max(a.huge.point, b.huge.point) > maxDigits:
		return 0, ErrTooLarge
	case b.IsZero():
		return 0, ErrZeroDivisor
	}
	return a.float() / b.float(), nil
}

// float needs no big integer for a quantity whose nanos fit 64 bits, as most do.
func (q Quantity) float() float64 {
	if q.huge.count > 0 || q.negative || q.units >= math.MaxUint64/nanosInUnit || q.places < -nanoDigits || q.places > nanoDigits {
		return q.decimal().float()
	}
	unscaled := (q.units*nanosInUnit + uint64(q.nanos)) / uint64(math.Pow10(nanoDigits-int(q.places)))
	return float64(unscaled) * math.Pow10(-int(q.places))
}

// Add is exact. Zero has no notation of its own, and takes that of b.
func Add(a, b decimal) (decimal, error) {
	if a.unscaled.Sign() == 0 {
		return b, nil
	}
	places := max(a.places, b.places)
	return decimal{new(big.Int).Add(a.at(places), b.at(places)), places, a.notation}, nil
}

// Subtract is like Add.
func Subtract(a, b decimal) (decimal, error) {
	b.unscaled = new(big.Int).Neg(b.unscaled)
	return Add(a, b)
}

// Multiply is exact.
func Multiply(a, b decimal) (decimal, error) {
	return decimal{new(big.Int).Mul(a.unscaled, b.unscaled), a.places + b.places, a.notation}, nil
}

// Divide rounds toward zero, to the places of the more precise operand.
func Divide(a, b decimal) (decimal, error) {
	if b.unscaled.Sign() == 0 {
		return decimal{}, ErrZeroDivisor
	}
	places := max(a.places, b.places)
	return decimal{new(big.Int).Quo(a.at(places+b.places), b.unscaled), places, a.notation}, nil
}

// Modulo takes whole operands, and keeps the sign of a.
func Modulo(a, b decimal) (decimal, error) {
	switch {
	case !a.isWhole() || !b.isWhole():
		return decimal{}, ErrNotWhole
	case b.unscaled.Sign() == 0:
		return decimal{}, ErrZeroDivisor
	}
	return decimal{new(big.Int).Rem(a.at(0), b.at(0)), 0, a.notation}, nil
}

func (q Quantity) decimal() decimal {
	if q.IsZero() {
		return decimal{new(big.Int), 0, q.notation}
	}
	n := new(big.Int).SetUint64(q.units)
	n.Mul(n, big.NewInt(nanosInUnit)).Add(n, big.NewInt(int64(q.nanos)))
	if q.huge.count > 0 {
		for i := range q.huge.point + nanoDigits {
			n.Mul(n, big.NewInt(10)).Add(n, big.NewInt(int64(q.huge.at(i))))
		}
	}
	if q.negative {
		n.Neg(n)
	}
	places := int(q.places)
	return decimal{decimal{unscaled: n, places: nanoDigits}.at(places), places, q.notation}
}

// at returns d times 10^places, rounded toward zero.
func (d decimal) at(places int) *big.Int {
	shift := int64(places - d.places)
	scale := new(big.Int).Exp(big.NewInt(10), big.NewInt(max(shift, -shift)), nil)
	if shift < 0 {
		return scale.Quo(d.unscaled, scale)
	}
	return scale.Mul(d.unscaled, scale)
}

func (d decimal) isWhole() bool {
	return decimal{unscaled: d.at(0)}.at(d.places).Cmp(d.unscaled) == 0
}

func (d decimal) float() float64 {
	unscaled, _ := d.unscaled.Float64()
	return unscaled * math.Pow10(-d.places)
}

// appendTo writes a whole number with the largest suffix that loses nothing.
// Beyond the suffixes, where Kubernetes drops the magnitude, it writes an exponent.
func (d decimal) appendTo(dst []byte) []byte {
	if d.unscaled.Sign() == 0 {
		return append(dst, '0')
	}
	if whole := d.at(0); d.notation == binarySI && whole.BitLen() > 10 && d.isWhole() {
		step := min(whole.TrailingZeroBits()/10, uint(len(binaryLetters)-1))
		if dst = whole.Rsh(whole, 10*step).Append(dst, 10); step > 0 {
			dst = append(dst, binaryLetters[step], 'i')
		}
		return dst
	}
	written := d.unscaled.Append(dst, 10)
	dst = bytes.TrimRight(written, "0")
	power := len(written) - len(dst) - d.places
	for ; power%3 != 0; power-- {
		dst = append(dst, '0')
	}
	switch letter := (power + nanoDigits) / 3; {
	case power == 0:
		return dst
	case d.notation == exponent || letter < 0 || letter >= len(decimalLetters):
		return strconv.AppendInt(append(dst, 'e'), int64(power), 10)
	default:
		return append(dst, decimalLetters[letter])
	}
}
