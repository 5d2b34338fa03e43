package plainyaml_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var (
	words  = strings.Fields(`a b c key x.y/z é 😀 yes ~ 0 17 -3 010 1.50 1e3 0x1f 2024-01-02 a:b a#b -a 5m`)
	pieces = append(strings.Fields(`- : # , ? [ ] { } ' " \ | > |- >+ & * ! % --- ... << '' \n \x41 _ . + e 0`),
		" ", " ", "  ", "\n", "\n", "\n ", "\n  ", ": ", "- ", " #", "\t", "\u2028")
)

// generator writes documents in every style, nearly all of them valid.
type generator struct{ *rand.Rand }

func (g generator) pick(options ...string) string { return options[g.IntN(len(options))] }

func (g generator) several(one func() string) (text string) {
	for range 1 + g.IntN(3) {
		text += one()
	}
	return text
}

func (g generator) lineEnd() string {
	return g.pick("\n", "\n", "\n", " \n", "\n\n", " # c\n", "\n# c\n", "\n     \n")
}

func (g generator) key() string {
	quote := g.pick("", "", "'", `"`)
	return quote + string(rune('a'+g.IntN(13))) + g.pick("", "1", " k", "/é") + quote + g.pick(":", ":", " :")
}

// node writes what follows a dash or a colon whose line is indented by parent.
func (g generator) node(parent string, depth int) string {
	indent := parent + g.pick(" ", "  ", "    ")
	lines := func() string {
		return g.pick(words...) + g.several(func() string {
			return g.pick(" ", "\n"+indent, " \n\n"+indent, "\n  "+indent) + g.pick(words...)
		})
	}
	switch g.IntN(5 + 2*depth) {
	case 0:
		return " " + g.pick(g.pick(words...), "") + g.lineEnd()
	case 1:
		return " " + lines() + g.lineEnd()
	case 2:
		quote := g.pick("'", `"`)
		return " " + quote + g.pick("", " ", "\n", "''") + lines() + g.pick("", " ", `\n`, "\\\n", `\ `+"\n") + quote + g.lineEnd()
	case 3:
		return " " + g.pick("|", ">") + g.pick("", "-", "+") + g.lineEnd() + indent + lines() + g.lineEnd()
	case 4:
		return " " + g.flow(2) + g.lineEnd()
	case 5, 6:
		indent = g.pick(indent, parent)
		return g.lineEnd() + g.several(func() string { return indent + "-" + g.node(indent, depth-1) })
	}
	mapping := g.several(func() string { return indent + g.key() + g.node(indent, depth-1) })
	if g.IntN(8) == 0 {
		return g.lineEnd() + parent + "-" + mapping[len(parent)+1:]
	}
	return g.lineEnd() + mapping
}

func (g generator) flow(depth int) string {
	comma := func() string { return g.pick(",", ", ", " ,\n", ", # c\n ") }
	switch g.IntN(2 + depth) {
	case 0:
		return g.pick(words...)
	case 1:
		return g.pick(`"a, b"`, "'['", "[]", "{}")
	case 2:
		return "[" + g.several(func() string { return g.flow(depth-1) + comma() }) + g.pick("]", "z]")
	}
	return "{" + g.several(func() string { return g.key() + " " + g.flow(depth-1) + comma() }) + "}"
}

func (g generator) corrupt(text string) string {
	i := g.IntN(len(text) + 1)
	return text[:i] + g.pick("", g.pick(pieces...), g.pick(pieces...)) + text[min(i+g.IntN(3), len(text)):]
}

func TestGeneratedTextsAgreeWithTheLibrary(t *testing.T) {
	const rounds = 5000
	g := generator{rand.New(rand.NewPCG(1, 2))}
	accepted := map[string]int{}
	for range rounds {
		document := g.key() + g.node("", 3)
		for kind, text := range map[string]string{
			"generated": document,
			"corrupted": g.corrupt(document),
			"cut short": document[:g.IntN(len(document))],
			"jumbled":   g.several(func() string { return g.several(func() string { return g.pick(g.pick(words...), g.pick(pieces...)) }) }),
		} {
			if agrees(t, text) {
				accepted[kind]++
			}
		}
	}
	assert.Len(t, accepted, 4)
	for kind, count := range accepted {
		assert.Greater(t, count, rounds/4, "too few %s texts were compared", kind)
	}
}
