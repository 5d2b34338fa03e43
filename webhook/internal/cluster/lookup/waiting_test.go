package lookup

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
)

func TestCallersShareACallButNotADeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var shared flights
		var started, running atomic.Int32
		hang := func(ctx context.Context) (engine.Data, error) {
			started.Add(1)
			running.Add(1)
			defer running.Add(-1)
			<-ctx.Done()
			return engine.Data{}, ctx.Err()
		}
		wait := func(patience time.Duration) {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			_, err := shared.share(ctx, "key", hang)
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

func TestADestinationThatHangsLeavesTurnsForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limited, release := newLimiter(3, 2), make(chan struct{})
		hang := func(destination string) {
			for range 5 {
				go func() {
					assert.NoError(t, limited.run(t.Context(), destination, func() error { <-release; return nil }))
				}()
			}
			synctest.Wait()
		}
		try := func(destination string) error {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			return limited.run(ctx, destination, func() error { return nil })
		}
		hang("a")
		assert.ErrorContains(t, try("a"), "2 other calls")
		assert.NoError(t, try("b"))
		hang("b")
		assert.ErrorContains(t, try("c"), "3 other calls")
		close(release)
		synctest.Wait()
		assert.Empty(t, limited.destinations)
	})
}

func TestLookUpsThatHangLeaveTheRequestSomeTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		request, cancel := context.WithTimeout(t.Context(), 8*time.Second)
		defer cancel()
		start := time.Now()
		assert.Error(t, awaitClosed(request, nil))
		assert.Equal(t, 6*time.Second, time.Since(start))
		for range 100 {
			assert.Error(t, awaitClosed(request, nil))
		}
		assert.NoError(t, request.Err())
	})
}
