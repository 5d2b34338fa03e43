package work

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/base/fair"
)

func TestANamespaceHoldsItsShareOfTriggersAndOneMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limits, trigger := NewLimits(1), make([]byte, 1<<20)
		releases := make(chan func(), 10)
		hold := func(namespace string) {
			_, release, err := limits.Hold(fair.WithTenant(t.Context(), namespace), trigger)
			assert.NoError(t, err)
			releases <- release
		}
		for range 8 {
			go hold("greedy")
		}
		synctest.Wait()
		assert.Len(t, releases, 2+1)
		hold("shop")
		for range 8 + 1 {
			(<-releases)()
		}
	})
}

func TestALongEvaluationRestsAndGivesWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const slice = 10 * time.Millisecond
		limits := NewLimits(1)
		ctx, cancel := context.WithTimeout(t.Context(), 400*slice)
		defer cancel()
		var greedy, other atomic.Int32
		compute := func(namespace string, slices *atomic.Int32) {
			ctx, release, err := limits.Hold(fair.WithTenant(ctx, namespace), nil)
			defer release()
			a := accountOf(ctx)
			a.enter(ctx, limits.slow)
			defer a.leave()
			for ; err == nil && ctx.Err() == nil; err = a.Yield(ctx) {
				time.Sleep(slice)
				slices.Add(1)
			}
		}
		for range 4 {
			go compute("greedy", &greedy)
		}
		compute("shop", &other)
		time.Sleep(time.Second)
		require.InDelta(t, 200, greedy.Load()+other.Load(), 2, "half of the time")
		assert.InDelta(t, 100, other.Load(), 2)
	})
}

func TestAnOrdinaryEvaluationDoesNotWaitBehindALongStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limits := NewLimits(1)
		long := &account{limits: limits, tenant: "greedy"}
		long.enter(t.Context(), limits.quick)
		require.NoError(t, long.Yield(t.Context()))
		assert.True(t, limits.quick.TryEnter())

		time.Sleep(time.Second)
		long.leave()
		time.Sleep(time.Second - time.Millisecond)
		assert.False(t, limits.slow.TryEnter(), "the processor still rests")
		time.Sleep(2 * time.Millisecond)
		assert.True(t, limits.slow.TryEnter())
	})
}
