// Package inflight bounds the memory and the processors that requests hold at one time.
package inflight

import (
	"context"
	"slices"
	"sync"
)

// smallClaim is several times what the review of an ordinary Pod needs.
const smallClaim = 256 << 10

// Gate shares a number of bytes among requests, and queues those that do not fit.
//
// A request is charged as it grows, so one that announces much and sends little
// holds little. Half-grown requests could then wait on each other for ever, so
// one at a time, the longest waiting, may overdraw and finish.
//
// A quarter of the bytes are for small requests alone, so that large ones delay only each other.
type Gate struct {
	size int64

	mu           sync.Mutex
	small, large int64 // the bytes that each sort holds
	overdrawn    bool
	queue        []*waiter
}

// NewGate returns a gate that admits size bytes, and one request beyond them.
// The requests that wait may hold half as much again.
func NewGate(size int64) *Gate { return &Gate{size: size} }

// Claim is what one request holds of a [Gate]. The zero Claim holds nothing.
type Claim struct {
	bytes     int64
	isLarge   bool
	overdraft bool
}

// IsLarge reports whether the claim is beyond what ordinary requests need.
func (c *Claim) IsLarge() bool { return c.isLarge }

type waiter struct {
	claim   *Claim
	bytes   int64
	granted chan struct{}
}

// Grow adds bytes to a claim, and may wait for them until ctx ends. Its error is [ErrBusy].
func (g *Gate) Grow(ctx context.Context, claim *Claim, bytes int64) error {
	g.mu.Lock()
	switch {
	case g.tryGrow(claim, bytes):
		g.mu.Unlock()
		return nil
	case claim.isLarge && g.isOverfull():
		g.mu.Unlock()
		return ErrBusy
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

// TryGrow is Grow if that need not wait.
func (g *Gate) TryGrow(claim *Claim, bytes int64) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.tryGrow(claim, bytes)
}

func (g *Gate) tryGrow(claim *Claim, bytes int64) bool {
	if claim.bytes+bytes > smallClaim {
		g.countAsLarge(claim)
	}
	return g.grant(claim, bytes)
}

// Demote counts a claim as large whatever its size, for a request that will hold
// it for long. It fails with [ErrBusy] if too many are held already.
func (g *Gate) Demote(claim *Claim) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.countAsLarge(claim); g.isOverfull() {
		return ErrBusy
	}
	return nil
}

func (g *Gate) countAsLarge(claim *Claim) {
	if !claim.isLarge {
		claim.isLarge, g.small, g.large = true, g.small-claim.bytes, g.large+claim.bytes
		g.admitWaiting()
	}
}

func (g *Gate) isOverfull() bool { return g.large-g.size/2 > g.largeShare() }

func (g *Gate) largeShare() int64 { return g.size - g.size/4 }

func (g *Gate) grant(claim *Claim, bytes int64) bool {
	switch {
	case claim.overdraft:
	case claim.isLarge && g.large+bytes <= min(g.largeShare(), g.size-g.small):
		g.large, claim.bytes = g.large+bytes, claim.bytes+bytes
	case !claim.isLarge && g.small+bytes <= g.size-min(g.large, g.largeShare()):
		g.small, claim.bytes = g.small+bytes, claim.bytes+bytes
	case !g.overdrawn:
		g.overdrawn, claim.overdraft = true, true
	default:
		return false
	}
	return true
}

// Release gives a claim back, and lets in the requests that now fit. It reports
// whether the other requests hold no more than one small one may.
func (g *Gate) Release(claim *Claim) (isQuiet bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if claim.isLarge {
		g.large -= claim.bytes
	} else {
		g.small -= claim.bytes
	}
	if claim.overdraft {
		g.overdrawn = false
	}
	*claim = Claim{}
	g.admitWaiting()
	return !g.overdrawn && g.small+g.large <= smallClaim
}

func (g *Gate) admitWaiting() {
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
