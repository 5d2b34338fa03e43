package jmespath

import (
	"errors"
	"regexp"
	resyntax "regexp/syntax"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/intern"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/limit/regexcost"
)

// A regular expression's size is about the instructions that it compiles to.
// Its memory, and the time of a search for each byte of text, grow with that.
const (
	maxPatternSize = 200_000
	// maxKeptSize bounds what one Expression keeps compiled. Any further
	// regular expressions compile as they are used, at the rule's cost.
	maxKeptSize = 20_000
	// maxSharedSize bounds one that is kept beyond its Expression or its request.
	maxSharedSize = 600
	// maxKeptBytes and maxCachedBytes are the same two bounds in bytes, since a class of characters can make one instruction large.
	maxKeptBytes   = 2 << 20
	maxCachedBytes = 48 << 10
	// stepsPerSize is the cost of compiling.
	stepsPerSize = 100
	// A search seldom has more than a few instructions live at once.
	sizePerStep = 4
)

var errPatternSize = errors.New("the regular expression is too large")

type pattern struct {
	*regexp.Regexp
	size    int
	matches *regexcost.Counter
}

var sharedPatterns intern.WeakTable[pattern]

// addPattern compiles a call's pattern if that is a literal, and counts what the call can come to keep.
func (c *compiler) addPattern(call *callNode, literal value.Value) {
	bytes := maxCachedBytes
	if p := c.literalPattern(literal); p != nil {
		call.pattern.Store(p)
		bytes = regexcost.Bytes(literal.Str())
	}
	if strings.HasPrefix(call.function.name, "regex_replace") {
		bytes *= 1 + regexcost.CounterCopies
	}
	c.patternBytes = min(c.patternBytes+bytes, 1<<30)
}

// literalPattern returns nil for text that is left to fail or compile when it is used.
func (c *compiler) literalPattern(text value.Value) *pattern {
	c.patternSize += writtenSize(text.Str())
	if text.Kind() != value.String || c.patternSize > maxKeptSize || c.patternBytes+regexcost.Bytes(text.Str()) > maxKeptBytes {
		return nil
	}
	p := sharedPatterns.Get(text, func() (*pattern, bool) {
		p, err := compilePattern(text.Str(), maxKeptSize-c.patternSize)
		return p, err == nil && p.size <= maxSharedSize
	})
	if p == nil || c.patternSize+p.size > maxKeptSize {
		return nil
	}
	c.patternSize += p.size
	return p
}

// patternFor returns text compiled, and charges for searching subject with it.
func (c *callNode) patternFor(m *Machine, text, subject string) (*pattern, error) {
	p := c.pattern.Load()
	if p == nil || p.String() != text {
		if !m.spend(int64(writtenSize(text)) * stepsPerSize) {
			return nil, m.Meter.Err()
		}
		var err error
		if p, err = compilePattern(strings.Clone(text), maxPatternSize); err != nil {
			m.Meter.Spend(maxSharedSize * stepsPerSize)
			_, err = c.fail("%w", err)
			return nil, err
		}
		if m.Meter.Spend(p.size * stepsPerSize); p.size <= maxSharedSize && regexcost.Bytes(text) <= maxCachedBytes {
			c.pattern.Store(p)
		}
	}
	if !m.spend(int64(len(subject)+1) * int64(1+p.size/sizePerStep)) {
		return nil, m.Meter.Err()
	}
	return p, nil
}

func compilePattern(text string, maxSize int) (*pattern, error) {
	tree, err := parsePattern(text, resyntax.Perl)
	if err != nil {
		return nil, err
	}
	size := compiledSize(tree)
	if size > maxSize {
		return nil, errPatternSize
	}
	compiled, err := regexp.Compile(text)
	if err != nil {
		return nil, err
	}
	return &pattern{compiled, size, regexcost.New(text, 1+size/sizePerStep)}, nil
}

func parsePattern(text string, flags resyntax.Flags) (*resyntax.Regexp, error) {
	if writtenSize(text) > maxPatternSize {
		return nil, errPatternSize
	}
	return resyntax.Parse(text, flags)
}

// writtenSize is the size before repeats are written out. A Unicode class
// parses to a table of some kilobytes.
func writtenSize(text string) int {
	const classSize = 200
	return len(text) + classSize*(strings.Count(text, `\p`)+strings.Count(text, `\P`))
}

func compiledSize(tree *resyntax.Regexp) int {
	if tree.Op == resyntax.OpLiteral {
		return len(tree.Rune)
	}
	size := 1
	for _, sub := range tree.Sub {
		size = min(size+compiledSize(sub), maxPatternSize+1)
	}
	return size * max(tree.Min, tree.Max, 1)
}
