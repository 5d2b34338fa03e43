// Package writerate shares one rate among all background writes.
package writerate

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"github.com/stile-policy/stile/webhook/internal/base/loop"
)

// Limiter is a bucket that holds one second's writes. It is safe for concurrent use.
type Limiter struct {
	limiter *rate.Limiter
	// spare admits one caller at a time, so that they are served in order.
	spare chan struct{}
}

// New returns a full budget.
func New(writesPerSecond int) *Limiter {
	return &Limiter{rate.NewLimiter(rate.Limit(writesPerSecond), max(writesPerSecond, 2)), make(chan struct{}, 1)}
}

// Wait takes a turn for a write that a policy asks for.
func (l *Limiter) Wait(ctx context.Context) error { return l.limiter.Wait(ctx) }

// WaitSpare takes a turn for a report or an Event. Those draw only on the upper
// half of the bucket, so they get what the other writes leave, and never delay one.
func (l *Limiter) WaitSpare(ctx context.Context) error {
	select {
	case l.spare <- struct{}{}:
		defer func() { <-l.spare }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for {
		lacking := float64(l.limiter.Burst()/2) + 1 - l.limiter.Tokens()
		if lacking <= 0 && l.limiter.Allow() {
			return nil
		}
		if !loop.Sleep(ctx, max(time.Millisecond, time.Duration(lacking/float64(l.limiter.Limit())*float64(time.Second)))) {
			return ctx.Err()
		}
	}
}
