package fair

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// evaluate takes so many slices of 10 ms in the queue, and reports whether that took under a second.
func evaluate(t *testing.T, queue *Queue, tenant string, slices int, running *atomic.Int64) bool {
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	err := queue.Enter(ctx, tenant)
	for ; err == nil; err = queue.GiveWay(ctx, tenant) {
		assert.LessOrEqual(t, running.Add(1), int64(2))
		time.Sleep(10 * time.Millisecond)
		running.Add(-1)
		if slices--; slices == 0 || ctx.Err() != nil {
			queue.Leave()
			return ctx.Err() == nil
		}
	}
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	return false
}

func TestAnOverloadedQueueStillFinishesAllThatItCan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const arrivals = 2000
		queue := NewDeadlineQueue(2)
		var requests sync.WaitGroup
		var running, inTime atomic.Int64
		for range arrivals {
			time.Sleep(5 * time.Millisecond) // Ten times its capacity.
			requests.Go(func() {
				if evaluate(t, queue, "shop", 10, &running) {
					inTime.Add(1)
				}
			})
		}
		requests.Wait()
		assert.InDelta(t, arrivals/10, inTime.Load(), 20)
		assert.Equal(t, &Queue{isNewestFirst: true, free: 2, tenants: []*tenantQueue{}}, queue)
	})
}

func TestATenantCannotKeepAnotherOutOfTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue := NewDeadlineQueue(2)
		var requests sync.WaitGroup
		var running atomic.Int64
		for i := range 400 {
			time.Sleep(5 * time.Millisecond)
			requests.Go(func() {
				if i%100 == 50 {
					assert.True(t, evaluate(t, queue, "bank", 20, &running))
				} else {
					assert.False(t, evaluate(t, queue, "endless", 1000, &running))
				}
			})
		}
		requests.Wait()
		assert.Equal(t, &Queue{isNewestFirst: true, free: 2, tenants: []*tenantQueue{}}, queue)
	})
}

func TestTenantsAlternateAndEachKeepsItsOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue := NewQueue(1)
		assert.True(t, queue.TryEnter())
		assert.False(t, queue.TryEnter())
		var order []string
		for _, caller := range []string{"a1", "a2", "a3", "b1", "b2"} {
			go func() {
				assert.NoError(t, queue.Enter(t.Context(), caller[:1]))
				order = append(order, caller)
				queue.Leave()
			}()
			synctest.Wait()
		}
		queue.Leave()
		synctest.Wait()
		assert.Equal(t, []string{"a1", "b1", "a2", "b2", "a3"}, order)
	})
}
