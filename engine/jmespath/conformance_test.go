package jmespath_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/jmespath"
)

const complianceSuite = "../../../shared/corpus/jmespath"

type complianceCase struct {
	Expression string
	Result     json.RawMessage // nil in a benchmark, which only has to run
	Error      string
}

func TestConformanceJMESPath(t *testing.T) {
	if _, err := os.Stat(complianceSuite); err != nil {
		t.Skip("the JMESPath compliance suite is not run: ../shared/corpus/jmespath is absent")
	}
	files, err := filepath.Glob(filepath.Join(complianceSuite, "*.json"))
	require.NoError(t, err)
	count := 0
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		var groups []struct {
			Given json.RawMessage
			Cases []complianceCase
		}
		require.NoError(t, json.Unmarshal(text, &groups))
		for g, group := range groups {
			for i, c := range group.Cases {
				count++
				t.Run(fmt.Sprintf("%s/%d/%d", filepath.Base(file), g, i), func(t *testing.T) { c.check(t, group.Given) })
			}
		}
	}
	require.NotZero(t, count)
	t.Logf("ran %d cases", count)
}

func (c complianceCase) check(t *testing.T, given []byte) {
	expression, err := jmespath.Compile(c.Expression)
	if c.Error == "syntax" {
		require.ErrorAs(t, err, new(*jmespath.SyntaxError), c.Expression)
		return
	}
	var result []byte
	if err == nil {
		result, err = expression.Search(t.Context(), given)
	}
	if c.Expression == "sum(`[]`)" {
		require.ErrorContains(t, err, "the array is empty", "Kyverno's own sum replaces the standard one")
		return
	}
	if c.Error != "" {
		words, known := map[string]string{
			"invalid-arity":    "wrong number of arguments",
			"invalid-type":     "invalid type",
			"invalid-value":    "cannot be 0",
			"unknown-function": "unknown function",
		}[c.Error]
		require.True(t, known, c.Error)
		require.ErrorContains(t, err, words, c.Expression)
		return
	}
	require.NoError(t, err, c.Expression)
	if c.Result != nil {
		require.JSONEq(t, string(c.Result), string(result), c.Expression)
	}
}
