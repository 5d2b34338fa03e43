package value

import (
	"bytes"
	"fmt"
	"slices"
	"unsafe"
)

// Limits of one JSON text.
const (
	MaxDepth  = 1000
	MaxValues = 1_000_000
	maxBytes  = 1 << 30
)

// longText is longer than any but a few reviews.
const longText = 4 << 20

// SyntaxError says where and why a text is not acceptable JSON.
type SyntaxError struct {
	Offset int
	Reason string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("%s at byte %d", e.Reason, e.Offset) }

// Parse indexes a JSON text. The result points into text, which must not
// change while the result is in use. It reads what encoding/json reads: the
// last of duplicate keys wins, and invalid UTF-8 becomes U+FFFD.
func (a *Arena) Parse(text []byte) (Value, error) { return a.ParseDeferring(text, noKey) }

// ParseDeferring gives what Parse does. But a field set under that key is built only when it is read.
func (a *Arena) ParseDeferring(text []byte, key string) (Value, error) {
	if len(text) > maxBytes {
		return Value{}, &SyntaxError{maxBytes, "the text is over 1 GiB"}
	}
	if len(text) > longText {
		// Growing the stacks step by step would leave several times their size in garbage.
		members := min(bytes.Count(text, []byte(":")), MaxValues)
		a.memberStack = slices.Grow(a.memberStack, members)
		a.itemStack = slices.Grow(a.itemStack, max(min(bytes.Count(text, []byte(",")), MaxValues)-members, 0)+MaxDepth)
	}
	a.stops = markStops(a.stops, text)
	p := parser{arena: a, src: text, stops: a.stops, deferredKey: key, valuesLeft: MaxValues}
	list, object := a.NewList(), a.NewObject()
	v, i := p.value(0, 0)
	if i >= 0 {
		i = p.skipSpace(i)
		if i == len(text) {
			return v, nil
		}
		p.expected(i, "the end of the text")
	}
	list.Abandon()
	object.Abandon()
	return Value{}, p.err
}

// ParseString is Parse for a string.
func (a *Arena) ParseString(text string) (Value, error) {
	return a.Parse(unsafe.Slice(unsafe.StringData(text), len(text)))
}

// Parse parses text into a Value that is independent of it.
func Parse(text []byte) (Value, error) {
	v, err := new(Arena).Parse(text)
	return Detach(v), err
}

// MustParse is Parse for a literal in the program.
func MustParse(text string) Value {
	v, err := Parse([]byte(text))
	if err != nil {
		panic(err)
	}
	return v
}

// parser's methods take the offset to read at and return the offset after
// what they read, or failed.
type parser struct {
	arena       *Arena
	src         []byte
	stops       stops
	deferredKey string
	valuesLeft  int
	err         *SyntaxError
}

const failed = -1

func (p *parser) fail(i int, reason string) int {
	p.err = &SyntaxError{i, reason}
	return failed
}

func (p *parser) expected(i int, what string) int {
	if i >= len(p.src) {
		return p.fail(len(p.src), "the text ends where "+what+" should be")
	}
	return p.fail(i, fmt.Sprintf("expected %s, found %q", what, p.src[i]))
}

// peek returns the byte at i, or 0 past the end.
func (p *parser) peek(i int) byte {
	if uint(i) < uint(len(p.src)) {
		return p.src[i]
	}
	return 0
}

func (p *parser) skipSpace(i int) int {
	for ; uint(i) < uint(len(p.src)); i++ {
		if c := p.src[i]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			break
		}
	}
	return i
}

// pointer, at and slice take offsets that are known to be within the text.
func (p *parser) pointer(i int) unsafe.Pointer {
	return unsafe.Add(unsafe.Pointer(unsafe.SliceData(p.src)), i)
}

func (p *parser) at(i int) byte { return *(*byte)(p.pointer(i)) }

func (p *parser) slice(start, end int) string {
	return unsafe.String((*byte)(p.pointer(start)), uint32(end-start))
}

func (p *parser) value(i, depth int) (Value, int) {
	p.valuesLeft--
	if p.valuesLeft < 0 {
		return Value{}, p.fail(i, fmt.Sprintf("more than %d values", MaxValues))
	}
	switch p.peek(i) {
	case '"':
		s, end := p.string(i)
		return OfString(s), end
	case '{':
		return p.object(i, depth+1)
	case '[':
		return p.array(i, depth+1)
	case 't':
		return True, p.word(i, "true")
	case 'f':
		return False, p.word(i, "false")
	case 'n':
		return NullValue, p.word(i, "null")
	case ' ', '\n', '\t', '\r':
		p.valuesLeft++
		return p.value(p.skipSpace(i), depth)
	}
	return p.number(i)
}

func (p *parser) word(i int, word string) int {
	if end := i + len(word); end <= len(p.src) && string(p.src[i:end]) == word {
		return end
	}
	return p.expected(i, "a value")
}

func (p *parser) tooDeep(i int) (Value, int) {
	return Value{}, p.fail(i, fmt.Sprintf("nesting deeper than %d levels", MaxDepth))
}

func (p *parser) array(i, depth int) (Value, int) {
	if depth > MaxDepth {
		return p.tooDeep(i)
	}
	i = p.skipSpace(i + 1)
	if p.peek(i) == ']' {
		return EmptyArray, i + 1
	}
	list := p.arena.NewList()
	for {
		var v Value
		v, i = p.value(i, depth)
		if i < 0 {
			return Value{}, failed
		}
		list.Add(v)
		i = p.skipSpace(i)
		switch p.peek(i) {
		case ',':
			i++
		case ']':
			return list.Done(), i + 1
		default:
			return Value{}, p.expected(i, "',' or ']'")
		}
	}
}

func (p *parser) number(start int) (Value, int) {
	i := start
	if p.peek(i) == '-' {
		i++
	}
	switch c := p.peek(i); {
	case c == '0':
		i++
	case c-'0' <= 9:
		i = p.digits(i)
	default:
		return Value{}, p.expected(i, "a value")
	}
	if p.peek(i) == '.' {
		i = p.digits(i + 1)
	}
	if p.peek(i)|0x20 == 'e' {
		i++
		if p.peek(i) == '+' || p.peek(i) == '-' {
			i++
		}
		i = p.digits(i)
	}
	if i < 0 {
		return Value{}, failed
	}
	return ofText(p.slice(start, i), Number), i
}

// digits reads one digit or more.
func (p *parser) digits(start int) int {
	i := start
	for p.peek(i)-'0' <= 9 {
		i++
	}
	if i == start {
		return p.expected(i, "a digit")
	}
	return i
}
