// Package queue holds keys until they are due. It is bounded, merges duplicates, and gives
// a key to one worker at a time. Tenants take turns, and each has a share of the room.
package queue

import (
	"cmp"
	"container/heap"
	"container/list"
	"context"
	"sync"
	"time"

	"github.com/stile-policy/stile/webhook/internal/base/fair"
)

// bulkTenant has the bulk work that is no one namespace's. No namespace can have this name.
const bulkTenant = "*"

// Config describes a [Queue]. One tenant can fill half of Places and of Bytes: see [fair.Shares].
type Config[K comparable, V any] struct {
	Tenant func(K, V) string
	Places int
	// Size, if set, gives what a new key takes of Bytes while it waits.
	Size  func(V) int
	Bytes int
	// Merge joins two values of one key. If it is nil, the later replaces the earlier.
	Merge func(earlier, later V) V
}

// Queue is safe for concurrent use.
type Queue[K comparable, V any] struct {
	config Config[K, V]

	mu            sync.Mutex
	places, bytes fair.Shares
	waiting       map[K]*item[K, V]
	running       map[K]*item[K, V]
	// An item of waiting whose key no worker holds is in later until it is due, and then in its tenant's lane.
	later byTime[K, V]
	lanes map[string]*lane[K, V]
	// turns has the lanes that have items, the next first.
	turns list.List
	// changed is closed at the next change. It is nil while nobody waits for one.
	changed chan struct{}
}

type item[K comparable, V any] struct {
	key    K
	value  V
	tenant string
	size   int
	due    time.Time
	heap   *byTime[K, V] // the one that it is in, or nil
	index  int
}

// New returns an empty queue.
func New[K comparable, V any](config Config[K, V]) *Queue[K, V] {
	if config.Merge == nil {
		config.Merge = func(_, later V) V { return later }
	}
	return &Queue[K, V]{
		config: config, places: fair.Shares{Limit: config.Places}, bytes: fair.Shares{Limit: config.Bytes},
		waiting: map[K]*item[K, V]{}, running: map[K]*item[K, V]{}, lanes: map[string]*lane[K, V]{},
	}
}

// Offer adds a key, and reports whether it fitted. One that a worker holds always does. Of two times, the earlier holds.
func (q *Queue[K, V]) Offer(key K, value V, delay time.Duration) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.add(q.config.Tenant(key, value), key, value, delay)
}

// Put waits for room, and so slows its caller in place of losing the key. The caller must work for that one tenant.
func (q *Queue[K, V]) Put(ctx context.Context, key K, value V) {
	q.retry(ctx, func() (bool, time.Duration) { return q.add(q.config.Tenant(key, value), key, value, 0), 0 })
}

// PutLast is [Queue.Put] for bulk work, which is done in the turns of the tenant of ctx. It waits until that has no
// other key due. A pass over the whole cluster is thus one tenant: it neither waits for a namespace nor crowds one out.
func (q *Queue[K, V]) PutLast(ctx context.Context, key K, value V) {
	tenant := cmp.Or(fair.TenantOf(ctx), bulkTenant)
	q.retry(ctx, func() (bool, time.Duration) {
		q.promote()
		isIdle := q.lanes[tenant] == nil || len(q.lanes[tenant].due) == 0
		return isIdle && q.add(tenant, key, value, 0), 0
	})
}

func (q *Queue[K, V]) add(tenant string, key K, value V, delay time.Duration) bool {
	due := time.Now().Add(delay)
	if it := q.waiting[key]; it != nil {
		it.value = q.config.Merge(it.value, value)
		if due.Before(it.due) {
			q.unschedule(it)
			it.due = due
			q.schedule(it)
		}
		q.announce()
		return true
	}
	size := 0
	if q.config.Size != nil {
		size = q.config.Size(value)
	}
	fits := q.places.Fits(tenant, 1) && q.bytes.Fits(tenant, size)
	if !fits && q.running[key] == nil {
		return false
	}
	q.places.Add(tenant, 1)
	q.bytes.Add(tenant, size)
	q.waiting[key] = &item[K, V]{key: key, value: value, tenant: tenant, size: size, due: due}
	q.schedule(q.waiting[key])
	q.announce()
	return true
}

