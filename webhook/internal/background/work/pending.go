package work

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/stile-policy/stile/webhook/internal/base/loop"
)

// Pending is a set of things to look at again, for one goroutine that waits for them.
// Its keys name what the cluster holds, so it never outgrows that.
type Pending[K comparable] struct {
	wake loop.Signal
	mu   sync.Mutex
	keys map[K]bool
}

// NewPending returns an empty set.
func NewPending[K comparable]() *Pending[K] {
	return &Pending[K]{wake: loop.NewSignal(), keys: map[K]bool{}}
}

// Add never blocks. Without keys, it only wakes the waiter.
func (p *Pending[K]) Add(keys ...K) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, key := range keys {
		p.keys[key] = true
	}
	p.wake.Raise()
}

// Wait reports whether Add was called before ctx ended.
func (p *Pending[K]) Wait(ctx context.Context) bool { return p.wake.Wait(ctx) }

// Take empties the set.
func (p *Pending[K]) Take() []K {
	p.mu.Lock()
	defer p.mu.Unlock()
	keys := slices.Collect(maps.Keys(p.keys))
	p.keys = map[K]bool{}
	return keys
}
