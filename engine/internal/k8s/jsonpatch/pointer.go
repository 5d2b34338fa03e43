// Package jsonpatch writes and applies JSON Patches (RFC 6902). Once warm, it
// takes memory only from the caller's buffers and arena.
package jsonpatch

import (
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/jsonpointer"
	"github.com/stile-policy/stile/engine/internal/data/value"
)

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
	return a.Keep(jsonpointer.AppendUnescaped(a.Scratch(), token)), rest
}
