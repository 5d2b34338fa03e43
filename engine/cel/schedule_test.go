package cel_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

func TestDeletingPolicyTakesAnExtendedSchedule(t *testing.T) {
	thursday := time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	for schedule, day := range map[string]int{"0 0 * * 7": 4, "0 0 L * *": 31, "0 0 * * 5#2": 9, "0 0 2 * * 2026": 2, "0 0 0 3 * * *": 3} {
		policies, diagnostics := engine.Load("policy.yaml", []byte(policy("DeletingPolicy", onPods+`schedule: "`+schedule+`"`)))
		require.NoError(t, diagnostics.Err(), schedule)
		assert.Equal(t, thursday.AddDate(0, 0, day-1), policies[0].Background().Jobs[0].NextRun(thursday), schedule)
	}
}
