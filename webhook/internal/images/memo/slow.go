package memo

import (
	"context"
	"time"
)

const failureLife = 10 * time.Second

// SlowCache is a Cache for calls into an SDK, which may retry at length or ignore its context.
// A call gets a time limit, and its error is kept briefly, so that calls which hang do not pile up.
type SlowCache[K comparable, V any] struct {
	results Cache[K, result[V]]
}

type result[V any] struct {
	value V
	err   error
}

// Get is like [Cache.Get]. A load that takes longer than limit gives context.DeadlineExceeded.
func (c *SlowCache[K, V]) Get(ctx context.Context, key K, limit, life time.Duration, load func(context.Context) (V, error)) (V, error) {
	got, err := c.results.Get(ctx, key, func(ctx context.Context) (result[V], time.Duration, error) {
		// It goes on when nobody waits, so that the next to ask finds its result.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
		defer cancel()
		value, err := new(Cache[K, V]).Get(ctx, key, func(ctx context.Context) (V, time.Duration, error) {
			value, err := load(ctx)
			return value, 0, err
		})
		if err != nil {
			return result[V]{err: err}, failureLife, nil
		}
		return result[V]{value: value}, life, nil
	})
	if err != nil {
		return got.value, err
	}
	return got.value, got.err
}
