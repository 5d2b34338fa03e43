package target

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/bench/internal/input/workload"
)

func TestPrintCountsMisses(t *testing.T) {
	var out strings.Builder
	missed := Table{Rows: []Row{
		{Name: "at", Value: 2, Limit: new(2.0)},
		{Name: "over", Value: 2.01, Limit: new(2.0)},
		{Name: "over-zero", Value: 1, Limit: new(0.0)},
		{Name: "unmeasured", Value: math.NaN(), Limit: new(2.0)},
		{Name: "shown", Value: 99},
	}}.Print(&out)
	assert.Equal(t, 3, missed)
	assert.Regexp(t, `at +2.00 +target <= 2 +ok`, out.String())
	assert.Regexp(t, `over +2.01 +target <= 2 +MISSED`, out.String())
	assert.Regexp(t, `shown +99.00 +no target *\n`, out.String())
}

func TestConfirmMeasuresAMissTwiceMore(t *testing.T) {
	for _, c := range []struct {
		values []float64
		missed bool
	}{{[]float64{1}, false}, {[]float64{3, 1}, false}, {[]float64{3, 3, 1}, false}, {[]float64{3, 3, 3}, true}} {
		calls := 0
		row, err := confirm(func() (Row, error) {
			calls++
			return Row{Value: c.values[calls-1], Limit: new(2.0)}, nil
		})
		require.NoError(t, err)
		assert.Len(t, c.values, calls)
		assert.Equal(t, c.missed, row.Missed())
		assert.Equal(t, calls > 1, strings.Contains(row.Detail, "attempt"))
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

func TestSelectKeepsTheOrderAndRefusesAnUnknownGroup(t *testing.T) {
	groups, err := Select("size, decision")
	require.NoError(t, err)
	require.Len(t, groups, 2)
	assert.Equal(t, []string{"decision", "size"}, []string{groups[0].Name, groups[1].Name})
	groups, err = Select("")
	require.NoError(t, err)
	assert.Len(t, groups, len(Groups))
	_, err = Select("size,speed")
	assert.ErrorContains(t, err, `no group "speed"`)
}
