// Package flight shares a call among those that want the same at the same time.
package flight

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// Timeout ends every call. It is a webhook's longest timeout; a request waits only until its own deadline.
const Timeout = 30 * time.Second

// Group has the calls that are under way. The zero Group is ready for use.
type Group[K comparable, V any] struct {
	// Finishes keeps a call going, and open to newcomers, when its waiters have left. Otherwise
	// it outlives its first waiter but not its last: one that hangs must not hold up those that come after.
	Finishes bool

	mu       sync.Mutex
	joinable map[K]*flight[V]
}

type flight[V any] struct {
	waiters int
	cancel  context.CancelFunc

	done  chan struct{}
	value V
	err   error
}

// Share waits for a call until ctx ends.
func (g *Group[K, V]) Share(ctx context.Context, key K, call func(context.Context) (V, error)) (V, error) {
	joined := g.join(key, call)
	if !g.Finishes {
		defer g.leave(key, joined)
	}
	select {
	case <-joined.done:
		return joined.value, joined.err
	case <-ctx.Done():
		var none V
		return none, fmt.Errorf("no answer came in time: %w", ctx.Err())
	}
}

func (g *Group[K, V]) join(key K, call func(context.Context) (V, error)) *flight[V] {
	g.mu.Lock()
	defer g.mu.Unlock()
	joined := g.joinable[key]
	if joined == nil {
		ctx, cancel := context.WithTimeout(context.Background(), Timeout)
		joined = &flight[V]{cancel: cancel, done: make(chan struct{})}
		if g.joinable == nil {
			g.joinable = map[K]*flight[V]{}
		}
		g.joinable[key] = joined
		go func() {
			defer close(joined.done)
			defer cancel()
			joined.value, joined.err = call(ctx)
			g.mu.Lock()
			defer g.mu.Unlock()
			g.closeToNewcomers(key, joined)
		}()
	}
	joined.waiters++
	return joined
}

// leave closes the flight to newcomers: it has either ended, or been too slow for someone.
func (g *Group[K, V]) leave(key K, left *flight[V]) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closeToNewcomers(key, left)
	left.waiters--
	if left.waiters == 0 {
		left.cancel()
	}
}

func (g *Group[K, V]) closeToNewcomers(key K, closed *flight[V]) {
	if g.joinable[key] == closed {
		delete(g.joinable, key)
	}
}
