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
func (a *Arena) Parse(text []byte) (Value, error) {
	if len(text) > maxBytes {
		return Value{}, &SyntaxError{maxBytes, "the text is over 1 GiB"}
	}
	if len(text) > longText {
		// Growing the stacks step by step would leave several times their size in garbage.
		members := min(bytes.Count(text, []byte(":")), MaxValues)
		a.memberStack = slices.Grow(a.memberStack, members)
		a.itemStack = slices.Grow(a.itemStack, max(min(bytes.Count(text, []byte(",")), MaxValues)-members, 0)+MaxDepth)
	}
	p := a.newParser(text)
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
	arena      *Arena
	src        []byte
	stops      stops
	valuesLeft int
	err        *SyntaxError
}

func (a *Arena) newParser(text []byte) parser {
	a.stops = markStops(a.stops, text)
	return parser{arena: a, src: text, stops: a.stops, valuesLeft: MaxValues}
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

func (p *parser) slice(start, end int) string {
	return unsafe.String(&p.src[start], end-start)
}

func (p *parser) value(i, depth int) (Value, int) {
	p.valuesLeft--
	if p.valuesLeft < 0 {
		return Value{}, p.fail(i, fmt.Sprintf("more than %d values", MaxValues))
	}
	switch p.peek(i) {
	case '"':
		end := p.stops.next(i + 1)
		if p.peek(end) == '"' {
			return OfString(p.slice(i+1, end)), end + 1
		}
		s, end := p.decodeString(i+1, end)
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

// object takes the short way wherever the text is as an API server writes it:
// with no blank space, and with plain strings.
func (p *parser) object(i, depth int) (Value, int) {
	if depth > MaxDepth {
		return p.tooDeep(i)
	}
	i = p.skipSpace(i + 1)
	if p.peek(i) == '}' {
		return EmptyObject, i + 1
	}
	object, src := p.arena.NewObject(), p.src
	var keys keyFilter
	for {
		if p.peek(i) != '"' {
			i = p.skipSpace(i)
			if p.peek(i) != '"' {
				return Value{}, p.expected(i, "a key in double quotes")
			}
		}
		var key string
		if end := p.stops.next(i + 1); end+1 < len(src) && src[end] == '"' && src[end+1] == ':' {
			key, i = p.slice(i+1, end), end+2
		} else {
			key, i = p.unusualKey(i+1, end)
			if i < 0 {
				return Value{}, failed
			}
		}
		var v Value
		v, i = p.value(i, depth)
		if i < 0 {
			return Value{}, failed
		}
		object.Add(key, v)
		keys = keys.with(key)
		if p.peek(i) != ',' {
			i = p.skipSpace(i)
			switch p.peek(i) {
			case ',':
			case '}':
				return object.done(keys.repeats != 0), i + 1
			default:
				return Value{}, p.expected(i, "',' or '}'")
			}
		}
		i++
	}
}

// unusualKey reads a key and its colon, from the first byte that is not plain.
func (p *parser) unusualKey(start, i int) (key string, next int) {
	key, i = p.decodeString(start, i)
	if i < 0 {
		return "", failed
	}
	i = p.skipSpace(i)
	if p.peek(i) != ':' {
		return "", p.expected(i, "':'")
	}
	return key, i + 1
}

// keyFilter is a Bloom filter that proves, without a branch, that most objects repeat no key.
type keyFilter struct {
	byStart, byEnd, repeats uint64
}

func (f keyFilter) with(key string) keyFilter {
	var start, end uint
	if n := len(key); n > 0 {
		start, end = (uint(key[0])+uint(n)*5)&63, (uint(key[n-1])+uint(key[n/2])*3)&63
	}
	return keyFilter{f.byStart | 1<<start, f.byEnd | 1<<end, f.repeats | f.byStart>>start&(f.byEnd>>end)&1}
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
