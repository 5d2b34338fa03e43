package source

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/jsonpointer"
	"github.com/stile-policy/stile/engine/internal/input/diag"
)

// Part says which half of a member a diagnostic is about.
type Part uint8

// The parts. An item of a list, and a document, have only a value.
const (
	AtKey Part = iota
	AtValue
)

// Place gives x the position of x.Pointer, or that of its nearest parent's key
// if it is missing. It follows aliases and merge keys to where the value is
// written, and is safe for concurrent use.
func (d *Document) Place(x diag.Diagnostic, part Part) diag.Diagnostic {
	if d.section == nil {
		return x
	}
	n, offset := d.find(x.Pointer)
	if n != nil && part == AtValue {
		offset = n.start
	}
	return d.section.file.at(offset, x)
}

// Position is Place with AtKey, for a caller that needs no source line.
func (d *Document) Position(pointer string) (name string, line, column int) {
	if d.section == nil {
		return "", 0, 0
	}
	_, offset := d.find(pointer)
	line, column = d.section.file.position(offset)
	return d.section.file.name, line, column
}

// PlaceInText is Place with AtValue, but points at the first occurrence of
// needle in the string at x.Pointer, if it is written there as it is.
func (d *Document) PlaceInText(x diag.Diagnostic, needle string, skip int) diag.Diagnostic {
	if d.section != nil && needle != "" {
		if n, _ := d.find(x.Pointer); n != nil && strings.Contains(n.text, needle) {
			f := d.section.file
			if parts := strings.SplitN(f.text[n.textStart:n.textEnd], needle, skip+2); len(parts) == skip+2 {
				return f.at(n.textEnd-len(parts[skip+1])-len(needle), x)
			}
		}
	}
	return d.Place(x, AtValue)
}

// find returns the node at pointer, or nil, and the last key on the way to it.
func (d *Document) find(pointer string) (n *node, keyStart int) {
	n = d.section.outline()
	keyStart = n.start
	for _, token := range strings.Split(d.root+pointer, "/")[1:] {
		child, start := n.child(jsonpointer.Unescape(token))
		if child == nil {
			return nil, keyStart
		}
		n, keyStart = child, start
	}
	return n, keyStart
}

// IsRepeated reports whether an alias or a merge key has the value at pointer, or its key, stand in another place too.
func (d *Document) IsRepeated(pointer string) bool {
	n := d.section.outline()
	for _, token := range strings.Split(d.root+pointer, "/")[1:] {
		key := jsonpointer.Unescape(token)
		isMerged := slices.ContainsFunc(n.members, func(m member) bool { return m.merged && m.key == key })
		n, _ = n.child(key)
		if n == nil || n.hasAlias || isMerged {
			return true
		}
	}
	return false
}

func (n *node) child(key string) (child *node, start int) {
	for _, m := range slices.Backward(n.members) {
		if m.key == key {
			return m.value, m.start
		}
	}
	if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(n.items) {
		return n.items[i], n.items[i].start
	}
	return nil, 0
}

// warnAboutKeys reports keys that parse, but are not what their writer meant.
func (r *result) warnAboutKeys(s *section) {
	warn := func(m member, message, suggestion string) {
		r.found = append(r.found, s.file.at(m.start, diag.Diagnostic{Message: message, Suggestion: suggestion, Warning: true}))
	}
	visited := map[*node]bool{}
	var visit func(n *node)
	visit = func(n *node) {
		if len(n.members)+len(n.items) == 0 || visited[n] {
			return
		}
		visited[n] = true
		starts := map[string]int{}
		for _, m := range n.members {
			if len(r.found) >= maxRepeats {
				return
			}
			if earlier, repeated := starts[m.key]; repeated && !m.merged {
				first, _, _ := s.file.line(earlier)
				second, _, _ := s.file.line(m.start)
				warn(m, fmt.Sprintf("duplicate key %.100q: the value on line %d replaces the one on line %d", m.key, second, first),
					"remove one of them, or put --- between two documents")
			} else if !m.merged {
				starts[m.key] = m.start
				if strings.HasPrefix(m.key, noBreakSpace) {
					warn(m, fmt.Sprintf("the key %.100q starts with a no-break space, which does not indent it", m.key), useSpaces)
				}
			}
			visit(m.value)
		}
		for _, item := range n.items {
			visit(item)
		}
	}
	visit(s.outline())
}
