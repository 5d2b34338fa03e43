package lint

import "fmt"

// note is a finding that has no place yet.
type note struct {
	check
	reason, fix string
	// near is the word to point at, within a string.
	near  string
	edit  edit
	claim claim
}

func (c check) because(format string, args ...any) note {
	return note{check: c, reason: fmt.Sprintf(format, args...)}
}

func (n note) so(format string, args ...any) note {
	n.fix = fmt.Sprintf(format, args...)
	return n
}

// replacing makes the fix one that [Fix] carries out, on the node's key or on its value.
func (n note) replacing(old, with string) note {
	n.edit = edit{old: old, with: with}
	return n
}
