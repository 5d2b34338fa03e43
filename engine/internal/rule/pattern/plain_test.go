package pattern

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/expr/template"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/limit/budget"
)

// randomJSON has the given keys and leaves.
func randomJSON(r *rand.Rand, depth int, keys, leaves []string) string {
	shape := r.IntN(6)
	if depth == 0 || shape == 0 {
		return leaves[r.IntN(len(leaves))]
	}
	parts := make([]string, r.IntN(3))
	for i := range parts {
		parts[i] = randomJSON(r, depth-1, keys, leaves)
		if shape > 1 {
			parts[i] = `"` + keys[r.IntN(len(keys))] + `":` + parts[i]
		}
	}
	if shape > 1 {
		return "{" + strings.Join(parts, ",") + "}"
	}
	return "[" + strings.Join(parts, ",") + "]"
}

func TestAPlainPatternPassesJustWhenItsCheckDoes(t *testing.T) {
	r, outcomes := rand.New(rand.NewPCG(1, 1)), map[bool]int{}
	for range 20_000 {
		written := randomJSON(r, 2, []string{"a", "=(a)", "X(a)", "b", "=(b)", "(b)", "=(a*)", "X(*)", "a*"}, []string{`"*"`, `"x"`, `"<1"`, `null`, `false`})
		object := randomJSON(r, 2, []string{"a", "b", "ab"}, []string{`"x"`, `0`, `null`, `false`})
		if r.IntN(2) == 0 { // Only there may a key be a wildcard.
			written, object = `{"metadata":{"labels":`+written+`}}`, `{"metadata":{"labels":`+object+`}}`
		}
		p := Compiler{Holes: new(template.Holes)}.Compile(cursor.Detached(value.MustParse(written), new(cursor.Report)))
		if !p.isPlain {
			continue
		}
		c := &Checker{Arena: new(value.Arena), Meter: new(budget.Meter)}
		passes := c.Passes(p, value.MustParse(object))
		require.Equal(t, c.check(p, value.MustParse(object)) == Pass, passes, "%s on %s", written, object)
		outcomes[passes]++
	}
	assert.Greater(t, min(outcomes[true], outcomes[false]), 2000, outcomes)
}
