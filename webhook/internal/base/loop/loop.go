// Package loop has the ways in which a loop waits: for a time, for longer after each failure, or for a signal.
package loop

import (
	"context"
	"math/rand/v2"
	"time"
)

// Sleep waits, and reports whether ctx lasted.
func Sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}

// Backoff spaces out retries. The zero Backoff starts short.
type Backoff struct {
	delay time.Duration
}

// Wait sleeps longer each time, with jitter, and reports whether ctx lasted.
func (b *Backoff) Wait(ctx context.Context) bool {
	// The cap is low because policies go stale for as long as a watch is down.
	const shortest, longest = 100 * time.Millisecond, 4 * time.Second
	b.delay = min(max(2*b.delay, shortest), longest)
	return Sleep(ctx, b.delay/2+rand.N(b.delay/2))
}

// Reset starts short again.
func (b *Backoff) Reset() { b.delay = 0 }

// Signal wakes one waiter. Signals that come before it wakes count as one.
type Signal chan struct{}

// NewSignal returns a signal that is not raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise never blocks.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Wait reports whether the signal was raised before ctx ended.
func (s Signal) Wait(ctx context.Context) bool {
	select {
	case <-s:
		return true
	case <-ctx.Done():
		return false
	}
}
