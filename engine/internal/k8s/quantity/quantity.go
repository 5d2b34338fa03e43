// Package quantity reads Kubernetes quantities and Go durations. Policies try
// both readings on much text that is neither, so a refusal costs nothing.
package quantity

import (
	"cmp"
	"math"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// notation is the family of suffixes that a quantity is written in.
type notation uint8

const (
	decimalSI notation = iota // 5m, 5, 5k
	binarySI                  // 5Ki
	exponent                  // 5e3
)

const (
	nanoDigits  = 9
	nanosInUnit = 1_000_000_000
	// unitDigits is how many decimal digits always fit a uint64.
	unitDigits = 19
)

// Quantity is an exact amount, rounded away from zero to a billionth as
// Kubernetes rounds it. The zero Quantity is 0. One of 1e19 or more points
// into the text that it was parsed from.
type Quantity struct {
	huge     digits // the magnitude, only if it is 1e19 or more
	units    uint64
	nanos    uint32
	places   int32 // the decimal places that Kubernetes holds it with, and a quotient keeps
	negative bool
	notation notation
}

// Parse reads what Kubernetes' resource.ParseQuantity reads, in linear time.
func Parse(s string) (Quantity, bool) {
	if s == "" {
		return Quantity{}, false
	}
	negative := s[0] == '-'
	if negative || s[0] == '+' {
		s = s[1:]
	}
	whole, suffix := cutDigits(s)
	fraction := ""
	if suffix != "" && suffix[0] == '.' {
		fraction, suffix = cutDigits(suffix[1:])
	}
	notation, power, ok := parseSuffix(suffix)
	if !ok {
		return Quantity{}, false
	}
	q := Quantity{notation: notation}
	switch {
	case whole == "" && fraction == "":
		// Kubernetes takes a lone sign or suffix for zero, except for these.
		return q, power >= -nanoDigits && (notation != binarySI || power < 50)
	case notation == binarySI:
		q.setBinary(whole, fraction, uint(power))
		q.places = binaryPlaces(whole, fraction, power, q.units)
		if q.units == 0 && q.nanos != 0 {
			q.notation = decimalSI
		}
	default:
		q.setDecimal(roundedDigits(whole, fraction, power))
		q.places = decimalPlaces(whole, fraction, power)
	}
	q.negative = negative && !q.IsZero()
	return q, true
}

// IsZero reports whether q is 0.
func (q Quantity) IsZero() bool { return q.units == 0 && q.nanos == 0 && q.huge.count == 0 }

// Compare returns -1, 0 or 1 as a is less than, equal to or more than b.
func Compare(a, b Quantity) int {
	sign := 1
	if a.negative {
		sign = -1
	}
	switch {
	case a.negative != b.negative:
		return sign
	case a.huge.count > 0 || b.huge.count > 0:
		return sign * a.huge.compare(&b.huge)
	case a.units != b.units:
		return sign * cmp.Compare(a.units, b.units)
	}
	return sign * cmp.Compare(a.nanos, b.nanos)
}

// Kubernetes holds a quantity with the places that it is written with if it
// surely fits an int64 that way, and else with nine.
func decimalPlaces(whole, fraction string, power int64) int32 {
	const fitting = 18
	if countDigits(whole)+len(fraction) > fitting {
		return nanoDigits
	}
	return int32(min(int64(len(fraction))-power, nanoDigits))
}

func binaryPlaces(whole, fraction string, shift int64, units uint64) int32 {
	const fitting = 14
	if units == math.MaxInt64 || fraction == "" && countDigits(whole)+int(shift)*3/10 <= fitting {
		return 0
	}
	return nanoDigits
}

func countDigits(whole string) int { return max(len(strings.TrimLeft(whole, "0")), 1) }

func cutDigits(s string) (digits, rest string) {
	i := 0
	for i < len(s) && s[i]-'0' <= 9 {
		i++
	}
	return s[:i], s[i:]
}

// The suffixes' letters, each a step of 1000 or 1024 above the one before.
const (
	decimalLetters = "num kMGTPE"
	binaryLetters  = " KMGTPE"
)

// parseSuffix returns a power of two for binarySI, and else a power of ten.
func parseSuffix(s string) (n notation, power int64, ok bool) {
	switch {
	case s == "":
		return decimalSI, 0, true
	case s[0] == ' ':
		return 0, 0, false
	case len(s) == 1:
		i := strings.IndexByte(decimalLetters, s[0])
		return decimalSI, int64(3*i - nanoDigits), i >= 0
	case len(s) == 2 && s[1] == 'i':
		i := strings.IndexByte(binaryLetters, s[0])
		return binarySI, int64(10 * i), i >= 0
	case s[0] == 'e' || s[0] == 'E':
		power, ok = value.ParseInt(s[1:])
		return exponent, int64(int32(power)), ok // Kubernetes keeps the low 32 bits.
	}
	return 0, 0, false
}

func (q *Quantity) setDecimal(d digits) {
	if d.point > unitDigits {
		q.huge = d
		return
	}
	for i := range d.point {
		q.units = q.units*10 + uint64(d.at(i))
	}
	if d.count > d.point {
		for i := range int64(nanoDigits) {
			q.nanos = q.nanos*10 + uint32(d.at(d.point+i))
		}
	}
}

// setBinary multiplies by 2^shift. Kubernetes caps the product at MaxInt64.
func (q *Quantity) setBinary(whole, fraction string, shift uint) {
	units, ok := value.ParseInt(whole)
	if !ok && whole != "" || units > math.MaxInt64>>shift {
		q.units = math.MaxInt64
		return
	}
	// Long multiplication, from the last digit. What is carried out is whole.
	var carry, nanos uint64
	place, inexact := uint64(1), false
	for i := len(fraction); i < nanoDigits; i++ {
		place *= 10
	}
	for i := len(fraction) - 1; i >= 0; i-- {
		carry += uint64(fraction[i]-'0') << shift
		if i < nanoDigits {
			nanos += carry % 10 * place
			place *= 10
		} else if carry%10 != 0 {
			inexact = true
		}
		carry /= 10
	}
	if inexact {
		nanos++
	}
	q.units, q.nanos = uint64(units)<<shift+carry+nanos/nanosInUnit, uint32(nanos%nanosInUnit)
	if q.units >= math.MaxInt64 {
		q.units, q.nanos = math.MaxInt64, 0
	}
}
