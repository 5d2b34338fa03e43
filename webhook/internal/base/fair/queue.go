package fair

import (
	"context"
	"fmt"
	"slices"
	"sync"
)

// Queue lets a few callers run at a time. Tenants take turns, however many callers each has waiting.
type Queue struct {
	isNewestFirst bool

	mu      sync.Mutex
	free    int
	tenants []*tenantQueue // those that wait, in the order of their turns
}

type tenantQueue struct {
	name    string
	waiting []chan struct{}
	// hadLastTurn keeps it at the end, behind those that come meanwhile.
	hadLastTurn bool
}

// NewQueue returns a queue that lets so many run at a time. Of a tenant's callers, the oldest goes next.
func NewQueue(slots int) *Queue { return &Queue{free: slots} }

// NewDeadlineQueue is [NewQueue] for callers with deadlines. Of a tenant's own, the
// newest goes next: under overload, the oldest has no time left to finish.
func NewDeadlineQueue(slots int) *Queue { return &Queue{free: slots, isNewestFirst: true} }

// TryEnter is Enter if that need not wait.
func (f *Queue) TryEnter() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.free == 0 {
		return false
	}
	f.free--
	return true
}

// Enter waits for a slot until ctx ends. Unless it fails, the caller must Leave.
func (f *Queue) Enter(ctx context.Context, tenant string) error {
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
func (f *Queue) GiveWay(ctx context.Context, tenant string) error {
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
func (f *Queue) Leave() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.handOver()
}

func (f *Queue) join(tenant string) (*tenantQueue, chan struct{}) {
	at := slices.IndexFunc(f.tenants, func(q *tenantQueue) bool { return q.name == tenant })
	if at < 0 {
		at = len(f.tenants)
		if at > 0 && f.tenants[at-1].hadLastTurn {
			at--
		}
		f.tenants = slices.Insert(f.tenants, at, &tenantQueue{name: tenant})
	}
	queue, granted := f.tenants[at], make(chan struct{})
	queue.waiting = append(queue.waiting, granted)
	return queue, granted
}

func (f *Queue) handOver() {
	if len(f.tenants) == 0 {
		f.free++
		return
	}
	f.tenants[len(f.tenants)-1].hadLastTurn = false
	queue := f.tenants[0]
	queue.hadLastTurn = true
	f.tenants = append(slices.Delete(f.tenants, 0, 1), queue)
	next := 0
	if f.isNewestFirst {
		next = len(queue.waiting) - 1
	}
	close(queue.waiting[next])
	f.remove(queue, next)
}

func (f *Queue) remove(queue *tenantQueue, at int) {
	queue.waiting = slices.Delete(queue.waiting, at, at+1)
	if len(queue.waiting) == 0 {
		f.tenants = slices.DeleteFunc(f.tenants, func(q *tenantQueue) bool { return q == queue })
	}
}

func (f *Queue) wait(ctx context.Context, queue *tenantQueue, granted chan struct{}) error {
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
