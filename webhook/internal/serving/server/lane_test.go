package server

import (
	"bytes"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/testenv/reviews"
)

func TestOneLongEvaluationRunsForEachProcessor(t *testing.T) {
	policies, diagnostics := engine.Load("policy.yaml", []byte(`{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p},
		spec: {validationFailureAction: Enforce, rules: [{name: r, match: {resources: {kinds: [Pod]}},
		validate: {foreach: [{list: request.object.spec.l, foreach: [{list: request.object.spec.l, pattern: {kind: Pod}}]}]}}]}}`))
	require.NoError(t, diagnostics.Err())
	synctest.Test(t, func(t *testing.T) {
		s := New(Config{
			Rulebook:     func() Rulebook { return Rulebook{Policies: engine.NewSet(policies...)} },
			MaxBodyBytes: DefaultMaxBodyBytes, MaxInFlightBytes: DefaultMaxInFlightBytes, Log: slog.New(slog.DiscardHandler),
		})
		const short, long = 2, 500
		reply := func(items int) string {
			pod := `{"apiVersion":"v1","kind":"Pod","spec":{"l":[` + strings.Repeat("0,", items) + `0]}}`
			recorder := httptest.NewRecorder()
			s.ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, "/validate", bytes.NewReader(reviews.CreatePod("u", "shop", "web", []byte(pod)))))
			return recorder.Body.String()
		}
		for range runtime.GOMAXPROCS(0) {
			assert.Contains(t, reply(long), `"allowed":true`)
			require.NoError(t, s.slowQueue.Enter(t.Context(), "other"))
		}
		assert.Contains(t, reply(short), `"allowed":true`)
		assert.Contains(t, reply(long), "behind other slow requests")
	})
}
