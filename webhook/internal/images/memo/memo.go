// Package memo shares a slow call among those who want its result at once, and keeps the result for a while.
package memo

import (
	"context"
	"errors"
	"sync"
	"time"
)

// MaxEntries bounds the results that a Cache keeps.
const MaxEntries = 1024

// ErrPanic is the result of a call that panicked. It leaves out the panic's value, which may be what a server sent.
var ErrPanic = errors.New("a library could not process what it was given")

// Cache is ready for use when zero. It keeps no errors.
type Cache[K comparable, V any] struct {
	mu    sync.Mutex
	calls map[K]*call[V]
	kept  map[K]entry[V]
}

type entry[V any] struct {
	value  V
	expiry time.Time
}

type call[V any] struct {
	done    chan struct{}
	cancel  context.CancelFunc
	waiters int
	value   V
	err     error
}

// Load gets a value, and says how long to keep it. Its context ends when nobody waits for it any more.
type Load[V any] func(context.Context) (V, time.Duration, error)

// Get returns the value kept for key, or else that of the call under way, or else that of load.
// It returns when ctx ends, whether or not load does.
func (c *Cache[K, V]) Get(ctx context.Context, key K, load Load[V]) (none V, _ error) {
	if ctx.Err() != nil {
		return none, ctx.Err()
	}
	c.mu.Lock()
	if kept := c.kept[key]; time.Now().Before(kept.expiry) {
		c.mu.Unlock()
		return kept.value, nil
	}
	shared := c.calls[key]
	if shared == nil {
		shared = c.start(ctx, key, load)
	}
	shared.waiters++
	c.mu.Unlock()

	defer c.leave(key, shared)
	select {
	case <-shared.done:
		return shared.value, shared.err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// Forget drops the value kept for key.
func (c *Cache[K, V]) Forget(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.kept, key)
}

func (c *Cache[K, V]) start(ctx context.Context, key K, load Load[V]) *call[V] {
	if c.calls == nil {
		c.calls, c.kept = map[K]*call[V]{}, map[K]entry[V]{}
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	shared := &call[V]{done: make(chan struct{}), cancel: cancel}
	c.calls[key] = shared
	go func() {
		var life time.Duration
		defer func() {
			if recover() != nil {
				shared.err = ErrPanic
			}
			c.finish(key, shared, life)
		}()
		shared.value, life, shared.err = load(ctx)
	}()
	return shared
}

func (c *Cache[K, V]) finish(key K, shared *call[V], life time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer close(shared.done)
	if c.calls[key] == shared {
		delete(c.calls, key)
	}
	if shared.err != nil || life <= 0 {
		return
	}
	for other := range c.kept { // A map's order is random enough.
		if len(c.kept) < MaxEntries {
			break
		}
		delete(c.kept, other)
	}
	c.kept[key] = entry[V]{shared.value, time.Now().Add(life)}
}

func (c *Cache[K, V]) leave(key K, shared *call[V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	shared.waiters--
	if shared.waiters > 0 {
		return
	}
	shared.cancel()
	if c.calls[key] == shared {
		delete(c.calls, key)
	}
}
