package celpolicy

import (
	"fmt"
	"strings"

	"github.com/stile-policy/stile/engine/internal/cel/celexpr"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
)

// template is a YAML document whose strings have (( expressions )). It is parsed
// before they are looked for, so what an expression gives is data and never YAML.
type template struct {
	document value.Value
	// texts are the strings that have a placeholder or an escape, as they are written.
	texts map[string]*text
}

// text is a string in its parts. A literal stands before each expression, and one at the end.
type text struct {
	literals    []string
	expressions []*celexpr.Expression
}

func compileTemplates(scope *celexpr.Scope, n cursor.Node) (templates []*template) {
	n.Allow("value", "interpolate")
	written := n.Field("value").Required()
	interpolates := n.Field("interpolate").OneOf("none", "cel") == "cel"
	for _, document := range parseTemplates(written) {
		t := &template{document: document, texts: map[string]*text{}}
		if interpolates {
			t.compile(scope, written, document)
		}
		templates = append(templates, t)
	}
	return templates
}

func (t *template) compile(scope *celexpr.Scope, n cursor.Node, part value.Value) {
	if written := part.Str(); strings.Contains(written, "((") && t.texts[written] == nil && n.Keep(len(written)) {
		t.texts[written] = compileText(scope, n, written)
	}
	for _, item := range part.Items() {
		t.compile(scope, n, item)
	}
	for _, member := range part.Members() {
		if strings.Contains(member.Key, "((") {
			n.ValueErrorf("a placeholder cannot be in a key").Near(member.Key).Suggest("give the whole map by one placeholder")
		}
		t.compile(scope, n, member.Value)
	}
}

func compileText(scope *celexpr.Scope, n cursor.Node, rest string) *text {
	compiled := new(text)
	var literal strings.Builder
	for {
		before, after, found := strings.Cut(rest, "((")
		if !found {
			compiled.literals = append(compiled.literals, literal.String()+before)
			return compiled
		}
		if plain, isEscaped := strings.CutSuffix(before, `\`); isEscaped {
			literal.WriteString(plain + "((")
			rest = after
			continue
		}
		end := closingParentheses(after)
		if end < 0 {
			n.ValueErrorf("a placeholder has no closing ))").Near("((" + after[:min(len(after), 20)])
			return nil
		}
		compiled.literals = append(compiled.literals, literal.String()+before)
		compiled.expressions = append(compiled.expressions, scope.CompileText(n, strings.TrimSpace(after[:end]), celexpr.Anything))
		literal.Reset()
		rest = after[end+len("))"):]
	}
}

// closingParentheses finds the "))" that is outside the expression's own strings and parentheses.
func closingParentheses(text string) int {
	depth, quote := 0, byte(0)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case depth == 0 && strings.HasPrefix(text[i:], "))"):
			return i
		case c == '(':
			depth++
		case c == ')':
			depth--
		}
	}
	return -1
}

func (t *template) fill(f *celexpr.Frame) (value.Value, error) {
	if len(t.texts) == 0 {
		return t.document, nil
	}
	return t.fillPart(f, t.document)
}

func (t *template) fillPart(f *celexpr.Frame, part value.Value) (_ value.Value, err error) {
	switch part.Kind() {
	case value.String:
		if compiled := t.texts[part.Str()]; compiled != nil {
			return compiled.fill(f)
		}
	case value.Array:
		items := make([]value.Value, part.Len())
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = t.fillPart(f, part.Items()[i])
		}
		return value.OfItems(items), err
	case value.Object:
		members := make([]value.Member, part.Len())
		for i := 0; i < len(members) && err == nil; i++ {
			members[i].Key = part.Members()[i].Key
			members[i].Value, err = t.fillPart(f, part.Members()[i].Value)
		}
		return value.OfMembers(members), err
	default:
	}
	return part, nil
}

// fill keeps the type of a placeholder that stands alone.
func (t *text) fill(f *celexpr.Frame) (value.Value, error) {
	if len(t.expressions) == 1 && t.literals[0] == "" && t.literals[1] == "" {
		return f.Value(t.expressions[0])
	}
	var filled strings.Builder
	for i, expression := range t.expressions {
		v, err := f.Value(expression)
		if err != nil {
			return v, err
		}
		scalar, isScalar := v.Text()
		if !isScalar {
			return v, fmt.Errorf("(( %s )) is within a text, so it cannot give a %s", expression, v.Kind())
		}
		filled.WriteString(t.literals[i] + scalar)
	}
	return value.OfString(filled.String() + t.literals[len(t.expressions)]), nil
}
