package tally

import (
	"math/rand/v2"
	"sync/atomic"
	"time"
)

// sampler chooses the evaluations to time: all while there are few, and one in mostWeight at the least.
type sampler struct {
	// recent counts evaluations, and halves each minute.
	recent int
	halved time.Time
	weight atomic.Int64
}

const (
	recentPerWeight = 128
	mostWeight      = 128
)

// note counts an evaluation. The caller holds the lock.
func (s *sampler) note(now time.Time) {
	if idle := now.Sub(s.halved); idle >= time.Minute {
		s.recent >>= idle / time.Minute
		s.halved = now
	}
	s.recent++
	if weight := int64(min(s.recent/recentPerWeight, mostWeight)); weight != s.weight.Load() {
		s.weight.Store(weight)
	}
}

// draw gives 0, or how many evaluations the next stands for. A stride would keep missing one of two kinds of request that take turns.
func (s *sampler) draw() int {
	weight := max(int(s.weight.Load()), 1)
	if rand.IntN(weight) != 0 {
		return 0
	}
	return weight
}
