package cursor

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/source"
)

func parse(t *testing.T, text string) (*source.Document, Node) {
	docs, problems := source.Parse("policy.yaml", []byte(text))
	require.Empty(t, problems)
	return docs[0], Root(docs[0])
}

func TestProblemsHaveAPlaceAndARemedy(t *testing.T) {
	asString := func(n Node) { _ = n.Field("a").String() }
	asPort := func(n Node) { n.Field("a").Int(1, 9) }
	asAction := func(n Node) { n.Field("a").OneOf("Audit", "Enforce") }
	allow := func(n Node) { n.Allow("name", "kinds") }
	choose := func(n Node) { n.Field("a").Choice("any", "all") }
	for _, c := range []struct {
		text string
		read func(Node)
		want string
	}{
		{"a: 1", asString, `1:4 "a" must be a string, not a number; put the value in quotes`},
		{"a: null", asString, ""},
		{"a: 'true'", func(n Node) { n.Field("a").Bool(false) }, `1:4 "a" must be true or false, not a string; write true or false without quotes`},
		{"a: x", func(n Node) { n.Field("a").Items() }, `1:4 "a" must be a list, not a string; start each item with "- "`},
		{"a: [x]", func(n Node) { n.Field("a").Members() }, `1:4 "a" must be an object, not a list; remove the "- "`},
		{"a:\n- x\n- 2", func(n Node) { n.Field("a").Strings() }, `3:3 an item of "a" must be a string, not a number; put the value in quotes`},
		{"a: 9", asPort, ""},
		{"a: 10", asPort, `1:1 "a" must be a whole number from 1 to 9; `},
		{"a: 1.5", asPort, `1:1 "a" must be a whole number from 1 to 9; `},
		{"a: ''", func(n Node) { n.Field("a").Required() }, `1:1 the document needs "a"; `},
		{"a: Enfoce", asAction, `1:4 "Enfoce" is not a value of "a"; did you mean "Enforce"?`},
		{"a: Whatever", asAction, `1:4 "Whatever" is not a value of "a"; the values are Audit, Enforce`},
		{"kind: x", allow, `1:1 unknown field "kind" in the document; did you mean "kinds"?`},
		{"pattern: x", allow, `1:1 unknown field "pattern" in the document; "pattern" belongs under validate`},
		{"colour: x", allow, `1:1 unknown field "colour" in the document; the fields here are name, kinds`},
		{"a: {any: []}", choose, `1:1 "a" needs one of any, all; `},
		{"a: {any: [], all: [1]}", choose, ""},
		{"a: {any: [1], all: [1]}", choose, `1:15 "any" and "all" cannot be used together; `},
		{"a: one two", func(n Node) { n.Field("a").Errorf("here").Near("two") }, "1:8 here; "},
		{"a: x or x", func(n Node) { n.Field("a").Errorf("here").AtOffset("x or x", 5) }, "1:9 here; "},
	} {
		doc, root := parse(t, c.text)
		c.read(root)
		var got string
		for _, d := range root.Report().Diagnostics(doc) {
			got += fmt.Sprintf("%d:%d %s; %s", d.Line, d.Column, d.Message, d.Suggestion)
		}
		assert.Equal(t, c.want, got, c.text)
		assert.Equal(t, c.want != "", root.Report().Failed(), c.text)
	}
}

func TestPointerEscapesItsKeys(t *testing.T) {
	_, root := parse(t, "a/b: [{c~d: 1}]")
	assert.Equal(t, "/a~1b/0/c~0d", root.Children()[0].Children()[0].Children()[0].Pointer())
}

func TestAnErrorIsKeptAfterTooManyWarnings(t *testing.T) {
	doc, root := parse(t, "a: 1")
	for i := range 2 * maxProblems {
		root.Warnf("warning %d", i)
	}
	require.False(t, root.Report().Failed())
	root.Field("a").Refuse("magic")
	problems := root.Report().Diagnostics(doc)
	require.Len(t, problems, maxProblems+1)
	assert.Equal(t, "magic", problems[maxProblems].Feature)
	assert.True(t, root.Report().Failed())
}

func TestAPolicyThatIsTooLargeIsReportedOnce(t *testing.T) {
	_, root := parse(t, "a: 1")
	assert.True(t, root.Spend(maxSize))
	assert.False(t, root.SpendOn(value.True))
	assert.False(t, root.Spend(0))
	assert.Equal(t, 1, root.Report().Count())
	assert.Contains(t, root.Report().FirstMessage(), "too large")
}

func TestParseAnchor(t *testing.T) {
	for written, want := range map[string]Anchor{
		"(k)": Conditional, "=(k)": Equality, "X(k)": Negation, "^(k)": Existence, "<(k)": Global, "+(k)": AddIfMissing,
		"k": NoAnchor, "()": NoAnchor, "=()": NoAnchor, "x(k)": NoAnchor, "(k": NoAnchor, "": NoAnchor,
	} {
		anchor, key := ParseAnchor(written)
		assert.Equal(t, want, anchor, written)
		assert.Equal(t, written, anchor.Mark(key))
	}
}
