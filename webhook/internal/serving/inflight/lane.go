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
// Tenants take turns, so that one cannot keep another out. Of a tenant's own, the
// newest goes next: under overload, the oldest has no time left to finish.
type Lane struct {
	mu      sync.Mutex
	free    int
	tenants []*tenantQueue // those that wait, in the order of their turns
}

type tenantQueue struct {
	name    string
	waiting []chan struct{}
}

// NewLane returns a lane for so many at a time.
func NewLane(width int) *Lane { return &Lane{free: width} }

// Enter waits for a place until ctx ends. Unless it fails, the caller must Leave.
func (l *Lane) Enter(ctx context.Context, tenant string) error {
	l.mu.Lock()
	if l.free > 0 {
		l.free--
		l.mu.Unlock()
		return nil
	}
	queue, turn := l.join(tenant)
	l.mu.Unlock()
	return l.wait(ctx, queue, turn)
}

// GiveWay lets other tenants have their turns in the caller's place. If it fails, the caller has left.
func (l *Lane) GiveWay(ctx context.Context, tenant string) error {
	l.mu.Lock()
	if !slices.ContainsFunc(l.tenants, func(q *tenantQueue) bool { return q.name != tenant }) {
		l.mu.Unlock()
		return nil
	}
	queue, turn := l.join(tenant)
	l.handOver()
	l.mu.Unlock()
	return l.wait(ctx, queue, turn)
}

// Leave gives a place up.
func (l *Lane) Leave() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.handOver()
}

func (l *Lane) join(tenant string) (*tenantQueue, chan struct{}) {
	at := slices.IndexFunc(l.tenants, func(q *tenantQueue) bool { return q.name == tenant })
	if at < 0 {
		at, l.tenants = len(l.tenants), append(l.tenants, &tenantQueue{name: tenant})
	}
	queue, turn := l.tenants[at], make(chan struct{})
	queue.waiting = append(queue.waiting, turn)
	return queue, turn
}

func (l *Lane) handOver() {
	if len(l.tenants) == 0 {
		l.free++
		return
	}
	queue := l.tenants[0]
	l.tenants = append(slices.Delete(l.tenants, 0, 1), queue)
	newest := len(queue.waiting) - 1
	close(queue.waiting[newest])
	l.remove(queue, newest)
}

func (l *Lane) remove(queue *tenantQueue, at int) {
	if queue.waiting = slices.Delete(queue.waiting, at, at+1); len(queue.waiting) == 0 {
		l.tenants = slices.DeleteFunc(l.tenants, func(q *tenantQueue) bool { return q == queue })
	}
}

func (l *Lane) wait(ctx context.Context, queue *tenantQueue, turn chan struct{}) error {
	select {
	case <-turn:
		return nil
	case <-ctx.Done():
		l.mu.Lock()
		defer l.mu.Unlock()
		at := slices.Index(queue.waiting, turn)
		if at < 0 {
			return nil // Its turn came at the same moment.
		}
		l.remove(queue, at)
		return fmt.Errorf("%w behind other slow requests", ctx.Err())
	}
}
