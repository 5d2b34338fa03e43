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

// checkAgrees requires go-jmespath's answer, and reports whether that was more than null or an error.
func checkAgrees(t *testing.T, text string, document []byte) bool {
	var decoded any
	require.NoError(t, json.Unmarshal(document, &decoded))
	want, wantErr := upstream.Search(text, decoded)
	expression, err := jmespath.Compile(text)
	require.NoError(t, err, text)
	got, err := expression.Search(t.Context(), document)
	require.Equal(t, wantErr == nil, err == nil, "%s on %s: %v, %v", text, document, wantErr, err)
	if err == nil {
		require.JSONEq(t, string(encode(want)), string(got), "%s on %s", text, document)
	}
	return err == nil && want != nil
}

func TestJMESPathEqualsGoJMESPath(t *testing.T) {
	dice, found := rand.New(rand.NewPCG(1, 2)), 0
	for range 10_000 {
		if checkAgrees(t, randomExpression(dice, 1+dice.IntN(4)), []byte(searchedDocument)) {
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
		f.Add(randomExpression(dice, 3), []byte(searchedDocument), someBytes(dice, 80))
	}
	for _, function := range jmespath.Functions() {
		f.Add(function.Name+"("+strings.Repeat("@, ", strings.Count(function.Signature, ","))+"'1s')", []byte(`"1.5Gi"`), someBytes(dice, 80))
	}
	f.Fuzz(func(t *testing.T, text string, document, choices []byte) {
		checkSurvives(t, text, document)
		// The reference knows only the standard language, and panics on some of what is not in it.
		dice := diceFrom(choices)
		searched := decode([]byte(searchedDocument))
		for range dice.IntN(4) {
			oneOf(dice, appendPlaces(nil, "", searched)...).set(decode([]byte(oneOf(dice, "null", "-2.5", `"é<"`, "[]", "{}", "[[null]]", searchedDocument))))
		}
		checkAgrees(t, randomExpression(dice, 1+dice.IntN(4)), encode(searched))
	})
}
