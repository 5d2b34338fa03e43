package policycheck

import (
	"context"
	"hash/crc32"
	"sync"
)

// turns bounds the memory of checking namespaced policies, by checking two at a time. A namespace
// waits in a lane first, so that one tenant's slow policies hold only one of the two places.
type turns struct {
	once   sync.Once
	lanes  [64]chan struct{}
	places chan struct{}
}

// do runs work, unless ctx ends first. A cluster policy never waits.
func (t *turns) do(ctx context.Context, namespace string, work func()) error {
	t.once.Do(func() {
		t.places = make(chan struct{}, 2)
		for i := range t.lanes {
			t.lanes[i] = make(chan struct{}, 1)
		}
	})
	if namespace == "" {
		work()
		return nil
	}
	lane := t.lanes[crc32.ChecksumIEEE([]byte(namespace))%uint32(len(t.lanes))]
	return holding(ctx, lane, func() error {
		return holding(ctx, t.places, func() error {
			work()
			return nil
		})
	})
}

func holding(ctx context.Context, places chan struct{}, work func() error) error {
	select {
	case places <- struct{}{}:
		defer func() { <-places }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}
