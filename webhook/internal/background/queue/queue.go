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
	due     byTime[K, V] // those of waiting that are not also running
	changed chan struct{}
}

type item[K comparable, V any] struct {
	key   K
	value V
	due   time.Time
	index int // in the heap, or -1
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
func (q *Queue[K, V]) Put(ctx context.Context, key K, value V) bool {
	return q.await(ctx, func() (bool, time.Duration) { return q.add(key, value, 0), 0 })
}

// PutLast is [Queue.Put] for bulk work. It waits until no other key does, so it never holds one up.
func (q *Queue[K, V]) PutLast(ctx context.Context, key K, value V) bool {
	return q.await(ctx, func() (bool, time.Duration) {
		return (len(q.due) == 0 || time.Until(q.due[0].due) > 0) && q.add(key, value, 0), 0
	})
}

func (q *Queue[K, V]) add(key K, value V, delay time.Duration) bool {
	now := time.Now()
	switch it := q.waiting[key]; {
	case it != nil:
		if it.value = q.merge(it.value, value); now.Add(delay).Before(it.due) {
			if it.due = now.Add(delay); it.index >= 0 {
				heap.Fix(&q.due, it.index)
			}
		}
	case len(q.waiting) >= q.limit:
		return false
	default:
		it = &item[K, V]{key: key, value: value, due: now.Add(delay), index: -1}
		if q.waiting[key] = it; q.running[key] == nil {
			heap.Push(&q.due, it)
		}
	}
	q.announce()
	return true
}

// Forget drops a key that is waiting.
func (q *Queue[K, V]) Forget(key K) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if it := q.waiting[key]; it != nil {
		if delete(q.waiting, key); it.index >= 0 {
			heap.Remove(&q.due, it.index)
		}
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
	heap.Init(&q.due)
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

func (q *Queue[K, V]) take(ctx context.Context) (it *item[K, V]) {
	q.await(ctx, func() (bool, time.Duration) {
		if len(q.due) == 0 {
			return false, 0
		}
		if wait := time.Until(q.due[0].due); wait > 0 {
			return false, wait
		}
		it = heap.Pop(&q.due).(*item[K, V])
		delete(q.waiting, it.key)
		q.running[it.key] = it
		q.announce()
		return true, 0
	})
	return it
}

func (q *Queue[K, V]) finish(key K) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if delete(q.running, key); q.waiting[key] != nil {
		heap.Push(&q.due, q.waiting[key])
		q.announce()
	}
}

// await tries, under the lock, after each change and after the time that try names, if any.
func (q *Queue[K, V]) await(ctx context.Context, try func() (done bool, again time.Duration)) bool {
	for ctx.Err() == nil {
		q.mu.Lock()
		done, again := try()
		if !done && q.changed == nil {
			q.changed = make(chan struct{})
		}
		changed := q.changed
		if q.mu.Unlock(); done {
			return true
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
	return false
}

func (q *Queue[K, V]) announce() {
	if q.changed != nil {
		close(q.changed)
		q.changed = nil
	}
}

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
