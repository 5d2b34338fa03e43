// Package jsonpatch writes and applies JSON Patches (RFC 6902). Once warm, it
// takes memory only from the caller's buffers and arena.
package jsonpatch

import (
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// AppendToken appends "/" and key, escaped for a JSON Pointer.
func AppendToken(dst []byte, key string) []byte {
	dst = append(dst, '/')
	for i := range len(key) {
		switch c := key[i]; c {
		case '~':
			dst = append(dst, '~', '0')
		case '/':
			dst = append(dst, '~', '1')
		default:
			dst = append(dst, c)
		}
	}
	return dst
}

// cutToken splits a pointer that is not empty after its first token, which it
// unescapes.
func cutToken(a *value.Arena, pointer string) (token, rest string) {
	token = pointer[1:]
	if i := strings.IndexByte(token, '/'); i >= 0 {
		token, rest = token[:i], token[i:]
	}
	if strings.IndexByte(token, '~') < 0 {
		return token, rest
	}
	buf := a.Scratch()
	for i := 0; i < len(token); i++ {
		c := token[i]
		if c == '~' && i+1 < len(token) && token[i+1]-'0' <= 1 {
			i++
			c = "~/"[token[i]-'0']
		}
		buf = append(buf, c)
	}
	return a.Keep(buf), rest
}
