// Package writerate shares one rate among all background writes. Tenants take turns at it, write by write.
package writerate

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"github.com/stile-policy/stile/webhook/internal/base/fair"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
)

// mostAhead is how many other writes a report or an Event lets pass.
const mostAhead = 10

// Limiter is a token bucket that holds one second's writes. It is safe for concurrent use.
// A write is for the tenant of its context: see [fair.WithTenant].
type Limiter struct {
	bucket *rate.Limiter
	// Each queue lets one caller at a time wait at the bucket.
	turns, spareTurns *fair.Queue
}

// New returns a limiter whose bucket is full.
func New(writesPerSecond int) *Limiter {
	return &Limiter{rate.NewLimiter(rate.Limit(writesPerSecond), max(writesPerSecond, 2)), fair.NewQueue(1), fair.NewQueue(1)}
}

// Wait waits until a write that a policy asks for may be made.
func (l *Limiter) Wait(ctx context.Context) error {
	if err := l.turns.Enter(ctx, fair.TenantOf(ctx)); err != nil {
		return err
	}
	defer l.turns.Leave()
	return l.bucket.Wait(ctx)
}

// WaitSpare is Wait for a report or an Event. Those draw on the upper half of the bucket, so they get what the
// other writes leave. If those leave nothing, it takes a turn now and then, or one tenant could stop all reports.
func (l *Limiter) WaitSpare(ctx context.Context) error {
	if err := l.spareTurns.Enter(ctx, fair.TenantOf(ctx)); err != nil {
		return err
	}
	defer l.spareTurns.Leave()
	overdue := time.Now().Add(l.timeFor(mostAhead))
	for time.Now().Before(overdue) {
		shortfall := float64(l.bucket.Burst()/2) + 1 - l.bucket.Tokens()
		if shortfall <= 0 && l.bucket.Allow() {
			return nil
		}
		if !loop.Sleep(ctx, max(time.Millisecond, min(l.timeFor(shortfall), time.Until(overdue)))) {
			return ctx.Err()
		}
	}
	return l.Wait(ctx)
}

func (l *Limiter) timeFor(writes float64) time.Duration {
	return time.Duration(writes / float64(l.bucket.Limit()) * float64(time.Second))
}
