package template

import (
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/jmespath"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/input/source"
)

// CompileYAML compiles YAML that stands inside a string, as patchesJson6902
// does. Kyverno substitutes first and parses on each request. Here the text is
// parsed once, with a token in each variable's place, so a value with a quote
// or a newline in it cannot change the structure.
//
// shape is the parsed text, for checks; isVariable tells its tokens.
func CompileYAML(n cursor.Node) (tree Tree, shape value.Value, isVariable func(string) bool) {
	written := compiler{at: n}.resolveReferences(n.String())
	mark := "stilevariable"
	for strings.Contains(written, mark) {
		mark += strconv.Itoa(len(written)) + "z"
	}
	isVariable = func(text string) bool { return strings.Contains(text, mark) }

	segments := compiler{at: n}.scan(written)
	var marked strings.Builder
	for i, segment := range segments {
		if segment.inside == nil {
			marked.WriteString(segment.text)
		} else {
			marked.WriteString(mark + strconv.Itoa(i) + mark)
		}
	}
	if !n.Spend(marked.Len()) {
		return Tree{}, value.Value{}, isVariable
	}
	shape, err := source.ParseValue(marked.String())
	if err != nil {
		n.ValueErrorf("%s is not valid YAML: %v", n.Name(), err)
		return Tree{}, value.Value{}, isVariable
	}
	if !n.Keep(cursor.SizeOf(shape)) {
		return Tree{}, value.Value{}, isVariable
	}
	unquoted := map[string]bool{}
	for _, scalar := range source.PlainScalars(marked.String()) {
		unquoted[scalar] = true
	}
	leaf := func(at cursor.Node, text string) Tree {
		typing := alwaysText
		if unquoted[text] {
			typing = asYAMLRead
		}
		return textTree(compiler{at: n}.segments(unmark(text, mark, segments)), typing)
	}
	return compileTree(n.Holding(shape), leaf, isVariable), shape, isVariable
}

// unmark puts the variables back in the place of their tokens.
func unmark(text, mark string, all []segment) []segment {
	var segments []segment
	for i, piece := range strings.Split(text, mark) {
		if number, err := strconv.Atoi(piece); i%2 == 1 && err == nil && number >= 0 && number < len(all) {
			segments = append(segments, all[number])
		} else {
			segments = appendPlain(segments, piece)
		}
	}
	return segments
}

func (t *Tree) evalInYAML(env *Env) (value.Value, error) {
	if t.typing == alwaysText {
		text, err := t.text.String(env)
		return value.OfString(text), err
	}
	v, err := t.text.Eval(env)
	text := v.Str()
	if text == "true" || text == "false" || text == "null" || text != "" && strings.IndexByte("[{-0123456789", text[0]) >= 0 {
		if !env.Meter.Reserve(len(text)) {
			return value.Value{}, env.Meter.Err()
		}
		if typed, err := env.Arena.ParseString(text); err == nil {
			return typed, nil
		}
	}
	if text != "" && strings.IndexByte(`[{'"`, text[0]) >= 0 {
		return readFlowYAML(env, v)
	}
	return v, err
}

// readFlowYAML reads a text such as "[a, b]" on its own, so that it gives one
// value and cannot reach the YAML around it. What is not YAML stays a text.
func readFlowYAML(env *Env, text value.Value) (value.Value, error) {
	parsed, err := jmespath.ParseYAML(&env.Machine, text.Str())
	if err != nil {
		return text, env.Meter.Err()
	}
	return parsed, nil
}
