package source_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/diag"
	"github.com/stile-policy/stile/engine/internal/input/source"
)

type scratch struct{ bytes.Buffer }

func (s *scratch) Size() int64 { return int64(s.Len()) }

func (s *scratch) ReadAt(p []byte, offset int64) (int, error) {
	return bytes.NewReader(s.Bytes()).ReadAt(p, offset)
}

// parseInParts also returns the size of the largest part.
func parseInParts(t *testing.T, text string) (docs []*source.Document, found []diag.Diagnostic, largest int64) {
	t.Helper()
	shared := new(scratch)
	shared.WriteString("another file")
	parts, err := source.Split("f", strings.NewReader(text), shared)
	require.NoError(t, err)
	for _, part := range parts {
		more, problems, err := part.Parse()
		require.NoError(t, err)
		docs, found, largest = append(docs, more...), append(found, problems...), max(largest, part.Size())
	}
	return docs, found, largest
}

func repeated(format, separator string) string {
	items := make([]string, 500)
	for i := range items {
		items[i] = fmt.Sprintf(format, fmt.Sprint("é", i, strings.Repeat("x", 120)))
	}
	return strings.Join(items, separator)
}

func inUTF16(t *testing.T, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	return encoded
}

func assertPartsEqualWhole(t *testing.T, text string) (largest int64) {
	t.Helper()
	wantDocs, wantFound := source.Parse("f", []byte(text))
	docs, found, largest := parseInParts(t, text)
	require.Equal(t, wantFound, found)
	require.Len(t, docs, len(wantDocs))
	for i, want := range wantDocs {
		require.Equal(t, string(value.AppendJSON(nil, want.Value)), string(value.AppendJSON(nil, docs[i].Value)))
		for _, pointer := range []string{"", "/metadata/name", "/missing"} {
			at := diag.Diagnostic{Pointer: pointer}
			require.Equal(t, want.Place(at, source.AtKey), docs[i].Place(at, source.AtKey))
		}
	}
	return largest
}

const (
	yamlItem = "- kind: Pod\n  metadata:\n    name: %s\n  text: |+\n    - a\n\n# note\n"
	jsonItem = `{"metadata": {"name": "%s"}, "items": ["]\"\\", {}]}`
)

func largeFiles() map[string]string {
	return map[string]string{
		"documents":     repeated("kind: Pod\nmetadata: {name: %s}\n", "---\n# empty\n...\n%YAML 1.1\n--- # next\n"),
		"YAML List":     "a: 1\n---\napiVersion: v1\nitems:\n" + repeated(yamlItem, "") + "kind: List\n...\n---\nb: 2",
		"indented List": "kind: PodList\napiVersion: v1\nitems: # all\n\n" + repeated("  - metadata: &m {name: %s}\n    copy: *m", "\n"),
		"JSON List":     "# dump\n{\n\"apiVersion\": \"v1\", \"items\": [\n" + repeated(jsonItem, ",\n") + "\n], \"kind\": \"PodList\"}\n",
		"one line":      `{"a":1} {"kind":"List","items":[` + repeated(jsonItem, ",") + `]}{"b":2}`,
		"array":         "[" + repeated(jsonItem, "\n,") + "]",
		"JSON lines":    repeated(jsonItem, "\n"),
		"repeated keys": "kind: List\nitems:\n" + repeated("- a: 1\n  a: %s\n", ""),
	}
}

func TestPartsAreSmallAndHoldWhatTheWholeFileDoes(t *testing.T) {
	for name, text := range largeFiles() {
		t.Run(name, func(t *testing.T) {
			windows := strings.ReplaceAll(text, "\n", "\r\n")
			joined := "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\uFEFF")
			for _, variant := range []string{text, windows, joined, inUTF16(t, windows)} {
				assert.Less(t, assertPartsEqualWhole(t, variant), int64(20<<10))
			}
		})
	}
}

func TestPartsOfADamagedFileHoldWhatTheWholeFileDoes(t *testing.T) {
	for name, text := range largeFiles() {
		t.Run(name, func(t *testing.T) {
			for i, damage := range []string{`"`, "}", "]", ",", "\n", "\nx\n", "\n- 1\n", "\xff", "\t", "\n---\n", "\nitems: []\n"} {
				at := []int{3 * i, len(text)/2 + 17*i, len(text) - 2*i}[(i+len(name))%3]
				assertPartsEqualWhole(t, text[:at]+damage+text[at:])
			}
			assertPartsEqualWhole(t, text[:len(text)-100])
			assertPartsEqualWhole(t, inUTF16(t, text+"\uFFFD"))
		})
	}
}

func TestWhatOnlyLooksLikeAListIsReadWhole(t *testing.T) {
	items := repeated(yamlItem, "")
	for name, text := range map[string]string{
		"shared anchor":  "kind: List\nitems:\n- &first {a: 1}\n" + items + "- *first\n",
		"another kind":   "kind: Basket\nitems:\n" + items,
		"in a string":    "kind: List\na: '\nitems:\n" + items + "'\nitems: []\n",
		"long string":    "kind: List\nitems:\n- a: '\n" + items + "  '\n",
		"trailing comma": `{"kind":"List","items":[{"a":"` + strings.Repeat("x", 70_000) + `"},]}`,
	} {
		t.Run(name, func(t *testing.T) { assertPartsEqualWhole(t, text) })
	}
}

func TestAListMayHaveMoreValuesThanADocument(t *testing.T) {
	item := `{"a":[` + strings.Repeat("0,", 1000) + "0]}"
	list := `{"kind":"List","items":[` + strings.Repeat(item+",\n", 1100) + item
	docs, found, _ := parseInParts(t, list+"]}")
	assert.Empty(t, found)
	assert.Len(t, docs, 1101)

	for _, end := range []string{"", "}]}", ",{1}]}"} {
		docs, found, _ = parseInParts(t, list+end)
		assert.Empty(t, docs)
		require.Len(t, found, 1)
		assert.Contains(t, found[0].Message, "invalid JSON")
		assert.Equal(t, 1101, found[0].Line)
	}
}

func TestADocumentIsStillBounded(t *testing.T) {
	docs, found, _ := parseInParts(t, "a: 1\n---\nb: "+strings.Repeat("x", source.MaxFileBytes)+"\n---\nc: 3\n")
	assert.Len(t, docs, 2)
	require.Len(t, found, 1)
	assert.Equal(t, "the document is larger than 64 MiB", found[0].Message)
	assert.Equal(t, 2, found[0].Line)
}
