package pattern

import (
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/jsonpointer"
	"github.com/stile-policy/stile/engine/internal/data/value"
)

// MaxMismatches bounds what one rule reports about one object.
const MaxMismatches = 1000

// Mismatch is one place where a value breaks a pattern. Its path grows as the
// check returns, so a passing check builds none.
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
	return !c.quiet && len(c.Mismatches) < MaxMismatches && c.Meter.Err() == nil
}

func (c *Checker) mismatch(want Want, literal, found value.Value) Outcome {
	if !c.quiet {
		c.Mismatches = append(c.Mismatches, Mismatch{Found: found, Want: want, Literal: literal})
	}
	return Fail
}

// underKey puts the mismatches from first on below a key.
func (c *Checker) underKey(first int, key string) {
	for i := first; i < len(c.Mismatches); i++ {
		path := jsonpointer.AppendToken(c.Arena.Scratch(), key)
		c.Mismatches[i].Path = c.Arena.Keep(append(path, c.Mismatches[i].Path...))
	}
}

func (c *Checker) underIndex(first, index int) {
	if first < len(c.Mismatches) {
		text, _ := c.Arena.Int(int64(index)).Text()
		c.underKey(first, text)
	}
}
