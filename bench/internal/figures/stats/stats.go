// Package stats summarises samples.
package stats

import (
	"slices"
	"time"
)

// Each reads one figure from each sample.
func Each[S, T any](samples []S, read func(S) T) []T {
	values := make([]T, len(samples))
	for i, sample := range samples {
		values[i] = read(sample)
	}
	return values
}

// Median returns the median of samples, of which there must be at least one.
func Median(samples []float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// MedianRatio returns the median of a[i]/b[i]. The two samples of a pair were
// taken side by side, so a slow spell of the machine cancels out.
func MedianRatio(a, b []float64) float64 {
	ratios := make([]float64, len(a))
	for i := range a {
		ratios[i] = a[i] / b[i]
	}
	return Median(ratios)
}

// Quantile is a share of the samples, in thousandths.
type Quantile int

// The quantiles that reports show.
const (
	P50  Quantile = 500
	P99  Quantile = 990
	P999 Quantile = 999
)

// Durations holds every sample, so its quantiles are exact.
type Durations struct {
	sorted []time.Duration
}

// NewDurations sorts samples in place, and keeps them.
func NewDurations(samples []time.Duration) Durations {
	slices.Sort(samples)
	return Durations{samples}
}

// Pool returns the samples of several runs as one.
func Pool(runs []Durations) Durations {
	var all []time.Duration
	for _, run := range runs {
		all = append(all, run.sorted...)
	}
	return NewDurations(all)
}

// At returns a quantile by nearest rank. ok is false if there are so few
// samples that it would only be the maximum under another name.
func (d Durations) At(q Quantile) (_ time.Duration, ok bool) {
	rank := (len(d.sorted)*int(q) + 999) / 1000
	if rank == len(d.sorted) {
		return 0, false
	}
	return d.sorted[rank-1], true
}

// Max returns the longest sample, or 0 if there is none.
func (d Durations) Max() time.Duration {
	if len(d.sorted) == 0 {
		return 0
	}
	return d.sorted[len(d.sorted)-1]
}
