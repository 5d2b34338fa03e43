package fair

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestADestinationThatHangsLeavesTurnsForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limited, release := NewLimiter(3, 2), make(chan struct{})
		hang := func(destination string) {
			for range 5 {
				go func() {
					assert.NoError(t, limited.Run(t.Context(), destination, func() error { <-release; return nil }))
				}()
			}
			synctest.Wait()
		}
		try := func(destination string) error {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			return limited.Run(ctx, destination, func() error { return nil })
		}
		hang("a")
		assert.ErrorContains(t, try("a"), "2 other calls")
		assert.NoError(t, try("b"))
		hang("b")
		assert.ErrorContains(t, try("c"), "3 other calls")
		close(release)
		synctest.Wait()
		assert.Empty(t, limited.destinations.inUse)
	})
}
