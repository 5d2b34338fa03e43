package source_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/input/diag"
	"github.com/stile-policy/stile/engine/internal/input/source"
)

func parse(text string) ([]*source.Document, []diag.Diagnostic) {
	return source.Parse("f.yaml", []byte(text))
}

func joined(docs []*source.Document) string {
	var texts []string
	for _, doc := range docs {
		texts = append(texts, doc.Value.String())
	}
	return strings.Join(texts, " ")
}

func utf16Text(text string, order binary.AppendByteOrder) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		out = order.AppendUint16(out, unit)
	}
	return string(out)
}

func utf32Text(text string, order binary.AppendByteOrder) string {
	var out []byte
	for _, r := range text {
		out = order.AppendUint32(out, uint32(r))
	}
	return string(out)
}

func TestEveryWayOfSavingGivesTheSameResult(t *testing.T) {
	const first, second, bom = "a: |\n  é😀\n  x\n", "---\nb: 1\n", "\uFEFF"
	saved := []string{first + second, bom + first + second, bom + first + bom + second,
		strings.ReplaceAll(first+second, "\n", "\r\n"), strings.ReplaceAll(first+second, "\n", "\r")}
	for _, text := range saved {
		for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
			saved = append(saved, utf16Text(bom+text, order))
		}
	}
	for _, text := range saved {
		docs, found := parse(text)
		require.Empty(t, found, "%q", text)
		require.Equal(t, `{"a":"é😀\nx\n"} {"b":1}`, joined(docs), "%q", text)
		assert.Equal(t, diag.Diagnostic{File: "f.yaml", Line: 5, Column: 4, SourceLine: "b: 1", Pointer: "/b"},
			docs[1].Place(diag.Diagnostic{Pointer: "/b"}, source.AtValue))
	}
}

func TestOtherEncodingsAreRefusedAndNotEdited(t *testing.T) {
	const text = "a: é\n"
	var saved []string
	for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
		saved = append(saved, utf16Text(text, order), utf32Text(text, order), utf32Text("\uFEFF"+text, order))
	}
	for _, content := range saved {
		docs, found := parse(content)
		assert.Empty(t, docs, "%q", content)
		require.Len(t, found, 1, "%q", content)
		assert.Equal(t, "f.yaml", found[0].File)
		assert.Equal(t, 1, found[0].Line)
		assert.Contains(t, found[0].Suggestion, "save it as UTF-8")
		edited, count := source.Replace([]byte(content), []source.Edit{{Line: 1, Column: 1, Old: "a", New: "b"}})
		assert.Equal(t, content, string(edited))
		assert.Zero(t, count)
	}
}

func TestAnEditKeepsTheEncoding(t *testing.T) {
	latin1, _ := source.Replace([]byte("a: \xe9"), []source.Edit{{Line: 1, Column: 1, Old: "a", New: "b"}})
	assert.Equal(t, "b: \xe9", string(latin1))
	for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
		edited, _ := source.Replace([]byte(utf16Text("\uFEFFa: 😀\r\n", order)), []source.Edit{{Line: 1, Column: 1, Old: "a", New: "b"}})
		assert.Equal(t, utf16Text("\uFEFFb: 😀\r\n", order), string(edited))
	}
}

