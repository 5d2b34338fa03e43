package inflight

import (
	"context"
	"fmt"
	"slices"
	"sync"
)

// Lane lets a few long evaluations run at a time. If hundreds shared the
// processors, all would miss their deadlines, and a short one would wait behind them.
//
// The newest goes next: under overload, the oldest has no time left to finish.
type Lane struct {
	mu      sync.Mutex
	free    int
	waiting []chan struct{}
}

// NewLane returns a lane for so many at a time.
func NewLane(width int) *Lane { return &Lane{free: width} }

// Enter waits for a place until ctx ends. Unless it fails, the caller must Leave.
func (l *Lane) Enter(ctx context.Context) error {
	l.mu.Lock()
	if l.free > 0 {
		l.free--
		l.mu.Unlock()
		return nil
	}
	turn := make(chan struct{})
	l.waiting = append(l.waiting, turn)
	l.mu.Unlock()

	select {
	case <-turn:
		return nil
	case <-ctx.Done():
		l.mu.Lock()
		defer l.mu.Unlock()
		place := slices.Index(l.waiting, turn)
		if place < 0 {
			return nil // Its turn came at the same moment.
		}
		l.waiting = slices.Delete(l.waiting, place, place+1)
		return fmt.Errorf("%w behind other slow requests", ctx.Err())
	}
}

// Leave gives a place up.
func (l *Lane) Leave() {
	l.mu.Lock()
	defer l.mu.Unlock()
	last := len(l.waiting) - 1
	if last < 0 {
		l.free++
		return
	}
	close(l.waiting[last])
	l.waiting = slices.Delete(l.waiting, last, last+1)
}
