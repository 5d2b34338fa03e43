package celpolicy

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine/internal/cel/celexpr"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/input/source"
)

// template is a YAML document with (( expressions )). It is parsed with a marker
// in the place of each, so what an expression gives is data and never YAML.
type template struct {
	document    value.Value
	expressions []*celexpr.Expression
}

const markerPrefix = "__stile_placeholder_"

var marker = regexp.MustCompile(markerPrefix + `(\d+)__`)

func compileTemplates(scope *celexpr.Scope, n cursor.Node) (templates []*template) {
	n.Allow("value", "interpolate")
	written := n.Field("value").Required()
	text, expressions := written.Value.Str(), []*celexpr.Expression(nil)
	if n.Field("interpolate").OneOf("none", "cel") == "cel" {
		text, expressions = markPlaceholders(scope, written)
	}
	if !written.Keep(len(text)) {
		return nil
	}
	docs, problems := source.ParseEmbedded(text)
	for _, problem := range problems {
		if !problem.Warning {
			written.ValueErrorf("line %d of the template: %s", problem.Line, problem.Message)
		}
	}
	for _, doc := range docs {
		if !written.Keep(cursor.SizeOf(doc.Value)) {
			return nil
		}
		templates = append(templates, &template{value.Detach(doc.Value), expressions})
	}
	if templates == nil && problems == nil {
		written.ValueErrorf("the template has no document")
	}
	return templates
}

func markPlaceholders(scope *celexpr.Scope, n cursor.Node) (string, []*celexpr.Expression) {
	var marked strings.Builder
	var expressions []*celexpr.Expression
	if strings.Contains(n.Value.Str(), markerPrefix) {
		n.ValueErrorf("a template cannot contain %s", markerPrefix)
	}
	for rest := n.Value.Str(); ; {
		before, after, found := strings.Cut(rest, "((")
		plain, isEscaped := strings.CutSuffix(before, `\`)
		switch end := closingParentheses(after); {
		case !found:
			return marked.String() + before, expressions
		case isEscaped:
			marked.WriteString(plain + "((")
			rest = after
		case end < 0:
			n.ValueErrorf("a placeholder has no closing ))").Near("((" + after[:min(len(after), 20)])
			return "", nil
		default:
			fmt.Fprintf(&marked, "%s%s%d__", before, markerPrefix, len(expressions))
			expressions, rest = append(expressions, scope.CompileText(n, strings.TrimSpace(after[:end]), celexpr.Anything)), after[end+2:]
		}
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

func (t *template) fill(f *celexpr.Frame) (value.Value, error) { return t.fillPart(f, t.document) }

func (t *template) fillPart(f *celexpr.Frame, part value.Value) (_ value.Value, err error) {
	switch {
	case t.expressions == nil:
	case part.Kind() == value.String:
		return t.fillText(f, part.Str())
	case part.Kind() == value.Array:
		items := make([]value.Value, part.Len())
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = t.fillPart(f, part.Items()[i])
		}
		return value.OfItems(items), err
	case part.Kind() == value.Object:
		filled := part
		for _, member := range part.Members() {
			if marker.MatchString(member.Key) {
				return part, errors.New("a placeholder cannot be in a key")
			}
			v, err := t.fillPart(f, member.Value)
			filled = (*value.Arena)(nil).With(filled, member.Key, v)
			if err != nil {
				return part, err
			}
		}
		return filled, nil
	}
	return part, nil
}

// fillText keeps the type of a placeholder that stands alone.
func (t *template) fillText(f *celexpr.Frame, text string) (value.Value, error) {
	var filled strings.Builder
	from := 0
	for _, at := range marker.FindAllStringSubmatchIndex(text, -1) {
		index, _ := strconv.Atoi(text[at[2]:at[3]]) // This package wrote it.
		v, err := f.Value(t.expressions[index])
		if err != nil || at[1]-at[0] == len(text) {
			return v, err
		}
		scalar, isScalar := v.Text()
		if !isScalar {
			return v, fmt.Errorf("(( %s )) is within a text, so it cannot give a %s", t.expressions[index], v.Kind())
		}
		filled.WriteString(text[from:at[0]] + scalar)
		from = at[1]
	}
	return value.OfString(filled.String() + text[from:]), nil
}
