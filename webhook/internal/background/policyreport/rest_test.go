package policyreport

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnlyAnObjectWithManyResultsIsFollowedByARest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for results, want := range map[int]time.Duration{200: 0, 1000: 300 * time.Millisecond, 70_000: 400 * time.Millisecond} {
			start := time.Now()
			restAfter(t.Context(), results)
			assert.Equal(t, want, time.Since(start))
		}
	})
}
