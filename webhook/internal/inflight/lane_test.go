package inflight

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAnOverloadedLaneStillFinishesAllThatItCan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const cost, arrivals = 100 * time.Millisecond, 2000
		lane := NewLane(2)
		var requests sync.WaitGroup
		var running, inTime atomic.Int64
		for range arrivals {
			time.Sleep(cost / 20) // Ten times its capacity.
			requests.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				if err := lane.Enter(ctx); err != nil {
					assert.ErrorIs(t, err, context.DeadlineExceeded)
					return
				}
				defer lane.Leave()
				assert.LessOrEqual(t, running.Add(1), int64(2))
				time.Sleep(cost)
				if running.Add(-1); ctx.Err() == nil {
					inTime.Add(1)
				}
			})
		}
		requests.Wait()
		assert.InDelta(t, arrivals/10, inTime.Load(), 20)
		assert.Equal(t, &Lane{free: 2, waiting: []chan struct{}{}}, lane)
	})
}
