// Package inflight bounds the memory that request bodies hold at one time.
package inflight

import (
	"context"
	"slices"
	"sync"
)

// Gate shares a number of bytes among requests, and queues those that do not fit.
//
// A request is charged as its bytes arrive, so one that announces much and sends
// little holds little. Half-read requests could then wait on each other for
// ever, so one at a time, the longest waiting, may overdraw and finish.
type Gate struct {
	mu        sync.Mutex
	free      int64
	overdrawn bool
	queue     []*waiter
}

// NewGate returns a gate that admits size bytes, and one request beyond them.
func NewGate(size int64) *Gate { return &Gate{free: size} }

// Claim is what one request holds of a [Gate]. The zero Claim holds nothing.
type Claim struct {
	bytes     int64
	overdraft bool
}

type waiter struct {
	claim   *Claim
	bytes   int64
	granted chan struct{}
}

// grow adds bytes to a claim, waiting for them until ctx ends.
func (g *Gate) grow(ctx context.Context, claim *Claim, bytes int64) error {
	g.mu.Lock()
	if g.grant(claim, bytes) {
		g.mu.Unlock()
		return nil
	}
	w := &waiter{claim, bytes, make(chan struct{})}
	g.queue = append(g.queue, w)
	g.mu.Unlock()

	select {
	case <-w.granted:
		return nil
	case <-ctx.Done():
		g.mu.Lock()
		defer g.mu.Unlock()
		g.queue = slices.DeleteFunc(g.queue, func(other *waiter) bool { return other == w })
		return ErrBusy
	}
}

func (g *Gate) grant(claim *Claim, bytes int64) bool {
	switch {
	case claim.overdraft:
	case bytes <= g.free:
		g.free -= bytes
		claim.bytes += bytes
	case !g.overdrawn:
		g.overdrawn, claim.overdraft = true, true
	default:
		return false
	}
	return true
}

// Release gives a claim back, and lets in the requests that now fit.
func (g *Gate) Release(claim *Claim) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.free += claim.bytes
	if claim.overdraft {
		g.overdrawn = false
	}
	*claim = Claim{}

	waiting := g.queue[:0]
	for _, w := range g.queue {
		if g.grant(w.claim, w.bytes) {
			close(w.granted)
		} else {
			waiting = append(waiting, w)
		}
	}
	clear(g.queue[len(waiting):])
	g.queue = waiting
}
