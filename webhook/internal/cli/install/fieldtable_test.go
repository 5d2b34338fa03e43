package install

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// This file reads testdata/fields.txt, whose head describes its form.

// field is one path of one version of a kind.
type field struct {
	group, version, kind string
	// path starts at the object. A step that ends in [] is a list's item.
	path           []string
	typeName, fate string
	// beside has, by their paths, the objects on the way that need other members.
	beside map[string]string
}

func (f field) String() string {
	return f.group + "/" + f.version + " " + f.kind + " " + strings.Join(f.path, ".")
}

// sections has the lines under each heading, split into words.
type sections map[string][][]string

func readFields(t *testing.T) (fields []field) {
	text, err := os.ReadFile("testdata/fields.txt")
	require.NoError(t, err)
	table, heading := sections{}, ""
	for line := range strings.Lines(string(text)) {
		switch words := strings.Fields(line); {
		case len(words) == 0 || line[0] == '#':
		case line[0] == '[':
			heading = strings.Trim(line, "[]\n")
		default:
			table[heading] = append(table[heading], words)
		}
	}
	for _, heading := range slices.Sorted(maps.Keys(table)) {
		words := strings.Fields(heading)
		if !strings.HasSuffix(words[0], "kyverno.io") {
			continue
		}
		for version := range strings.SplitSeq(words[1], ",") {
			for kind := range strings.SplitSeq(words[2], ",") {
				spec := field{group: words[0], version: version, kind: kind, path: []string{"spec"}, beside: map[string]string{}}
				fields = append(fields, table.expand(t, heading, spec)...)
			}
		}
	}
	return fields
}

// expand lists the fields of a section that stands at a path.
func (s sections) expand(t *testing.T, heading string, at field) (fields []field) {
	require.Contains(t, s, heading)
	for _, words := range s[heading] {
		f, rest := at, strings.Join(words[2:], " ")
		if words[0] != "." {
			f.path = slices.Concat(at.path, strings.Split(words[0], "."))
		}
		switch words[1] {
		case "has":
			fields = append(fields, s.expand(t, rest, f)...)
		case "with":
			at.beside = maps.Clone(at.beside)
			at.beside[strings.Join(f.path, ".")] = rest
		default:
			f.typeName, f.fate = words[1], rest
			fields = append(fields, f)
		}
	}
	return fields
}

var samples = map[string]any{
	"string": "a", "boolean": true, "integer": 1, "array": []any{"a"}, "map": map[string]any{"a": "b"}, "any": map[string]any{"a": "b"},
}

// object sets the field, and whatever it needs beside it. With a sibling, the field's parent has that member too.
func (f field) object(t *testing.T, sibling string) []byte {
	root := map[string]any{"apiVersion": f.group + "/" + f.version, "kind": f.kind, "metadata": map[string]any{"name": "p"}}
	parent, last := root, len(f.path)-1
	for i, step := range f.path[:last] {
		child := map[string]any{}
		if members, isNeeded := f.beside[strings.Join(f.path[:i+1], ".")]; isNeeded {
			require.NoError(t, yaml.Unmarshal([]byte(members), &child))
		}
		if name, isItem := strings.CutSuffix(step, "[]"); isItem {
			parent[name] = []any{child}
		} else {
			parent[name] = child
		}
		parent = child
	}
	require.Contains(t, samples, f.typeName, f)
	parent[f.path[last]] = samples[f.typeName]
	if sibling != "" {
		parent[sibling] = true
	}
	text, err := json.Marshal(root)
	require.NoError(t, err)
	return text
}
