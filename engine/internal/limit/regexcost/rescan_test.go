package regexcost

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/limit/budget"
)

func TestTheCountIsCloseToRegexps(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	join := func(count int, parts ...string) (text string) {
		for range count {
			text += parts[dice.IntN(len(parts))]
		}
		return text
	}
	for range 500 {
		pattern := join(1+dice.IntN(4), "a", "é", "a*", "b+?", ".", "|", "^", "$", `\b`, `\B`, "(?m)", "(?i)A", `\Qa`)
		text := join(short+10, "a", "a", "b", "é", " ", "\n", "\xff")
		want, got := len(regexp.MustCompile(pattern).FindAllString(text, -1)), New(pattern, 1).AtMost(new(budget.Meter), text)
		require.GreaterOrEqual(t, got, want, "%q on %q", pattern, text)
		require.LessOrEqual(t, got, 2*want+1, "%q on %q", pattern, text)
	}
}

func TestOnlyQuadraticSearchesAreStopped(t *testing.T) {
	text := strings.Repeat("a", 20_000)
	for pattern, isQuadratic := range map[string]bool{`a*b|a`: true, `\Ba*b|a`: true, `^a*b|a`: false, `a`: false, `a*`: false, `(`: false} {
		var meter budget.Meter
		New(pattern, 100).AtMost(&meter, text)
		assert.Equal(t, isQuadratic, meter.Err() != nil, pattern)
	}
}

func TestAPatternThatCannotBeTriedPaysForTheWorst(t *testing.T) {
	var meter budget.Meter
	New("a*b|a|"+strings.Repeat("(", 998)+"c"+strings.Repeat(")", 998), 1).AtMost(&meter, strings.Repeat("a", 20_000))
	assert.ErrorIs(t, meter.Err(), budget.ErrExceeded)
}

func TestOnePassIsNotChargedAgain(t *testing.T) {
	var meter budget.Meter
	assert.Equal(t, 1, New(`key=\S+`, 100).AtMost(&meter, strings.Repeat("a", 900_000)+" key=a"))
	assert.NoError(t, meter.Err())
}
