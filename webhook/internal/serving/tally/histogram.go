package tally

import "time"

// The upper bounds of buckets, in seconds. CoarseBounds are Kyverno's.
var (
	CoarseBounds = [...]float64{0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 15, 20, 25, 30}
	FineBounds   = [...]float64{1e-6, 4e-6, 16e-6, 64e-6, 256e-6, 1e-3, 4e-3, 16e-3, 64e-3, 0.256, 1, 4}
)

// Histogram counts times.
type Histogram struct {
	Count   uint64
	Seconds float64
	// Buckets are not cumulative.
	Buckets [len(CoarseBounds)]uint64
}

func (h *Histogram) add(bounds []float64, took time.Duration, weight int) {
	seconds := took.Seconds()
	h.Count += uint64(weight)
	h.Seconds += seconds * float64(weight)
	for i, bound := range bounds {
		if seconds <= bound {
			h.Buckets[i] += uint64(weight)
			return
		}
	}
}

// Merge adds the counts of another, which has the same bounds.
func (h *Histogram) Merge(other *Histogram) {
	h.Count += other.Count
	h.Seconds += other.Seconds
	for i, count := range other.Buckets {
		h.Buckets[i] += count
	}
}
