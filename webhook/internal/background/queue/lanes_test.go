package queue

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/webhook/internal/base/fair"
)

// byLetter takes a key's first letter for its tenant, and its value for its size.
func byLetter() *Queue[string, int] {
	return New(Config[string, int]{
		Tenant: func(key string, _ int) string { return key[:1] },
		Places: 100, Size: func(size int) int { return size }, Bytes: 1000,
	})
}

func offer(q *Queue[string, int], tenant string, keys, size int) (fitted int) {
	for i := range keys {
		if q.Offer(fmt.Sprint(tenant, i), size, 0) {
			fitted++
		}
	}
	return fitted
}

func TestTenantsTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := byLetter()
		offer(q, "a", 6, 0)
		offer(q, "b", 2, 0)
		var turns strings.Builder
		go q.Run(t.Context(), Workers{Shared: 1}, func(ctx context.Context, _ string, _ int) { turns.WriteString(fair.TenantOf(ctx)) })
		synctest.Wait()
		assert.Equal(t, "ababaaaa", turns.String())
		assert.Empty(t, q.lanes)
	})
}

func TestOneTenantCannotFillThePlacesOrTheBytes(t *testing.T) {
	q := byLetter()
	assert.Equal(t, 5, offer(q, "a", 100, 100))
	assert.Equal(t, 2, offer(q, "b", 100, 100))
	assert.Equal(t, (100-7)/2, offer(q, "c", 100, 0))
	assert.Equal(t, 1, offer(q, "d", 1, 100))

	q.Forget("b0")
	q.Forget("b1")
	assert.Equal(t, 2, offer(q, "e", 100, 100))
}

func TestStuckTenantsLeaveWorkersToOthersAndToBulkWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := byLetter()
		var mu sync.Mutex
		begun := map[string]int{}
		go q.Run(t.Context(), Workers{Shared: 4, Spare: 2}, func(ctx context.Context, key string, _ int) {
			mu.Lock()
			begun[fair.TenantOf(ctx)]++
			mu.Unlock()
			if key[0] <= 'b' {
				<-ctx.Done()
			}
		})
		for _, tenant := range []string{"a", "b", "c"} {
			offer(q, tenant, 10, 0)
			synctest.Wait()
		}
		for i := range 200 {
			q.PutLast(t.Context(), fmt.Sprint("d", i), 0)
		}
		synctest.Wait()
		assert.Equal(t, map[string]int{"a": 4, "b": 1, "c": 10, bulkTenant: 200}, begun)
	})
}

func TestAWorkerCanPutItsKeyBackInAFullQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := byLetter()
		q.Offer("again", 100, 0)
		go q.Run(t.Context(), Workers{Shared: 1}, func(ctx context.Context, _ string, _ int) { <-ctx.Done() })
		synctest.Wait()
		assert.Equal(t, 5, offer(q, "a", 10, 100))
		assert.True(t, q.Offer("again", 100, 0))
	})
}
