package writerate

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/webhook/internal/base/fair"
)

// spend counts the writes that each of some waiters gets in ten seconds of a fake clock.
func spend(t *testing.T, waits ...func(context.Context) error) []int {
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	counts := make([]int, len(waits))
	var group sync.WaitGroup
	for i, wait := range waits {
		group.Go(func() {
			for wait(ctx) == nil {
				counts[i]++
			}
		})
	}
	group.Wait()
	return counts
}

func TestReportsGetAllThatIsLeftOrElseATenth(t *testing.T) {
	for _, perSecond := range []int{1, 50} {
		synctest.Test(t, func(t *testing.T) {
			b := New(perSecond)
			both := spend(t, b.Wait, b.WaitSpare)
			assert.LessOrEqual(t, both[0]+both[1], 10*perSecond+max(perSecond, 2))
			assert.GreaterOrEqual(t, both[0], 9*perSecond)
			assert.GreaterOrEqual(t, both[1], perSecond*8/10)
			assert.InDelta(t, 9.5*float64(perSecond), spend(t, b.WaitSpare)[0], 2)
		})
	}
}

func TestNamespacesShareTheRateEquallyAndALoneOneHasItAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(50)
		writerOf := func(namespace string) func(context.Context) error {
			return func(ctx context.Context) error { return b.Wait(fair.WithTenant(ctx, namespace)) }
		}
		greedy := writerOf("greedy")
		assert.InDelta(t, 550, spend(t, greedy)[0], 2)

		counts := spend(t, greedy, greedy, greedy, greedy, writerOf("shop"))
		assert.InDelta(t, 250, counts[4], 5)
		assert.InDelta(t, 250/4, counts[0], 5, "a namespace's own writers take turns too")
	})
}
