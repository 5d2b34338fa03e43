// Package memo shares a slow call among those who want its result at once, and keeps the result for a while.
package memo

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/stile-policy/stile/webhook/internal/base/flight"
)

// MaxEntries bounds the results that a Cache keeps.
const MaxEntries = 1024

// ErrPanic is the result of a call that panicked. It leaves out the panic's value, which may be what a server sent.
var ErrPanic = errors.New("a library could not process what it was given")

// Cache is ready for use when zero. It keeps no errors.
type Cache[K comparable, V any] struct {
	calls flight.Group[K, V]

	mu   sync.Mutex
	kept map[K]entry[V]
}

type entry[V any] struct {
	value  V
	expiry time.Time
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
	kept := c.kept[key]
	c.mu.Unlock()
	if time.Now().Before(kept.expiry) {
		return kept.value, nil
	}
	return c.calls.Share(ctx, key, func(ctx context.Context) (value V, err error) {
		defer func() {
			if recover() != nil {
				err = ErrPanic
			}
		}()
		value, life, err := load(ctx)
		if err == nil && life > 0 {
			c.keep(key, entry[V]{value, time.Now().Add(life)})
		}
		return value, err
	})
}

// Forget drops the value kept for key.
func (c *Cache[K, V]) Forget(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.kept, key)
}

func (c *Cache[K, V]) keep(key K, kept entry[V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.kept == nil {
		c.kept = map[K]entry[V]{}
	}
	for other := range c.kept { // A map's order is random enough.
		if len(c.kept) < MaxEntries {
			break
		}
		delete(c.kept, other)
	}
	c.kept[key] = kept
}
