package pattern

import (
	"slices"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
)

// anchorKeys remembers which ( ) and ^( ) anchors found their key, as far as a
// check's first mismatch.
type anchorKeys struct {
	seen          []anchorKey
	firstMismatch int
}

type anchorKey struct {
	key    string
	anchor cursor.Anchor
	found  bool
}

func (f *field) isRequiredAnchor() bool {
	return (f.anchor == cursor.Conditional || f.anchor == cursor.Existence) && f.keyHole == 0 && !f.globKey
}

func (c *Checker) noteAnchors(p *Pattern, v value.Value) {
	a := &c.anchors
	if len(c.Mismatches) > a.firstMismatch {
		return
	}
	for i := range p.fields[:p.anchored] {
		f := &p.fields[i]
		if !f.isRequiredAnchor() || !c.Meter.Spend(len(a.seen)/8) {
			continue
		}
		at := slices.IndexFunc(a.seen, func(k anchorKey) bool { return k.key == f.key && k.anchor == f.anchor })
		if found := v.Get(f.key).Exists(); at >= 0 {
			a.seen[at].found = a.seen[at].found || found
		} else {
			a.seen = append(a.seen, anchorKey{f.key, f.anchor, found})
		}
	}
}

// AbsentAnchor returns the key of a ( ) or ^( ) anchor that the last check, a
// failure, looked for and found nowhere; or "". Kyverno reports such a failure
// as an error, unless an X( ) anchor caused it.
func (c *Checker) AbsentAnchor() string {
	a := &c.anchors
	for _, k := range a.seen {
		if !k.found && a.firstMismatch < len(c.Mismatches) && c.Mismatches[a.firstMismatch].Want != WantAbsent {
			return k.key
		}
	}
	return ""
}
