package writerate

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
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

func TestReportsGetAllThatIsLeftAndNoMore(t *testing.T) {
	for _, perSecond := range []int{1, 50} {
		synctest.Test(t, func(t *testing.T) {
			b := New(perSecond)
			both := spend(t, b.Wait, b.WaitSpare)
			assert.LessOrEqual(t, both[0]+both[1], 10*perSecond+max(perSecond, 2))
			assert.GreaterOrEqual(t, both[0], 10*perSecond)
			assert.InDelta(t, 9.5*float64(perSecond), spend(t, b.WaitSpare)[0], 2)
		})
	}
}
