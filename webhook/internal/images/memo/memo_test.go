package memo

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestACallOutlivesItsFirstCallerAndEndsWithItsLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cache Cache[string, int]
		var calls []context.Context
		var cancels []context.CancelFunc
		for range 2 {
			ctx, cancel := context.WithCancel(t.Context())
			cancels = append(cancels, cancel)
			go func() {
				_, err := cache.Get(ctx, "key", func(ctx context.Context) (int, time.Duration, error) {
					calls = append(calls, ctx)
					<-ctx.Done()
					return 0, 0, ctx.Err()
				})
				assert.ErrorIs(t, err, context.Canceled)
			}()
			synctest.Wait()
		}
		assert.Len(t, calls, 1)
		cancels[0]()
		synctest.Wait()
		assert.NoError(t, calls[0].Err())
		cancels[1]()
		synctest.Wait()
		assert.Error(t, calls[0].Err())
	})
}

func TestValuesExpireAndAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cache Cache[int, int]
		loads := 0
		get := func(key int) int {
			value, _ := cache.Get(t.Context(), key, func(context.Context) (int, time.Duration, error) {
				loads++
				return loads, time.Minute, nil
			})
			return value
		}
		assert.Equal(t, []int{1, 1}, []int{get(0), get(0)})
		time.Sleep(time.Minute)
		assert.Equal(t, 2, get(0))
		for key := range 2 * MaxEntries {
			get(key)
		}
		assert.Len(t, cache.kept, MaxEntries)
	})
}

func TestAPanicIsAnError(t *testing.T) {
	_, err := new(Cache[int, int]).Get(t.Context(), 0, func(context.Context) (int, time.Duration, error) { panic(errors.New("a secret")) })
	assert.Equal(t, ErrPanic, err)
}

func TestASlowCallIsGivenUpAndNotRepeatedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cache SlowCache[int, int]
		started, release := make(chan int, 2), make(chan int)
		defer close(release)
		for range 2 {
			_, err := cache.Get(t.Context(), 0, time.Second, time.Hour, func(context.Context) (int, error) {
				started <- 1
				return <-release, nil
			})
			assert.ErrorIs(t, err, context.DeadlineExceeded)
		}
		assert.Len(t, started, 1)
	})
}
