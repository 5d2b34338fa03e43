package lookup

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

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
