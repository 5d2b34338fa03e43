package value

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"
)

// String returns v as compact JSON.
func (v Value) String() string { return string(AppendJSON(nil, v)) }

// AppendJSON appends v as compact JSON, with keys in their own order.
func AppendJSON(dst []byte, v Value) []byte { return encoder{}.value(dst, v) }

// AppendCanonical appends v as encoding/json would write it: keys sorted, HTML
// characters escaped, and 1.0 as 1. Policies compare and hash such text, so it
// must not depend on how the request was written. Sorting takes memory from a.
func (a *Arena) AppendCanonical(dst []byte, v Value) []byte {
	return encoder{arena: a, canonical: true}.value(dst, v)
}

// SortedMembers returns an object's members in the order of their keys.
func (a *Arena) SortedMembers(object Value) []Member {
	byKey := func(x, y Member) int { return strings.Compare(x.Key, y.Key) }
	members := object.Members()
	if slices.IsSortedFunc(members, byKey) {
		return members
	}
	sorted := a.Members(len(members))
	copy(sorted, members)
	slices.SortFunc(sorted, byKey)
	return sorted
}

type encoder struct {
	arena     *Arena
	canonical bool
}

func (e encoder) value(dst []byte, v Value) []byte {
	switch v.Kind() {
	case String:
		return e.string(dst, v.text())
	case Number, Bool:
		text, _ := v.Text()
		if e.canonical && v.kind == Number && strings.ContainsAny(text, ".eE") {
			if f := v.Float(); !math.IsInf(f, 0) {
				return appendFloat(dst, f)
			}
		}
		return append(dst, text...)
	case Array:
		dst = append(dst, '[')
		for i, item := range v.Items() {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = e.value(dst, item)
		}
		return append(dst, ']')
	case Object:
		members := v.Members()
		if e.canonical {
			members = e.arena.SortedMembers(v)
		}
		dst = append(dst, '{')
		for i, member := range members {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = e.value(append(e.string(dst, member.Key), ':'), member.Value)
		}
		return append(dst, '}')
	default:
		return append(dst, "null"...)
	}
}

func (e encoder) string(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for e.canonical {
		i := strings.IndexAny(s, "<>&")
		if i < 0 {
			break
		}
		dst, s = appendUnicodeEscape(AppendEscaped(dst, s[:i]), rune(s[i])), s[i+1:]
	}
	return append(AppendEscaped(dst, s), '"')
}

// AppendString appends s as a JSON string.
func AppendString(dst []byte, s string) []byte {
	return append(AppendEscaped(append(dst, '"'), s), '"')
}

var escapeLetter = [utf8.RuneSelf]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

// AppendEscaped appends s as the inside of a JSON string.
func AppendEscaped(dst []byte, s string) []byte {
	src := unsafe.Slice(unsafe.StringData(s), len(s))
	for start := 0; ; {
		i := plainRun(src, start)
		if dst = append(dst, s[start:i]...); i == len(s) {
			return dst
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		switch {
		case r < utf8.RuneSelf && escapeLetter[r] != 0:
			dst = append(dst, '\\', escapeLetter[r])
		case size == 1 || r == '\u2028' || r == '\u2029':
			dst = appendUnicodeEscape(dst, r)
		default:
			dst = append(dst, s[i:i+size]...)
		}
		start = i + size
	}
}

func appendUnicodeEscape(dst []byte, r rune) []byte {
	const hex = "0123456789abcdef"
	return append(dst, '\\', 'u', hex[r>>12&15], hex[r>>8&15], hex[r>>4&15], hex[r&15])
}

// plainRun returns the offset of the first byte from i on that a JSON string
// cannot hold as it is: a quote, a backslash, a control byte or one outside
// ASCII. It tests eight bytes at a time.
func plainRun(src []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	base := unsafe.Pointer(unsafe.SliceData(src)) // The loop checks the bounds; the compiler cannot tell.
	for ; i+8 <= len(src); i += 8 {
		word := binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(base, i))[:])
		// Subtracting borrows from exactly the bytes that are too small, and
		// a borrow can only disturb bytes after the first hit.
		hits := (((word ^ ones*'"') - ones) | ((word ^ ones*'\\') - ones) | (word - ones*' ') | word) & highs
		if hits != 0 {
			return i + bits.TrailingZeros64(hits)/8
		}
	}
	for i < len(src) && src[i] != '"' && src[i] != '\\' && src[i] >= ' ' && src[i] < utf8.RuneSelf {
		i++
	}
	return i
}
