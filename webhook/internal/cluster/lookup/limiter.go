package lookup

import (
	"context"
	"fmt"
	"sync"

	"github.com/stile-policy/stile/webhook/internal/base/fair"
)

// limiter bounds the calls under way: in all, and for each destination, so that
// one that hangs cannot hold up the others. Tenants take turns at both.
type limiter struct {
	all                   *fair.Queue
	inAll, perDestination int

	mu           sync.Mutex
	destinations map[string]*destination // only those in use
}

type destination struct {
	calls *fair.Queue
	users int
}

func newLimiter(inAll, perDestination int) *limiter {
	return &limiter{all: fair.NewQueue(inAll), inAll: inAll, perDestination: perDestination, destinations: map[string]*destination{}}
}

// run makes a call as soon as both limits allow it.
func (l *limiter) run(ctx context.Context, name string, call func() error) error {
	own, tenant := l.enter(name), fair.TenantOf(ctx)
	defer l.leave(name)
	if err := own.Enter(ctx, tenant); err != nil {
		return fmt.Errorf("%d other calls are under way: %w", l.perDestination, err)
	}
	defer own.Leave()
	if err := l.all.Enter(ctx, tenant); err != nil {
		return fmt.Errorf("%d other calls are under way: %w", l.inAll, err)
	}
	defer l.all.Leave()
	return call()
}

func (l *limiter) enter(name string) *fair.Queue {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.destinations[name] == nil {
		l.destinations[name] = &destination{calls: fair.NewQueue(l.perDestination)}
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
