package fuzz

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/lint"
)

func describe(policy *engine.Policy, diagnostics engine.Diagnostics) (lines []string) {
	if policy != nil {
		lines = append(lines, fmt.Sprint(policy.ID(), policy.Rules()))
	}
	for _, diagnostic := range diagnostics {
		lines = append(lines, diagnostic.Pointer+": "+diagnostic.Message)
	}
	return lines
}

// checkCompiles requires of each policy that it compiles or has an error with a
// place, and that it does the same when it is written as JSON. It counts those that compile.
func checkCompiles(t *testing.T, file []byte) (compiled int) {
	docs, diagnostics := engine.ParseFile("policy.yaml", file)
	for _, doc := range docs {
		if !doc.IsPolicy() {
			continue
		}
		policy, found := engine.Compile(doc)
		diagnostics = append(diagnostics, found...)
		require.Equal(t, policy == nil, found.Err() != nil, "%s", file)
		if policy != nil {
			compiled++
		}
		again, unread := engine.ParseFile("policy.json", doc.JSON())
		require.NoError(t, unread.Err(), "%s", doc.JSON())
		require.Len(t, again, 1)
		samePolicy, foundAgain := engine.Compile(again[0])
		require.Equal(t, describe(policy, nil), describe(samePolicy, nil), "%s\n%v\n%v", file, found, foundAgain)
		require.Subset(t, describe(policy, found), describe(samePolicy, foundAgain), "%s", file)
	}
	for _, diagnostic := range diagnostics {
		require.Positive(t, diagnostic.Position.Line, "%s\n%s", diagnostic.Error(), file)
		require.NotEmpty(t, diagnostic.Message)
		require.False(t, strings.HasPrefix(diagnostic.Message, "internal error"), "%s\n%s", diagnostic.Error(), file)
		require.True(t, utf8.ValidString(diagnostic.Render()), "%q", diagnostic.Render())
	}

	// The webhook lints each policy that it admits.
	source := lint.File{Name: "policy.yaml", Content: file}
	report, err := lint.Check(t.Context(), []lint.File{source}, nil)
	require.NoError(t, err)
	if fixed, edits := lint.Fix(source, report.Findings); edits > 0 && diagnostics.Err() == nil {
		_, broken := engine.Load("policy.yaml", fixed)
		if _, before := engine.Load("policy.yaml", file); before.Err() == nil {
			require.NoError(t, broken.Err(), "%s\nwas fixed to\n%s", file, fixed)
		}
	}
	return compiled
}

// graftedPolicies returns the file as it is, or its documents with some changes.
func graftedPolicies(dice *rand.Rand, file []byte, donors []sample) []byte {
	docs, _ := engine.ParseFile("policy.yaml", file)
	if len(docs) == 0 || dice.IntN(4) == 0 {
		return file
	}
	texts := make([][]byte, len(docs))
	for i, doc := range docs {
		texts[i] = grafted(dice, doc.JSON(), 3, func() []byte { return oneOf(dice, oneOf(dice, donors...).policies...) })
	}
	return bytes.Join(texts, []byte("\n---\n"))
}

func TestGraftedPoliciesCompileOrSayWhere(t *testing.T) {
	dice, all, compiled := rand.New(rand.NewPCG(11, 12)), samples(t), 0
	for range 400 {
		compiled += checkCompiles(t, graftedPolicies(dice, oneOf(dice, all...).file, all))
	}
	require.Greater(t, compiled, 150, "too few policies compile")
}

func FuzzCompile(f *testing.F) {
	dice, all := rand.New(rand.NewPCG(11, 12)), samples(f)
	for _, one := range all {
		f.Add(one.file, someBytes(dice, 40))
	}
	f.Fuzz(func(t *testing.T, file, choices []byte) {
		checkCompiles(t, graftedPolicies(diceFrom(choices), file, all))
	})
}
