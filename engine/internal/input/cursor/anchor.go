package cursor

import "strings"

// Anchor is the mark on a key of a pattern or a patch. The constants are in
// the order in which a pattern checks them.
type Anchor uint8

// The anchors.
const (
	Conditional  Anchor = iota // (key)
	Equality                   // =(key)
	Negation                   // X(key)
	Existence                  // ^(key)
	Global                     // <(key)
	AddIfMissing               // +(key)
	NoAnchor
)

// ParseAnchor splits a key as written into its anchor and the key itself.
func ParseAnchor(written string) (Anchor, string) {
	text := strings.TrimSpace(written)
	if len(text) < len("(k)") || text[len(text)-1] != ')' {
		return NoAnchor, written
	}
	if text[0] == '(' {
		return Conditional, text[1 : len(text)-1]
	}
	if i := strings.IndexByte("=X^<+", text[0]); i >= 0 && text[1] == '(' && len(text) > len("=()") {
		return Equality + Anchor(i), text[2 : len(text)-1]
	}
	return NoAnchor, written
}

// Mark writes key with the anchor.
func (a Anchor) Mark(key string) string {
	if a == NoAnchor {
		return key
	}
	return [...]string{"", "=", "X", "^", "<", "+"}[a] + "(" + key + ")"
}
