package inflight

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

const megabyte = 1_000_000

// sizedHost answers with a megabyte: the same one each time if shared is set.
type sizedHost struct {
	shared engine.Data
	calls  int
}

func (h *sizedHost) Lookup(context.Context, engine.Query) (engine.Data, error) {
	h.calls++
	if h.shared.Size() > 0 {
		return h.shared, nil
	}
	return engine.ParseData([]byte(`"` + strings.Repeat("x", megabyte-2) + `"`))
}

func loanOf(pool *Pool, tenant string) *Loan {
	return &Loan{Pool: pool, Tenant: func() string { return tenant }}
}

func ask(ctx context.Context, loan *Loan, host engine.Host, method string) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	_, err := loan.Lookup(ctx, host, engine.Query{Type: engine.QueryAPICall, Method: method})
	return err
}

func TestATenantsAnswersWaitPastItsShareAndAnothersDoNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, host := NewPool(4*megabyte, 3*megabyte), new(sizedHost)
		greedy := loanOf(pool, "greedy")
		for range 2 + 3 { // Its share, and the overdraft.
			require.NoError(t, ask(t.Context(), greedy, host, http.MethodGet))
		}
		require.ErrorContains(t, ask(t.Context(), greedy, host, http.MethodGet), "more memory than its namespace's share")
		require.ErrorIs(t, ask(t.Context(), loanOf(pool, "greedy"), host, http.MethodGet), context.DeadlineExceeded)
		require.ErrorContains(t, ask(t.Context(), loanOf(pool, "greedy"), host, http.MethodPost), "not sent twice")

		other := loanOf(pool, "shop")
		require.NoError(t, ask(t.Context(), other, host, http.MethodGet))

		host.calls = 0
		waiter, done := loanOf(pool, "greedy"), make(chan error)
		go func() { done <- ask(t.Context(), waiter, host, http.MethodGet) }()
		synctest.Wait()
		greedy.Release()
		require.NoError(t, <-done)
		assert.Equal(t, 2, host.calls, "it waited without its answer")

		waiter.Release()
		other.Release()
		assert.True(t, pool.shares.Fits("any", 2*megabyte))
		assert.Zero(t, pool.overdrawn)
		assert.Empty(t, pool.answers)
	})
}

func TestASharedAnswerIsChargedOnceUntilItsLastHolderIsDone(t *testing.T) {
	pool, host := NewPool(0, 3*megabyte), new(sizedHost)
	host.shared, _ = host.Lookup(t.Context(), engine.Query{})
	loans := make([]*Loan, 100)
	for i := range loans {
		loans[i] = loanOf(pool, "shop")
		require.NoError(t, ask(t.Context(), loans[i], host, http.MethodGet))
	}
	for _, loan := range loans {
		assert.Equal(t, megabyte, pool.overdrawn)
		loan.Release()
	}
	assert.Zero(t, pool.overdrawn)
}

func TestALoanThatOthersAwaitDoesNotWaitForThem(t *testing.T) {
	pool, host := NewPool(0, 2*megabyte), new(sizedHost)
	require.NoError(t, ask(t.Context(), loanOf(pool, "shop"), host, http.MethodGet))
	awaited := loanOf(pool, "shop")
	awaited.IsAwaited = true
	require.NoError(t, ask(t.Context(), awaited, host, http.MethodGet))
	assert.ErrorContains(t, ask(t.Context(), awaited, host, http.MethodGet), "more memory")
}