// remove takes an item out of those that wait.
func (q *Queue[K, V]) remove(it *item[K, V]) {
	delete(q.waiting, it.key)
	q.places.Add(it.tenant, -1)
	q.bytes.Add(it.tenant, -it.size)
	q.unschedule(it)
	q.announce()
}

// Forget drops a key that is waiting.
func (q *Queue[K, V]) Forget(key K) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if it := q.waiting[key]; it != nil {
		q.remove(it)
	}
}

// IsWaiting reports whether a key is still to be worked on.
func (q *Queue[K, V]) IsWaiting(key K) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.waiting[key] != nil
}

// Hurry makes every key due now.
func (q *Queue[K, V]) Hurry() {
	q.mu.Lock()
	defer q.mu.Unlock()
	now := time.Now()
	for _, it := range q.waiting {
		if it.due.After(now) {
			it.due = now
		}
	}
	heap.Init(&q.later)
	q.announce()
}

// Len counts the keys that are waiting or being worked on.
func (q *Queue[K, V]) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting) + len(q.running)
}

// Each visits what is waiting or being worked on. visit must not use the queue.
func (q *Queue[K, V]) Each(visit func(V)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, items := range []map[K]*item[K, V]{q.waiting, q.running} {
		for _, it := range items {
			visit(it.value)
		}
	}
}

// Workers says how many keys are worked on at once.
type Workers struct {
	// Shared workers serve any tenant. Spare ones serve only a tenant that has no worker, so slow work cannot hold them all.
	Shared, Spare int
}

// Run calls work with each key when it is due, until ctx ends. Its context names the key's tenant.
func (q *Queue[K, V]) Run(ctx context.Context, workers Workers, work func(context.Context, K, V)) {
	var group sync.WaitGroup
	defer group.Wait()
	for it := q.take(ctx, workers); it != nil; it = q.take(ctx, workers) {
		group.Go(func() {
			work(fair.WithTenant(ctx, it.tenant), it.key, it.value)
			q.finish(it)
		})
	}
}

// take waits for an item that is due, and for a worker. It gives nil once ctx has ended.
func (q *Queue[K, V]) take(ctx context.Context, workers Workers) (it *item[K, V]) {
	q.retry(ctx, func() (bool, time.Duration) {
		untilNext := q.promote()
		next := q.nextLane(workers)
		if next == nil {
			return false, untilNext
		}
		it = next.due[0]
		next.workers++
		q.turns.MoveToBack(next.turn)
		q.running[it.key] = it
		q.remove(it)
		return true, 0
	})
	return it
}

// finish frees a key. If it was added again while its worker held it, it can now run again.
func (q *Queue[K, V]) finish(it *item[K, V]) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.running, it.key)
	q.lanes[it.tenant].workers--
	q.tidy(it.tenant)
	if again := q.waiting[it.key]; again != nil {
		q.schedule(again)
	}
	q.announce()
}

// retry calls try, with the lock held, until that is done or ctx ends. Between two
// calls it sleeps until the queue changes, or for the time that try gave, if any.
func (q *Queue[K, V]) retry(ctx context.Context, try func() (done bool, again time.Duration)) {
	for ctx.Err() == nil {
		q.mu.Lock()
		done, again := try()
		if !done && q.changed == nil {
			q.changed = make(chan struct{})
		}
		changed := q.changed
		q.mu.Unlock()
		if done {
			return
		}
		var alarm <-chan time.Time
		if again > 0 {
			alarm = time.After(again)
		}
		select {
		case <-changed:
		case <-alarm:
		case <-ctx.Done():
		}
	}
}

func (q *Queue[K, V]) announce() {
	if q.changed != nil {
		close(q.changed)
		q.changed = nil
	}
}
