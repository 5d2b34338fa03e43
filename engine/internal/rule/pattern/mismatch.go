package pattern

import (
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/jsonpointer"
	"github.com/stile-policy/stile/engine/internal/data/value"
)

// MaxMismatches bounds what one rule reports about one object.
const MaxMismatches = 1000

// Mismatch is one place where a value breaks a pattern.
type Mismatch struct {
	Path    string // a JSON Pointer
	Found   value.Value
	Want    Want
	Literal value.Value // the pattern's leaf, for WantMatch
}

// Want is what a pattern asked for.
type Want uint8

// What a pattern can ask for.
const (
	WantMatch Want = iota
	WantPresent
	WantAbsent
	WantObject
	WantList
	WantSomeItem
	WantMoreItems
)

var wantTexts = [...]string{
	WantPresent: "any value", WantAbsent: "no such field", WantObject: "an object", WantList: "a list",
	WantSomeItem: "an item that matches the pattern", WantMoreItems: "as many items as the pattern has",
}

// Expected says what the pattern wants at the place.
func (m *Mismatch) Expected() string {
	if m.Want != WantMatch {
		return wantTexts[m.Want]
	}
	if text, ok := m.Literal.Text(); ok && text != "" {
		return text
	}
	return "an empty value"
}

// AppendKyvernoPath appends the path as Kyverno's messages give it: unescaped,
// with a closing slash, and stopping at the parent of a missing "*".
func (m *Mismatch) AppendKyvernoPath(dst []byte) []byte {
	path := m.Path
	if m.Want == WantPresent {
		path = path[:strings.LastIndexByte(path, '/')]
	}
	return append(jsonpointer.AppendUnescaped(dst, path), '/')
}

func (c *Checker) wantsMore() bool {
	return !c.quiet && !c.StopsAtFirst && len(c.Mismatches) < MaxMismatches && c.Meter.Err() == nil
}

func (c *Checker) mismatch(want Want, literal, found value.Value) Outcome {
	if !c.quiet {
		c.Mismatches = append(c.Mismatches, Mismatch{c.path(), found, want, literal})
	}
	return Fail
}

// turn is a step into a value: a key, with the index -1, or else an index.
type turn struct {
	key   string
	index int
}

// path is the JSON Pointer to where the check is.
func (c *Checker) path() string {
	path := c.Arena.Scratch()
	for _, t := range c.trail {
		if t.index < 0 {
			path = jsonpointer.AppendToken(path, t.key)
		} else {
			path = strconv.AppendInt(append(path, '/'), int64(t.index), 10)
		}
	}
	return c.Arena.Keep(path)
}

func (c *Checker) enter(t turn) { c.trail = append(c.trail, t) }

func (c *Checker) leave() {
	last := len(c.trail) - 1
	c.trail[last] = turn{}
	c.trail = c.trail[:last]
}
