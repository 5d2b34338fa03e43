package value

import (
	"math"
	"strconv"
)

// A number is kept as its JSON text, so integers of any size stay exact and a
// number that no policy reads is never converted.

var smallInts = func() (table [256]Value) {
	for i := range table {
		table[i] = ofText(strconv.Itoa(i), Number)
	}
	return table
}()

// SmallInt returns the number n, if that takes no memory.
func SmallInt(n int64) (v Value, ok bool) {
	if n < 0 || n >= int64(len(smallInts)) {
		return Value{}, false
	}
	return smallInts[n], true
}

// Int returns the number n.
func (a *Arena) Int(n int64) Value {
	if small, ok := SmallInt(n); ok {
		return small
	}
	var buf [20]byte
	return ofText(a.Text(strconv.AppendInt(buf[:0], n, 10)), Number)
}

// Float returns the number f, written as encoding/json writes it. JSON has no
// NaN or infinity, so those give null.
func (a *Arena) Float(f float64) Value {
	switch {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return NullValue
	case f == math.Trunc(f) && math.Abs(f) < 1<<53:
		return a.Int(int64(f))
	}
	var buf [32]byte
	return ofText(a.Text(appendFloat(buf[:0], f)), Number)
}

func appendFloat(dst []byte, f float64) []byte {
	format := byte('f')
	if abs := math.Abs(f); abs != 0 && abs < 1e-6 || abs >= 1e21 {
		format = 'e'
	}
	text := strconv.AppendFloat(dst, f, format, -1, 64)
	if n := len(text); format == 'e' && text[n-3] == '-' && text[n-2] == '0' {
		text = append(text[:n-2], text[n-1]) // 1e-07 becomes 1e-7
	}
	return text
}

// Int returns a number that is whole and fits an int64, however it is written.
func (v Value) Int() (n int64, ok bool) {
	if v.kind != Number {
		return 0, false
	}
	if n, ok := ParseInt(v.text()); ok {
		return n, true
	}
	if f := v.Float(); f == math.Trunc(f) && math.Abs(f) < 1<<63 {
		return int64(f), true
	}
	return 0, false
}

// Float returns the float64 nearest to a number.
func (v Value) Float() float64 {
	if v.kind != Number {
		return 0
	}
	if n, ok := ParseInt(v.text()); ok {
		return float64(n)
	}
	f, _ := strconv.ParseFloat(v.text(), 64) // The text is a JSON number; out of range gives ±Inf.
	return f
}

// CompareNumbers orders two numbers, exactly if both are integers that fit an
// int64. Kubernetes reads any other number as a float64, and so does this.
func CompareNumbers(a, b Value) int {
	if x, ok := ParseInt(a.text()); ok {
		if y, ok := ParseInt(b.text()); ok {
			return order(x, y)
		}
	}
	return order(a.Float(), b.Float())
}

func order[T int64 | float64](x, y T) int {
	switch {
	case x < y:
		return -1
	case x > y:
		return 1
	}
	return 0
}

// ParseInt reads a decimal integer with an optional sign. Unlike strconv, it
// does not allocate an error for text that is not one.
func ParseInt(s string) (n int64, ok bool) {
	negative := s != "" && s[0] == '-'
	if negative || s != "" && s[0] == '+' {
		s = s[1:]
	}
	var magnitude uint64
	for i := range len(s) {
		digit := s[i] - '0'
		if digit > 9 || magnitude > math.MaxInt64/10 {
			return 0, false
		}
		magnitude = magnitude*10 + uint64(digit)
	}
	if negative {
		return -int64(magnitude), s != "" && magnitude <= 1<<63
	}
	return int64(magnitude), s != "" && magnitude < 1<<63
}

// ParseFloat reads a decimal number. Words such as "inf" are not numbers.
func ParseFloat(s string) (f float64, ok bool) {
	if n, ok := ParseInt(s); ok {
		return float64(n), true
	}
	dots := 0
	for i := range len(s) {
		switch c := s[i]; {
		case c == '.':
			dots++
		case c-'0' > 9 && c != '-' && c != '+' && c|0x20 != 'e':
			return 0, false
		}
	}
	if s == "" || dots > 1 {
		return 0, false
	}
	f, err := strconv.ParseFloat(s, 64)
	return f, err == nil
}
