// Package writerate shares one rate among all background writes.
package writerate

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"github.com/stile-policy/stile/webhook/internal/base/loop"
)

// Limiter is a token bucket that holds one second's writes. It is safe for concurrent use.
type Limiter struct {
	bucket *rate.Limiter
	// spare admits one caller at a time, so that they are served in order.
	spare chan struct{}
}

// New returns a limiter whose bucket is full.
func New(writesPerSecond int) *Limiter {
	return &Limiter{rate.NewLimiter(rate.Limit(writesPerSecond), max(writesPerSecond, 2)), make(chan struct{}, 1)}
}

// Wait waits until a write that a policy asks for may be made.
func (l *Limiter) Wait(ctx context.Context) error { return l.bucket.Wait(ctx) }

// WaitSpare is Wait for a report or an Event. Those draw only on the upper
// half of the bucket, so they get what the other writes leave, and never delay one.
func (l *Limiter) WaitSpare(ctx context.Context) error {
	select {
	case l.spare <- struct{}{}:
		defer func() { <-l.spare }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for {
		shortfall := float64(l.bucket.Burst()/2) + 1 - l.bucket.Tokens()
		if shortfall <= 0 && l.bucket.Allow() {
			return nil
		}
		refill := time.Duration(shortfall / float64(l.bucket.Limit()) * float64(time.Second))
		if !loop.Sleep(ctx, max(time.Millisecond, refill)) {
			return ctx.Err()
		}
	}
}
