package jmespath

import (
	crand "crypto/rand"
	"errors"
	"math/rand/v2"
	"regexp"
	resyntax "regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

var regexFunctions = []*function{
	define("regex_match", takes(aString, aString|aNumber), aBoolean, regexMatch,
		"Whether the regular expression matches anywhere in the second argument.").withPattern(),
	define("regex_replace_all", takes(aString, aString|aNumber, aString|aNumber), aString, regexReplace((*regexp.Regexp).ReplaceAllString),
		"The second argument with each match changed to the third, in which $1 or ${name} is a group.").withPattern(),
	define("regex_replace_all_literal", takes(aString, aString|aNumber, aString|aNumber), aString, regexReplace((*regexp.Regexp).ReplaceAllLiteralString),
		"The second argument with each match changed to the third, exactly as it is written.").withPattern(),
	define("random", takes(aString), aString, random, "An unpredictable string that matches the regular expression."),
}

func regexMatch(m *Machine, c *callNode, args []value.Value) (value.Value, error) {
	subject := m.text(args[1])
	p, err := c.patternFor(m, args[0].Str(), subject)
	if err != nil {
		return value.Value{}, err
	}
	return value.OfBool(p.MatchString(subject)), nil
}

func regexReplace(replaceAll func(re *regexp.Regexp, subject, replacement string) string) implementation {
	return func(m *Machine, c *callNode, args []value.Value) (value.Value, error) {
		subject, replacement := m.text(args[1]), m.text(args[2])
		p, err := c.patternFor(m, args[0].Str(), subject)
		if err != nil {
			return value.Value{}, err
		}
		// Each $ repeats at most all that is matched, which is at most the subject.
		copies := int64(len(subject)) * int64(1+strings.Count(replacement, "$"))
		if !m.reserve(copies + int64(p.matches.AtMost(&m.Meter, subject))*int64(len(replacement))) {
			return m.exceeded()
		}
		return m.keep(append(m.Arena.Scratch(), replaceAll(p.Regexp, subject, replacement)...))
	}
}

func random(m *Machine, c *callNode, args []value.Value) (value.Value, error) {
	text := args[0].Str()
	if text == "" {
		return c.fail("the regular expression is empty")
	}
	if !m.spend(int64(writtenSize(text)) * stepsPerSize) {
		return m.exceeded()
	}
	tree, err := parsePattern(text, resyntax.Perl)
	if fault, ok := errors.AsType[*resyntax.Error](err); ok && fault.Code == resyntax.ErrInvalidRepeatOp {
		// Kyverno reads the pattern as POSIX, which allows a repeat of a repeat.
		tree, err = parsePattern(text, resyntax.POSIX)
	}
	if err != nil {
		return c.fail("%w", err)
	}
	// Policies make passwords this way.
	var seed [32]byte
	_, _ = crand.Read(seed[:]) // It never fails.
	g := generator{m, rand.New(rand.NewChaCha8(seed))}
	return m.keep(g.appendMatch(m.Arena.Scratch(), tree))
}

type generator struct {
	m    *Machine
	dice *rand.Rand
}

// appendMatch stops early if the Meter refuses.
func (g generator) appendMatch(dst []byte, tree *resyntax.Regexp) []byte {
	const openRepeats = 4096 // the most that * and + give, as in Kyverno
	if !g.m.Meter.Spend(utf8.UTFMax * (1 + len(tree.Rune))) {
		return dst
	}
	least, most, parts := 1, 1, tree.Sub
	switch tree.Op {
	case resyntax.OpLiteral:
		return append(dst, string(tree.Rune)...)
	case resyntax.OpCharClass:
		return g.appendOneOf(dst, tree.Rune)
	case resyntax.OpAnyChar, resyntax.OpAnyCharNotNL:
		return g.appendOneOf(dst, []rune{'!', '~'})
	case resyntax.OpAlternate:
		parts = parts[g.dice.IntN(len(parts)):][:1]
	case resyntax.OpQuest:
		least = 0
	case resyntax.OpStar:
		least, most = 0, openRepeats
	case resyntax.OpPlus:
		most = openRepeats
	case resyntax.OpRepeat:
		if least, most = tree.Min, tree.Max; most < 0 {
			most = openRepeats
		}
	}
	for times := least + g.dice.IntN(most-least+1); times > 0 && g.m.Meter.Err() == nil; times-- {
		for _, part := range parts {
			dst = g.appendMatch(dst, part)
		}
	}
	return dst
}

// appendOneOf takes pairs of a first and a last character.
func (g generator) appendOneOf(dst []byte, ranges []rune) []byte {
	var total, chosen rune
	for i := 0; i < len(ranges); i += 2 {
		width := ranges[i+1] - ranges[i] + 1
		total += width
		if roll := g.dice.Int32N(total); roll < width {
			chosen = ranges[i] + roll
		}
	}
	if total == 0 {
		return dst
	}
	return utf8.AppendRune(dst, chosen)
}
