package template

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
)

type variables struct{ value.Value }

func (v variables) Variable(name string) (value.Value, error) { return v.Get(name), nil }
func (v variables) Root() (value.Value, error)                { return v.Value, nil }

const neverShown = "\x00the secret\x00"

// expand compiles and evaluates a text in which the variable a is data.
func expand(t *testing.T, written, data string) (expanded string, compiled bool, err error) {
	scope := variables{value.OfMembers([]value.Member{
		{Key: "a", Value: value.OfString(data)},
		{Key: "b", Value: value.MustParse(`{"a":[1,"a"]}`)},
		{Key: "secret", Value: value.OfString(neverShown)},
	})}
	env, report := &Env{Scope: scope, TextScope: scope}, new(cursor.Report)
	env.Arena = new(value.Arena)
	env.Meter.Start(t.Context(), env.Arena)
	text := CompileText(cursor.Detached(value.OfString(written), report))
	if expanded, err = text.String(env); err != nil {
		require.NotEmpty(t, text.BestEffort(env), "%q", written)
	}
	return expanded, !report.Failed(), err
}

// simpleVariable is how a template with no escapes or nesting is read by hand.
var simpleVariable = regexp.MustCompile(`\{\{-? *(a|b|b\.a\[0\]) *\}\}`)

func FuzzText(f *testing.F) {
	for _, written := range []string{
		"", "plain", "{{a}}", "x {{ a }} y {{- b }}{{ b.a[0] }}", `\{{ a }}`, "{{ b.{{ b.a[1] }} }}", "{{ {k: a} }}", "{{{ a }}}", "{{ a", "}} {{ }}",
		"{{ z || 'none' }}", "$(./a)", `\$(a)`, strings.Repeat("{{", 20) + "a" + strings.Repeat("}}", 20),
	} {
		f.Add(written, "{{ secret }}")
	}
	f.Fuzz(func(t *testing.T, written, data string) {
		got, compiled, err := expand(t, written, data)
		if strings.Contains(written, "$(") {
			return
		}
		if rest := simpleVariable.ReplaceAllString(written, "."); !strings.ContainsAny(rest, `{\`) {
			want := simpleVariable.ReplaceAllStringFunc(written, func(variable string) string {
				return map[string]string{"a": data, "b": `{"a":[1,"a"]}`, "b.a[0]": "1"}[strings.Trim(variable, "{- }")]
			})
			require.True(t, compiled, "%q", written)
			require.NoError(t, err, "%q", written)
			require.Equal(t, want, got, "%q: what a variable gives is data", written)
		}
		escaped := strings.ReplaceAll(written, "{{", `\{{`)
		got, compiled, err = expand(t, escaped, data)
		require.True(t, compiled, "%q", escaped)
		require.NoError(t, err, "%q", escaped)
		require.Equal(t, written, got, "%q", escaped)
	})
}
