package http1

import (
	"bytes"
	"strings"
)

// byteSet is the bytes that some part of a request may have.
type byteSet [256]bool

var (
	tokenBytes = alphanumericsAnd("!#$%&'*+-.^_`|~")
	hostBytes  = alphanumericsAnd("!$%&'()*+,-.:;=[]_~")
	valueBytes = bytesWhere(func(b byte) bool { return b == '\t' || (b >= ' ' && b != 0x7F) })
)

func alphanumericsAnd(others string) *byteSet {
	return bytesWhere(func(b byte) bool {
		return ('0' <= b && b <= '9') || ('a' <= lower(b) && lower(b) <= 'z') || strings.IndexByte(others, b) >= 0
	})
}

func bytesWhere(isMember func(byte) bool) *byteSet {
	var set byteSet
	for b := range set {
		set[b] = isMember(byte(b))
	}
	return &set
}

func (s *byteSet) hasAll(text []byte) bool {
	for _, b := range text {
		if !s[b] {
			return false
		}
	}
	return true
}

// lower knows only ASCII. In Unicode the Kelvin sign is a capital k, and could spell "chunked".
func lower(b byte) byte {
	if 'A' <= b && b <= 'Z' {
		return b + ('a' - 'A')
	}
	return b
}

func lowerInPlace(text []byte) {
	for i, b := range text {
		text[i] = lower(b)
	}
}

func trimBlanks(text []byte) []byte { return bytes.Trim(text, " \t") }

// maxDigits cannot overflow, in either base.
const maxDigits = 15

// parseNumber takes digits alone: no sign, prefix or blank.
func parseNumber(text []byte, base int) (number int64, ok bool) {
	if len(text) == 0 || len(text) > maxDigits {
		return 0, false
	}
	for _, b := range text {
		digit := strings.IndexByte("0123456789abcdef"[:base], lower(b))
		if digit < 0 {
			return 0, false
		}
		number = number*int64(base) + int64(digit)
	}
	return number, true
}
