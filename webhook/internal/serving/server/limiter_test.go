package server

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/base/fair"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/serving/inflight"
	"github.com/stile-policy/stile/webhook/internal/testenv/reviews"
)

const slowPolicy = `
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: slow, namespace: slow}
spec:
  validationFailureAction: Enforce
  rules:
  - name: search
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate: {pattern: {text: "*%sb*"}}
`

func TestAnOrdinaryReviewDoesNotWaitBehindSlowOnes(t *testing.T) {
	policies, diagnostics := engine.Load("slow.yaml", fmt.Appendf(nil, slowPolicy, strings.Repeat("a?", 1000)))
	require.NoError(t, diagnostics.Err())
	set := engine.NewSet(policies...)
	synctest.Test(t, func(t *testing.T) {
		s := startOnPipes(t, func(c *Config) {
			c.Rulebook = func() Rulebook { return Rulebook{Policies: set} }
			c.MaxBodyBytes, c.MaxInFlightBytes = 1<<20, 1<<20
		})
		s.slowQueue = fair.NewQueue(0) // As if it were always taken.
		post := func(namespace string) string {
			review := reviews.CreatePod("u", namespace, "web", []byte(`{"text":"`+strings.Repeat("a", 10_000)+`"}`))
			return s.do(http.MethodPost, "/validate", bytes.NewReader(review)).body
		}
		start := time.Now()
		var slow sync.WaitGroup
		for range 200 { // Together they would hold four times the memory.
			slow.Go(func() {
				assert.Regexp(t, `evaluation stopped: .*(behind other slow requests|all the memory)`, post("slow"))
			})
			synctest.Wait()
		}
		assert.Contains(t, post("shop"), `"allowed":true`)
		assert.Zero(t, time.Since(start))
		slow.Wait()
	})
}

type slowRegistry struct{}

func (slowRegistry) Lookup(ctx context.Context, _ engine.Query) (engine.Data, error) {
	return engine.Data{}, loop.StandAside(ctx)
}

func TestAReviewThatWaitsForARegistryLeavesRoomForOthers(t *testing.T) {
	const size, each = 1 << 20, 1 << 20 / 16
	gate := inflight.NewGate(size)
	for range size / each {
		waiting := limiter{gate: gate, host: slowRegistry{}, answers: inflight.Loan{Tenant: func() string { return "shop" }}}
		require.True(t, gate.TryGrow(&waiting.reservation, each))
		_, err := waiting.Lookup(t.Context(), engine.Query{Type: engine.QueryImages})
		require.NoError(t, err)
	}
	var other inflight.Reservation
	require.True(t, gate.TryGrow(&other, each))
	assert.False(t, other.IsOverdrawn())
}
