// Package inflight bounds the memory that requests and their look-ups hold at one time.
package inflight

import (
	"context"
	"slices"
	"sync"
)

// smallReservation is several times what the review of an ordinary Pod needs.
const smallReservation = 256 << 10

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

// Reservation is what one request holds of a [Gate]. The zero Reservation holds nothing.
type Reservation struct {
	bytes     int64
	isLarge   bool
	overdraft bool
}

// IsLarge reports whether the reservation is beyond what ordinary requests need.
func (c *Reservation) IsLarge() bool { return c.isLarge }

// IsOverdrawn reports whether it is the one reservation beyond the gate's size, for which others may be waiting.
func (c *Reservation) IsOverdrawn() bool { return c.overdraft }

type waiter struct {
	reservation *Reservation
	bytes       int64
	granted     chan struct{}
}

// Grow adds bytes to a reservation, and may wait for them until ctx ends. Its error is [ErrBusy].
func (g *Gate) Grow(ctx context.Context, reservation *Reservation, bytes int64) error {
	g.mu.Lock()
	hasGrown := g.tryGrow(reservation, bytes)
	switch {
	case hasGrown:
		g.mu.Unlock()
		return nil
	case reservation.isLarge && g.isOverfull():
		g.mu.Unlock()
		return ErrBusy
	}
	w := &waiter{reservation, bytes, make(chan struct{})}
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
func (g *Gate) TryGrow(reservation *Reservation, bytes int64) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.tryGrow(reservation, bytes)
}

func (g *Gate) tryGrow(reservation *Reservation, bytes int64) bool {
	if reservation.bytes+bytes > smallReservation {
		g.countAsLarge(reservation)
	}
	return g.grant(reservation, bytes)
}

// Demote counts a reservation as large whatever its size, for a request that will hold
// it for long. It fails with [ErrBusy] if too many are held already.
func (g *Gate) Demote(reservation *Reservation) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.countAsLarge(reservation)
	if g.isOverfull() {
		return ErrBusy
	}
	return nil
}

func (g *Gate) countAsLarge(reservation *Reservation) {
	if !reservation.isLarge {
		reservation.isLarge = true
		g.small -= reservation.bytes
		g.large += reservation.bytes
		g.admitWaiting()
	}
}

func (g *Gate) isOverfull() bool { return g.large-g.size/2 > g.largeShare() }

func (g *Gate) largeShare() int64 { return g.size - g.size/4 }

func (g *Gate) grant(reservation *Reservation, bytes int64) bool {
	switch {
	case reservation.overdraft:
	case reservation.isLarge && g.large+bytes <= min(g.largeShare(), g.size-g.small):
		g.large += bytes
		reservation.bytes += bytes
	case !reservation.isLarge && g.small+bytes <= g.size-min(g.large, g.largeShare()):
		g.small += bytes
		reservation.bytes += bytes
	case !g.overdrawn:
		g.overdrawn, reservation.overdraft = true, true
	default:
		return false
	}
	return true
}

// Release gives a reservation back, and lets in the requests that now fit. It reports
// whether the other requests hold no more than one small one may.
func (g *Gate) Release(reservation *Reservation) (isQuiet bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if reservation.isLarge {
		g.large -= reservation.bytes
	} else {
		g.small -= reservation.bytes
	}
	if reservation.overdraft {
		g.overdrawn = false
	}
	*reservation = Reservation{}
	g.admitWaiting()
	return !g.overdrawn && g.small+g.large <= smallReservation
}

func (g *Gate) admitWaiting() {
	waiting := g.queue[:0]
	for _, w := range g.queue {
		if g.grant(w.reservation, w.bytes) {
			close(w.granted)
		} else {
			waiting = append(waiting, w)
		}
	}
	clear(g.queue[len(waiting):])
	g.queue = waiting
}
