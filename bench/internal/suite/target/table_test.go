package target

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/bench/internal/input/workload"
)

func TestPrintMarksMisses(t *testing.T) {
	var out strings.Builder
	Table{Rows: []Row{
		{Name: "at", Value: 2, Limit: new(2.0)},
		{Name: "over", Value: 2.01, Limit: new(2.0)},
		{Name: "over-zero", Value: 1, Limit: new(0.0)},
		{Name: "unmeasured", Value: math.NaN(), Limit: new(2.0)},
		{Name: "shown", Value: 99},
	}}.print(&out, "")
	assert.Equal(t, 3, strings.Count(out.String(), "MISSED"))
	assert.Regexp(t, `at +2.00 +target <= 2 +ok`, out.String())
	assert.Regexp(t, `over +2.01 +target <= 2 +MISSED`, out.String())
	assert.Regexp(t, `shown +99.00 +no target *\n`, out.String())
}

func TestConfirmGivesTheMedianAndTheGateAnyPass(t *testing.T) {
	for _, c := range []struct {
		effort   string
		attempts []float64
		want     float64
	}{
		{"full", []float64{1}, 1},
		{"full", []float64{3, 1, 1.5}, 1.5},
		{"full", []float64{3, 4, 1}, 3},
		{"full", []float64{3, 1, 5}, 3},
		{"gate", []float64{1}, 1},
		{"gate", []float64{3, 1}, 1},
		{"gate", []float64{3, 3, 1}, 1},
		{"gate", []float64{3, 3, 3}, 3},
	} {
		calls := 0
		row, err := (&Suite{Effort: Efforts[c.effort]}).confirm(func() (Row, error) {
			calls++
			return Row{Value: c.attempts[calls-1], Limit: new(2.0)}, nil
		})
		require.NoError(t, err)
		assert.Len(t, c.attempts, calls)
		assert.Equal(t, c.want, row.Value, c)
		assert.Equal(t, calls > 1, strings.Contains(row.Detail, "attempts"))
	}
}

func TestTheGateComparesStileWithNoOtherProgram(t *testing.T) {
	sources, err := workload.Open()
	require.NoError(t, err)
	table, err := (&Suite{Effort: Efforts["gate"], Sources: sources.WithoutCorpus()}).Decision(t.Context())
	require.NoError(t, err)
	var names []string
	for _, row := range table.Rows {
		names = append(names, row.Name)
	}
	assert.Equal(t, []string{"allowed: allocations", "denied: allocations", "mutated: allocations"}, names)
	assert.Len(t, (&Suite{Effort: Efforts["full"]}).againstOther("json.Valid", nil, nil, 1), 1)
}
