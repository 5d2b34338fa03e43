// Package queue holds keys until they are due. It is bounded, merges
// duplicates, and gives a key to one worker at a time.
package queue

import (
	"container/heap"
	"context"
	"sync"
	"time"
)

// Queue is safe for concurrent use.
type Queue[K comparable, V any] struct {
	limit int
	merge func(earlier, later V) V

	mu      sync.Mutex
	waiting map[K]*item[K, V]
	running map[K]*item[K, V]
	// ready has the items of waiting whose key no worker holds, the soonest first.
	ready byTime[K, V]
	// changed is closed at the next change. It is nil while nobody waits for one.
	changed chan struct{}
}

type item[K comparable, V any] struct {
	key   K
	value V
	due   time.Time
	index int // in ready, or -1
}

// New returns a queue of at most limit keys. If merge is nil, the later value replaces the earlier.
func New[K comparable, V any](limit int, merge func(earlier, later V) V) *Queue[K, V] {
	if merge == nil {
		merge = func(_, later V) V { return later }
	}
	return &Queue[K, V]{limit: limit, merge: merge, waiting: map[K]*item[K, V]{}, running: map[K]*item[K, V]{}}
}

// Offer adds a key, and reports whether it fitted. Of two times, the earlier holds.
func (q *Queue[K, V]) Offer(key K, value V, delay time.Duration) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.add(key, value, delay)
}

// Put waits for room, and so slows its caller in place of losing the key.
func (q *Queue[K, V]) Put(ctx context.Context, key K, value V) {
	q.retry(ctx, func() (bool, time.Duration) { return q.add(key, value, 0), 0 })
}

// PutLast is [Queue.Put] for bulk work. It waits until no other key is due, so it never holds one up.
func (q *Queue[K, V]) PutLast(ctx context.Context, key K, value V) {
	q.retry(ctx, func() (bool, time.Duration) {
		isIdle := len(q.ready) == 0 || time.Until(q.ready[0].due) > 0
		return isIdle && q.add(key, value, 0), 0
	})
}

func (q *Queue[K, V]) add(key K, value V, delay time.Duration) bool {
	due := time.Now().Add(delay)
	switch it := q.waiting[key]; {
	case it != nil:
		it.value = q.merge(it.value, value)
		if due.Before(it.due) {
			q.unschedule(it)
			it.due = due
			q.schedule(it)
		}
	case len(q.waiting) >= q.limit:
		return false
	default:
		q.waiting[key] = &item[K, V]{key: key, value: value, due: due, index: -1}
		q.schedule(q.waiting[key])
	}
	q.announce()
	return true
}

// schedule adds an item to ready, unless a worker holds its key.
func (q *Queue[K, V]) schedule(it *item[K, V]) {
	if q.running[it.key] == nil {
		heap.Push(&q.ready, it)
	}
}

func (q *Queue[K, V]) unschedule(it *item[K, V]) {
	if it.index >= 0 {
		heap.Remove(&q.ready, it.index)
	}
}

// Forget drops a key that is waiting.
func (q *Queue[K, V]) Forget(key K) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if it := q.waiting[key]; it != nil {
		delete(q.waiting, key)
		q.unschedule(it)
		q.announce()
	}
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
	heap.Init(&q.ready)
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

// Run calls work with each key when it is due, from several goroutines, until ctx ends.
func (q *Queue[K, V]) Run(ctx context.Context, workers int, work func(context.Context, K, V)) {
	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			for it := q.take(ctx); it != nil; it = q.take(ctx) {
				work(ctx, it.key, it.value)
				q.finish(it.key)
			}
		})
	}
	group.Wait()
}

// take waits for an item that is due. It gives nil once ctx has ended.
func (q *Queue[K, V]) take(ctx context.Context) (it *item[K, V]) {
	q.retry(ctx, func() (bool, time.Duration) {
		if len(q.ready) == 0 {
			return false, 0
		}
		if wait := time.Until(q.ready[0].due); wait > 0 {
			return false, wait
		}
		it = heap.Pop(&q.ready).(*item[K, V])
		delete(q.waiting, it.key)
		q.running[it.key] = it
		q.announce()
		return true, 0
	})
	return it
}

// finish frees a key. If it was added again while its worker held it, it can now run again.
func (q *Queue[K, V]) finish(key K) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.running, key)
	if again := q.waiting[key]; again != nil {
		q.schedule(again)
		q.announce()
	}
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

// byTime is a [heap.Interface].
type byTime[K comparable, V any] []*item[K, V]

func (h byTime[K, V]) Len() int           { return len(h) }
func (h byTime[K, V]) Less(i, j int) bool { return h[i].due.Before(h[j].due) }

func (h byTime[K, V]) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *byTime[K, V]) Push(x any) {
	it := x.(*item[K, V])
	it.index, *h = len(*h), append(*h, it)
}

func (h *byTime[K, V]) Pop() any {
	last := len(*h) - 1
	it := (*h)[last]
	it.index, (*h)[last], *h = -1, nil, (*h)[:last]
	return it
}
