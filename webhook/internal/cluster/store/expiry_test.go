package store

import (
	"fmt"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kubetest"
)

func TestAnExceptionAppliesUntilItsTimeIsUp(t *testing.T) {
	for source, spec := range map[*Source]string{
		&Exceptions:    `{"exceptions": [{"policyName": "p", "ruleNames": ["r"]}], "match": {"any": [{"resources": {"kinds": ["Pod"]}}]}}`,
		&CELExceptions: `{"policyRefs": [{"name": "p", "kind": "ValidatingPolicy"}]}`,
	} {
		synctest.Test(t, func(t *testing.T) {
			collection, created, version := source.Resource.Path("", ""), time.Now(), 1
			cluster, client := kubetest.ConnectWatched(t, nil)
			var removals atomic.Int32
			s := New(Config{
				Client: client, ExceptionNamespaces: []string{"*"}, RequirementsChanged: func() {}, RecordChanged: func(engine.PolicyID) {}, Log: slog.New(slog.DiscardHandler),
				Replaced: func(_ engine.PolicyID, old, next *engine.Policy) {
					if old != nil && next == nil {
						removals.Add(1)
					}
				},
			})
			label := func(key, value string) {
				version++
				cluster.Put(collection, fmt.Sprintf(`{"apiVersion": "%s/%s", "kind": "PolicyException", "spec": %s, "metadata": {"name": "e", "namespace": "shop",
					"uid": "u", "generation": 1, "resourceVersion": "%d", "creationTimestamp": %q, "labels": {%q: %q}}}`,
					source.Resource.Group, source.Resource.Version, spec, version, created.Format(time.RFC3339), key, value))
			}
			limit := func(value string) { label("cleanup.kyverno.io/ttl", value) }
			appliesAt := func(age time.Duration) bool {
				time.Sleep(time.Until(created.Add(age)))
				synctest.Wait()
				return s.Current().All.Len() == 1
			}

			limit("1999-12-31")
			go s.Run(t.Context())
			assert.False(t, appliesAt(time.Second), "it had expired when it was listed")

			limit("10s")
			assert.True(t, appliesAt(10*time.Second-1))
			assert.False(t, appliesAt(10*time.Second))
			assert.EqualValues(t, 1, removals.Load(), "scans hear of it as of a deletion")
			assert.Zero(t, s.TenantBytes())

			limit("20s")
			assert.True(t, appliesAt(15*time.Second), "it is extended after its end")
			limit("30s")
			assert.True(t, appliesAt(25*time.Second), "it is extended before its end")
			label("team", "a")
			assert.True(t, appliesAt(35*time.Second), "the label is removed")
			limit("5s")
			assert.False(t, appliesAt(36*time.Second), "it is cut short")
			limit("1h")
			assert.True(t, appliesAt(37*time.Second))
			limit("soon")
			assert.False(t, appliesAt(38*time.Second), "the label cannot be read")

			limit("1h")
			cluster.Delete(collection)
			assert.False(t, appliesAt(39*time.Second))
			assert.Empty(t, s.expiries)
		})
	}
}
