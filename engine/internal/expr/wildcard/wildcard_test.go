package wildcard_test

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/expr/wildcard"
)

var toRegexp = strings.NewReplacer(`\\`, `\\`, `\*`, `.*`, `\?`, `.`)

func agreeWithRegexp(t *testing.T, pattern, text string) bool {
	want := regexp.MustCompile(`(?s)^` + toRegexp.Replace(regexp.QuoteMeta(pattern)) + `$`).MatchString(text)
	require.Equal(t, want, wildcard.Match(pattern, text), "%q on %q", pattern, text)
	return want
}

func TestMatchAgreesWithRegexp(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	word := func(letters []rune) string {
		out := make([]rune, r.IntN(7))
		for i := range out {
			out[i] = letters[r.IntN(len(letters))]
		}
		return string(out)
	}
	matches := 0
	for range 20_000 {
		if agreeWithRegexp(t, word([]rune(`***??aaé😀\`)), word([]rune("aaaéè😀\\*\n"))) {
			matches++
		}
	}
	assert.Greater(t, matches, 1000, "too few cases match for the test to mean much")
}

func FuzzMatch(f *testing.F) {
	f.Add("*.io/*:v?", "registry.io/app:v1")
	f.Add("a*a", "a")
	f.Add("*?é*[", "èé[")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		if len(pattern) < 1000 && utf8.ValidString(pattern) && utf8.ValidString(text) {
			agreeWithRegexp(t, pattern, text)
		}
	})
}

func TestManyStarsDoNotBacktrack(t *testing.T) {
	assert.False(t, wildcard.Match(strings.Repeat("*a", 200)+"*b", strings.Repeat("a", 100_000)))
}

func TestCost(t *testing.T) {
	text := strings.Repeat("a", 100)
	assert.Equal(t, 110, wildcard.Cost("?aaaa*aa*?", text))
	assert.Equal(t, 1000, wildcard.Cost("*aaaa?aab*", text))
}

func TestHasAndMatchAny(t *testing.T) {
	assert.True(t, wildcard.Has("a*"))
	assert.True(t, wildcard.Has("?"))
	assert.False(t, wildcard.Has("[a]"))
	assert.True(t, wildcard.MatchAny([]string{"x", "a?"}, "ab"))
	assert.False(t, wildcard.MatchAny([]string{"x", "a?"}, "a"))
	assert.False(t, wildcard.MatchAny(nil, ""))
}
