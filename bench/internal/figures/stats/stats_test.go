package stats

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestMedian(t *testing.T) {
	assert.Equal(t, 2.0, Median([]float64{100, 1, 2}))
	assert.Equal(t, 2.5, Median([]float64{4, 1, 3, 2}))
	assert.Equal(t, 2.0, MedianRatio([]float64{2, 20, 9}, []float64{1, 10, 1}))
}

func TestQuantileIsNearestRankOrNothing(t *testing.T) {
	for _, c := range []struct {
		samples int
		q       Quantile
		want    time.Duration
	}{
		{0, P50, 0}, {3, P50, 2}, {100, P50, 50}, {99, P99, 0}, {100, P99, 99}, {101, P99, 100}, {999, P999, 0}, {1000, P999, 999},
	} {
		samples := make([]time.Duration, c.samples)
		for i := range samples {
			samples[i] = time.Duration(c.samples - i)
		}
		durations := NewDurations(samples)
		got, ok := durations.At(c.q)
		assert.Equal(t, c.want, got, "%+v", c)
		assert.Equal(t, c.want != 0, ok, "%+v", c)
		assert.Equal(t, time.Duration(c.samples), durations.Max())
	}
}