var readable = map[string]string{
	"":                                       ``,
	"# only\n---\n\n--- # c\n...\n---\nnull": ``,
	"a: yes\nb: 'no'\non: 010\nd: 2020-01-01\ne: 1e3":                           `{"a":true,"b":"no","d":"2020-01-01","e":1000,"true":8}`,
	"--- {a: 1}\n--- # c\nb: 2\n... # c\nc: 3\n---x: 4":                         `{"a":1} {"b":2} {"---x":4,"c":3}`,
	"%YAML 1.2\n---\na: 1\n...\n%YAML 1.1\n---\nb: 2":                           `{"a":1} {"b":2}`,
	"a: |\n  ---\n  ...\n":                                                      `{"a":"---\n...\n"}`,
	"  a: 1\n  b: 2":                                                            `{"a":1,"b":2}`,
	"a: &x {k: 1, l: 2}\nb: {<<: *x, k: 3}":                                     `{"a":{"k":1,"l":2},"b":{"k":3,"l":2}}`,
	"{a: 1, b: [x]}":                                                            `{"a":1,"b":["x"]}`,
	`{"a": 1} # comment`:                                                        `{"a":1}`,
	"{\"b\":\"\\ud83d\\ude00:\",\n\t\"a\":1}\uFEFF{\"c\":2}\n[{\"d\":3},{}]":    `{"b":"😀:","a":1} {"c":2} {"d":3} {}`,
	"{\"a\":1}\n---\nb: 2":                                                      `{"a":1} {"b":2}`,
	"kind: List\nitems:\n- a: 1\n- kind: List\n  items: [{b: 2}]\n- kind: List": `{"a":1} {"b":2}`,
	"apiVersion: v1\nkind: PodList\nitems: [{}, {kind: X}]":                     `{"kind":"Pod","apiVersion":"v1"} {"kind":"X"}`,
	"kind: PodList\nitems:":                                                     ``,
	"kind: AllowList\n---\nkind: Cart\nitems: []":                               `{"kind":"AllowList"} {"items":[],"kind":"Cart"}`,
}

func TestDocuments(t *testing.T) {
	for text, want := range readable {
		docs, found := parse(text)
		assert.Empty(t, found, text)
		assert.Equal(t, want, joined(docs), text)
	}
}

func TestManyDocumentsKeepTheirOrder(t *testing.T) {
	var text strings.Builder
	for i := range 500 {
		fmt.Fprintf(&text, "---\ni: %300d\n---\n[\n", i) // wide enough to be read in parallel
	}
	docs, found := parse(text.String())
	require.Len(t, docs, 500)
	require.Len(t, found, 500)
	for i, doc := range docs {
		require.Equal(t, fmt.Sprint(i), doc.Value.Get("i").String())
		require.Equal(t, 4*i+4, found[i].Line)
	}
}

func TestParseValue(t *testing.T) {
	for text, want := range map[string]string{
		"": `null`, "yes": `true`, "- op: add": `[{"op":"add"}]`, `[1, "a"]`: `[1,"a"]`, "[a]": `["a"]`, "a: 1\na: 2": `{"a":2}`,
		"kind: List\nitems: []": `{"items":[],"kind":"List"}`,
	} {
		v, err := source.ParseValue(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, v.String())
	}
	for text, want := range map[string]string{
		"a\n---\nb":   "line 3: expected one document, found a second",
		"{} {}":       "line 1: expected one document",
		"a:\n\t- b":   "(indent with spaces, not tabs)",
		"'a' and 'b'": "line 1: invalid YAML",
	} {
		_, err := source.ParseValue(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestPlainScalars(t *testing.T) {
	assert.Equal(t, []string{"a", "x y", "b", "c", "1", "d", "e"}, source.PlainScalars("a: x y\nb: ['q', \"r\"]\nc: 1\nd: |\n  block\ne:"))
	assert.Empty(t, source.PlainScalars("a: ["))
	assert.Empty(t, source.PlainScalars(""))
}

func FuzzParse(f *testing.F) {
	for text := range readable {
		f.Add(text, "/a/0")
	}
	for _, c := range broken {
		f.Add(c.text, "/b")
	}
	f.Fuzz(func(t *testing.T, text, pointer string) {
		docs, found := parse(text)
		for _, doc := range docs {
			found = append(found, doc.PlaceInText(diag.Diagnostic{Pointer: pointer, Message: "placed"}, "1", 0))
		}
		for _, d := range found {
			require.Positive(t, d.Line, "%+v", d)
			require.LessOrEqual(t, d.Column, len(d.SourceLine)+1, "%+v", d)
			require.NotEmpty(t, d.Message)
		}
	})
}
