package lookup

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/semaphore"
)

// limiter bounds the calls under way: in all, and for each destination, so that
// one that hangs cannot hold up the others.
type limiter struct {
	all                   *semaphore.Weighted
	inAll, perDestination int64

	mu           sync.Mutex
	destinations map[string]*destination // only those in use
}

type destination struct {
	calls *semaphore.Weighted
	users int
}

func newLimiter(inAll, perDestination int64) *limiter {
	return &limiter{all: semaphore.NewWeighted(inAll), inAll: inAll, perDestination: perDestination, destinations: map[string]*destination{}}
}

// run makes a call as soon as both limits allow it.
func (l *limiter) run(ctx context.Context, name string, call func() error) error {
	own := l.enter(name)
	defer l.leave(name)
	if err := own.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("%d other calls are under way: %w", l.perDestination, err)
	}
	defer own.Release(1)
	if err := l.all.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("%d other calls are under way: %w", l.inAll, err)
	}
	defer l.all.Release(1)
	return call()
}

func (l *limiter) enter(name string) *semaphore.Weighted {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.destinations[name] == nil {
		l.destinations[name] = &destination{calls: semaphore.NewWeighted(l.perDestination)}
	}
	l.destinations[name].users++
	return l.destinations[name].calls
}

func (l *limiter) leave(name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.destinations[name].users--
	if l.destinations[name].users == 0 {
		delete(l.destinations, name)
	}
}
