package server

import (
	"bytes"
	"net/http"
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
		s := startOnPipes(t, func(c *Config) {
			c.Rulebook = func() Rulebook { return Rulebook{Policies: engine.NewSet(policies...)} }
		})
		const short, long = 2, 500
		reply := func(items int) string {
			pod := `{"apiVersion":"v1","kind":"Pod","spec":{"l":[` + strings.Repeat("0,", items) + `0]}}`
			return s.do(http.MethodPost, "/validate", bytes.NewReader(reviews.CreatePod("u", "shop", "web", []byte(pod)))).body
		}
		for range runtime.GOMAXPROCS(0) {
			assert.Contains(t, reply(long), `"allowed":true`)
			require.NoError(t, s.slowQueue.Enter(t.Context(), "other"))
		}
		assert.Contains(t, reply(short), `"allowed":true`)
		assert.Contains(t, reply(long), "behind other slow requests")
	})
}
