package flight

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestCallersShareACallButNotADeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var shared Group[string, int]
		var started, running atomic.Int32
		hang := func(ctx context.Context) (int, error) {
			started.Add(1)
			running.Add(1)
			defer running.Add(-1)
			<-ctx.Done()
			return 0, ctx.Err()
		}
		wait := func(patience time.Duration) {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			_, err := shared.Share(ctx, "key", hang)
			assert.ErrorContains(t, err, "no answer came in time")
		}
		after := func(pause time.Duration) []int32 {
			time.Sleep(pause)
			synctest.Wait()
			return []int32{started.Load(), running.Load()}
		}
		go wait(time.Second)
		go wait(3 * time.Second)
		assert.Equal(t, []int32{1, 1}, after(2*time.Second), "the call goes on for the patient one")
		go wait(2 * time.Second)
		assert.Equal(t, []int32{2, 2}, after(0), "nobody joins a call that has been too slow")
		assert.Equal(t, []int32{2, 0}, after(2*time.Second), "a call ends with its last waiter")
		assert.Empty(t, shared.joinable)
	})
}
