package regexcost

import (
	"regexp/syntax"
	"strings"
)

// These follow how package regexp lays a program out.
const (
	fixedBytes       = 640
	instructionBytes = 56 // 40, in a list that has grown
	nodeBytes        = 112
	runeBytes        = 8
	// A short pattern that starts with ^ gets a second program, in which each instruction has its own table of characters.
	maxOnePass   = 1000
	onePassBytes = 80
	// unicodeClassBytes is the table that a class such as \pL parses to.
	unicodeClassBytes = 12 << 10
	// most is more than any caller allows, and keeps sums from overflowing.
	most = 1 << 26
)

// CounterCopies is how many more times a [Counter] may compile its pattern.
const CounterCopies = 2

// Bytes is about the memory that a pattern keeps once it is compiled. It does not compile the
// pattern, nor parse one whose syntax tree alone would be too large. A bad pattern keeps nothing.
func Bytes(pattern string) int {
	const maxTreeBytes = 16 << 20
	classes := strings.Count(pattern, `\p`) + strings.Count(pattern, `\P`)
	if classes > maxTreeBytes/unicodeClassBytes || len(pattern) > 2*maxTreeBytes/nodeBytes {
		return most
	}
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0
	}
	var c census
	c.add(tree, 1)
	size := fixedBytes + int64(len(pattern)) + c.instructions*instructionBytes + c.nodes*nodeBytes + c.runes*runeBytes
	if c.isAnchored {
		tables := min(c.repeatedRunes+c.branches*c.runes, maxOnePass*c.runes)
		size += min(c.instructions, maxOnePass)*onePassBytes + tables*runeBytes
	}
	return int(min(size, most))
}

// census counts the parts of a syntax tree.
type census struct {
	// nodes and runes are counted as written, and the others with repeats written out.
	nodes, runes                          int64
	instructions, branches, repeatedRunes int64
	isAnchored                            bool
}

func (c *census) add(tree *syntax.Regexp, copies int64) {
	runes := int64(len(tree.Rune))
	switch tree.Op {
	case syntax.OpLiteral, syntax.OpCharClass:
		c.nodes++
		c.runes += runes
		c.repeatedRunes += copies * runes
		if tree.Op == syntax.OpLiteral {
			c.instructions += copies * runes
		} else {
			c.instructions += copies
		}
	case syntax.OpConcat:
	case syntax.OpRepeat:
		c.branch(copies * int64(max(tree.Max-tree.Min, 1)))
		copies *= int64(max(tree.Min, tree.Max, 1)) // The parser allows a product of 1,000.
	case syntax.OpAlternate:
		c.branch(copies * int64(len(tree.Sub)))
	case syntax.OpCapture:
		c.branch(2 * copies)
	default:
		c.isAnchored = c.isAnchored || tree.Op == syntax.OpBeginText
		c.branch(copies)
	}
	for _, part := range tree.Sub {
		c.add(part, copies)
	}
}

// branch counts instructions that read no character. Each may have a table of all that can follow it.
func (c *census) branch(count int64) {
	c.instructions += count
	c.branches += count
}
