package queue

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func sum(a, b int) int { return a + b }

// oneTenant has room for so many keys of its only tenant.
func oneTenant[K comparable](keys int) Config[K, int] {
	return Config[K, int]{Tenant: func(K, int) string { return "shop" }, Places: 2 * keys, Merge: sum}
}

func TestAFullQueueMergesButTakesNoNewKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := New(oneTenant[string](2))
		assert.True(t, q.Offer("late", 1, time.Hour) && q.Offer("soon", 1, time.Hour) && q.Offer("soon", 2, time.Second))
		assert.False(t, q.Offer("third", 1, 0))
		start, got := time.Now(), map[string][2]int{}
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Hour)
		defer cancel()
		go q.Put(ctx, "patient", 9)
		q.Run(ctx, Workers{Shared: 1}, func(_ context.Context, key string, value int) {
			got[key] = [2]int{value, int(time.Since(start).Seconds())}
		})
		assert.Equal(t, map[string][2]int{"soon": {3, 1}, "patient": {9, 1}, "late": {1, 3600}}, got)
		assert.Zero(t, q.Len())
	})
}

func TestAKeyIsWithOneWorkerAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := New(oneTenant[string](10))
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		q.Offer("key", 1, 0)
		q.Offer("forgotten", 1, time.Second)
		q.Forget("forgotten")
		start, began := time.Now(), make(chan time.Duration, 10)
		q.Run(ctx, Workers{Shared: 4}, func(_ context.Context, key string, value int) {
			if began <- time.Since(start); value == 1 {
				q.Offer(key, 1, 0)
				q.Offer(key, 1, 0)
			}
			time.Sleep(time.Second)
		})
		assert.Len(t, began, 2)
		assert.Equal(t, []time.Duration{0, time.Second}, []time.Duration{<-began, <-began})
	})
}

func TestBulkWorkDoesNotHoldUpOtherWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := New(oneTenant[int](1000))
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		go func() {
			for i := range 500 {
				q.PutLast(ctx, i, 0)
			}
		}()
		time.AfterFunc(10*time.Second, func() { q.Put(ctx, -1, 0) })
		var order []int
		q.Run(ctx, Workers{Shared: 1}, func(_ context.Context, key, _ int) { order = append(order, key); time.Sleep(time.Second) })
		assert.Len(t, order, 501)
		assert.Contains(t, order[:14], -1)
	})
}
