package fair

import (
	"context"
	"fmt"
)

// Limiter bounds the calls under way: in all, and for each destination, so that
// one that hangs cannot hold up the others. Tenants take turns at both.
type Limiter struct {
	all          *Queue
	inAll        int
	destinations *Lanes
}

// NewLimiter returns a limiter with no call under way.
func NewLimiter(inAll, perDestination int) *Limiter {
	return &Limiter{all: NewQueue(inAll), inAll: inAll, destinations: NewLanes(perDestination)}
}

// Run makes a call as soon as both limits allow it.
func (l *Limiter) Run(ctx context.Context, destination string, call func() error) error {
	return l.destinations.Run(ctx, destination, func() error { return runIn(ctx, l.all, l.inAll, call) })
}

func runIn(ctx context.Context, queue *Queue, slots int, call func() error) error {
	if err := queue.Enter(ctx, TenantOf(ctx)); err != nil {
		return fmt.Errorf("%d other calls are under way: %w", slots, err)
	}
	defer queue.Leave()
	return call()
}
