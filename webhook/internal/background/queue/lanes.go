package queue

import (
	"container/heap"
	"container/list"
	"time"
)

// lane is one tenant's work. It exists while the tenant has an item that is due, or a worker.
type lane[K comparable, V any] struct {
	due     byTime[K, V]
	workers int
	turn    *list.Element // in the queue's turns, or nil
}

// schedule has an item wait for its time, unless a worker holds its key.
func (q *Queue[K, V]) schedule(it *item[K, V]) {
	if q.running[it.key] == nil {
		heap.Push(&q.later, it)
	}
}

func (q *Queue[K, V]) unschedule(it *item[K, V]) {
	if it.heap != nil {
		heap.Remove(it.heap, it.index)
		q.tidy(it.tenant)
	}
}

// promote moves the items that are due to their lanes. It says how long it is until the next, or 0 if there is none.
func (q *Queue[K, V]) promote() time.Duration {
	for len(q.later) > 0 {
		if wait := time.Until(q.later[0].due); wait > 0 {
			return wait
		}
		it := heap.Pop(&q.later).(*item[K, V])
		own := q.lanes[it.tenant]
		if own == nil {
			own = new(lane[K, V])
			q.lanes[it.tenant] = own
		}
		heap.Push(&own.due, it)
		if own.turn == nil {
			own.turn = q.turns.PushBack(own)
		}
	}
	return 0
}

// nextLane returns the first lane in turn that may have a worker, or nil.
func (q *Queue[K, V]) nextLane(workers Workers) *lane[K, V] {
	if len(q.running) >= workers.Shared+workers.Spare {
		return nil
	}
	for turn := q.turns.Front(); turn != nil; turn = turn.Next() {
		next := turn.Value.(*lane[K, V])
		if next.workers == 0 || len(q.running) < workers.Shared {
			return next
		}
	}
	return nil
}

// tidy takes a lane that is empty out of the turns, and drops it once it has no worker either.
func (q *Queue[K, V]) tidy(tenant string) {
	own := q.lanes[tenant]
	if own == nil || len(own.due) > 0 {
		return
	}
	if own.turn != nil {
		q.turns.Remove(own.turn)
		own.turn = nil
	}
	if own.workers == 0 {
		delete(q.lanes, tenant)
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
	it.heap, it.index = h, len(*h)
	*h = append(*h, it)
}

func (h *byTime[K, V]) Pop() any {
	last := len(*h) - 1
	it := (*h)[last]
	it.heap, (*h)[last], *h = nil, nil, (*h)[:last]
	return it
}
