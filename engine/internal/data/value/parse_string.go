package value

import (
	"unicode/utf16"
	"unicode/utf8"
)

// decodeString reads the string at start, from i, its first byte that is not
// plain. It copies only if the string has an escape or invalid UTF-8.
func (p *parser) decodeString(start, i int) (string, int) {
	buf := p.arena.Scratch()
	for ; ; i = p.stops.next(i) {
		var r rune
		var next int
		switch c := p.peek(i); {
		case c == '"' && len(buf) == 0:
			p.arena.Keep(buf)
			return p.slice(start, i), i + 1
		case c == '"':
			return p.arena.Keep(append(buf, p.src[start:i]...)), i + 1
		case c == '\\':
			if r, next = p.escape(i); next < 0 {
				return "", failed
			}
		case c >= utf8.RuneSelf:
			if _, size := utf8.DecodeRune(p.src[i:]); size > 1 {
				i += size
				continue
			}
			r, next = utf8.RuneError, i+1
		default:
			return "", p.expected(i, "the rest of a string")
		}
		buf = utf8.AppendRune(append(buf, p.src[start:i]...), r)
		start, i = next, next
	}
}

var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

func (p *parser) escape(i int) (rune, int) {
	if c := unescaped[p.peek(i+1)]; c != 0 {
		return rune(c), i + 2
	}
	r := p.unicodeEscape(i)
	if r < 0 {
		return 0, p.fail(i, "invalid escape in a string")
	}
	if !utf16.IsSurrogate(r) {
		return r, i + 6
	}
	if pair := utf16.DecodeRune(r, p.unicodeEscape(i+6)); pair != utf8.RuneError {
		return pair, i + 12
	}
	return utf8.RuneError, i + 6
}

// unicodeEscape reads \uXXXX, or returns -1.
func (p *parser) unicodeEscape(i int) rune {
	if i+6 > len(p.src) || p.src[i] != '\\' || p.src[i+1] != 'u' {
		return -1
	}
	var r rune
	for _, c := range p.src[i+2 : i+6] {
		switch {
		case c-'0' <= 9:
			r = r<<4 | rune(c-'0')
		case (c|0x20)-'a' < 6:
			r = r<<4 | rune((c|0x20)-'a'+10)
		default:
			return -1
		}
	}
	return r
}
