package fuzz

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	upstream "github.com/jmespath/go-jmespath"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/jmespath"
)

const searchedDocument = `{
	"a": [{"a": [1, 2, [3]], "b": "x", "c": 2}, {"b": "", "c": 1}, [{"a": {"b": true}}, null], 0],
	"b": {"a": [[1], [], ["y", null]], "b": {"c": false}, "c": "z"},
	"c": 1
}`

func oneOf[T any](dice *rand.Rand, choices ...T) T { return choices[dice.IntN(len(choices))] }

// randomExpression leaves out .* and keys, whose order go-jmespath leaves to chance.
func randomExpression(dice *rand.Rand, depth int) string {
	if depth == 0 {
		return oneOf(dice, "a", "a", "b", "b", "c", "z", "@", "`1`", "'x'", "`[]`")
	}
	shape := oneOf(dice,
		"X.a", "X.b", "X.c", "X[0]", "X[-1]", "X[1:]", "X[::-1]", "X[:-1:2]", "X[]", "X[*]", "X[?X]", "X.[X, X]", "X.{a: X, b: X}",
		"X | X", "X || X", "X && X", "!X", "(X)", "X == X", "X != X", "X < X", "X >= X", "[X, X]", "X",
		"length(X)", "type(X)", "not_null(X, X)", "to_array(X)", "to_string(X)", "map(&X, X)", "reverse(X)")
	for strings.Contains(shape, "X") {
		shape = strings.Replace(shape, "X", randomExpression(dice, depth-1), 1)
	}
	return shape
}

func TestJMESPathEqualsGoJMESPath(t *testing.T) {
	var document any
	require.NoError(t, json.Unmarshal([]byte(searchedDocument), &document))
	dice, found := rand.New(rand.NewPCG(1, 2)), 0
	for range 10_000 {
		text := randomExpression(dice, 1+dice.IntN(4))
		want, wantErr := upstream.Search(text, document)
		expression, err := jmespath.Compile(text)
		require.NoError(t, err, text)
		got, err := expression.Search(t.Context(), []byte(searchedDocument))
		require.Equal(t, wantErr == nil, err == nil, "%s: %v, %v", text, wantErr, err)
		if err != nil {
			continue
		}
		wantJSON, err := json.Marshal(want)
		require.NoError(t, err)
		require.JSONEq(t, string(wantJSON), string(got), text)
		if want != nil {
			found++
		}
	}
	require.Greater(t, found, 3000)
}

// checkSurvives requires a located syntax error, another error, or JSON.
func checkSurvives(t *testing.T, text string, document []byte) {
	expression, err := jmespath.Compile(text)
	if err != nil {
		var fault *jmespath.SyntaxError
		require.ErrorAs(t, err, &fault)
		require.True(t, fault.Offset >= 0 && fault.Offset <= len(text), "%q: %v", text, err)
		return
	}
	require.NotEmpty(t, expression.Tree())
	if result, err := expression.Search(t.Context(), document); err == nil {
		require.True(t, json.Valid(result), "%s gave %s", text, result)
	}
}

func TestFunctionsSurviveAwkwardArguments(t *testing.T) {
	arguments := []string{
		"z", "a", "b", "`[]`", "`{}`", "['b', 'a']", "`[1e999, -0.5]`", "&a", "`0`", "`-1`", "`0.5`", "`1e999`", "`-1e300`", "`-9223372036854775808`",
		"''", "''", "'a'", "'é'", "'1Gi'", "'0'", "'1e-2000000000'", "'0e2000000000'", "'9e399'", "'-1h'", "'0s'", "'1.0.0 || || 2.0.0'",
		"'[^\\x00-\\x{10FFFF}]'", "'$1'", "'0000-01-01T00:00:00Z'", "base64_decode('/w==')",
	}
	dice := rand.New(rand.NewPCG(1, 2))
	for _, function := range jmespath.Functions() {
		picked := make([]string, strings.Count(function.Signature, ",")+1)
		for range 300 {
			for i := range picked {
				picked[i] = oneOf(dice, arguments...)
			}
			checkSurvives(t, function.Name+"("+strings.Join(picked, ", ")+")", []byte(searchedDocument))
		}
	}
}

func FuzzJMESPath(f *testing.F) {
	dice := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		f.Add(randomExpression(dice, 3), []byte(searchedDocument))
	}
	for _, function := range jmespath.Functions() {
		f.Add(function.Name+"("+strings.Repeat("@, ", strings.Count(function.Signature, ","))+"'1s')", []byte(`"1.5Gi"`))
	}
	f.Fuzz(checkSurvives)
}
