package inflight

import (
	"context"
	"fmt"
	"slices"
	"sync"
)

// FairQueue lets a few long evaluations run at a time. If hundreds shared the
// processors, all would miss their deadlines, and a short one would wait behind them.
//
// Tenants take turns, so that one cannot keep another out. Of a tenant's own, the
// newest goes next: under overload, the oldest has no time left to finish.
type FairQueue struct {
	mu      sync.Mutex
	free    int
	tenants []*tenantQueue // those that wait, in the order of their turns
}

type tenantQueue struct {
	name    string
	waiting []chan struct{}
}

// NewFairQueue returns a queue that lets so many run at a time.
func NewFairQueue(slots int) *FairQueue { return &FairQueue{free: slots} }

// Enter waits for a slot until ctx ends. Unless it fails, the caller must Leave.
func (f *FairQueue) Enter(ctx context.Context, tenant string) error {
	f.mu.Lock()
	if f.free > 0 {
		f.free--
		f.mu.Unlock()
		return nil
	}
	queue, granted := f.join(tenant)
	f.mu.Unlock()
	return f.wait(ctx, queue, granted)
}

// GiveWay lets other tenants have their turns in the caller's slot. If it fails, the caller has left.
func (f *FairQueue) GiveWay(ctx context.Context, tenant string) error {
	f.mu.Lock()
	if !slices.ContainsFunc(f.tenants, func(q *tenantQueue) bool { return q.name != tenant }) {
		f.mu.Unlock()
		return nil
	}
	queue, granted := f.join(tenant)
	f.handOver()
	f.mu.Unlock()
	return f.wait(ctx, queue, granted)
}

// Leave gives a slot up.
func (f *FairQueue) Leave() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.handOver()
}

func (f *FairQueue) join(tenant string) (*tenantQueue, chan struct{}) {
	at := slices.IndexFunc(f.tenants, func(q *tenantQueue) bool { return q.name == tenant })
	if at < 0 {
		at, f.tenants = len(f.tenants), append(f.tenants, &tenantQueue{name: tenant})
	}
	queue, granted := f.tenants[at], make(chan struct{})
	queue.waiting = append(queue.waiting, granted)
	return queue, granted
}

func (f *FairQueue) handOver() {
	if len(f.tenants) == 0 {
		f.free++
		return
	}
	queue := f.tenants[0]
	f.tenants = append(slices.Delete(f.tenants, 0, 1), queue)
	newest := len(queue.waiting) - 1
	close(queue.waiting[newest])
	f.remove(queue, newest)
}

func (f *FairQueue) remove(queue *tenantQueue, at int) {
	queue.waiting = slices.Delete(queue.waiting, at, at+1)
	if len(queue.waiting) == 0 {
		f.tenants = slices.DeleteFunc(f.tenants, func(q *tenantQueue) bool { return q == queue })
	}
}

func (f *FairQueue) wait(ctx context.Context, queue *tenantQueue, granted chan struct{}) error {
	select {
	case <-granted:
		return nil
	case <-ctx.Done():
		f.mu.Lock()
		defer f.mu.Unlock()
		at := slices.Index(queue.waiting, granted)
		if at < 0 {
			return nil // It got a slot at the same moment.
		}
		f.remove(queue, at)
		return fmt.Errorf("%w behind other slow requests", ctx.Err())
	}
}
