package store

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/kubetest"
)

const denies = `"validate": {"deny": {}}`

func stored(name string, version, generation int, rule string) string {
	return fmt.Sprintf(`{"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": %q, "uid": "u", "resourceVersion": "%d", "generation": %d},
		"spec": {"rules": [{"name": "r", "match": {"any": [{"resources": {"kinds": ["ConfigMap"]}}]}, %s}]}}`, name, version, generation, rule)
}

func TestOnlyAnEditOfItsSpecReplacesAPolicy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const collection = "/apis/kyverno.io/v1/clusterpolicies"
		id := ClusterPolicies.id(kube.Key{Name: "p"})
		cluster, client := kubetest.ConnectWatched(t, nil)
		s := newStore(client)
		var replacements atomic.Int32
		s.config.Replaced = func(engine.PolicyID, *engine.Policy, *engine.Policy) { replacements.Add(1) }
		go s.Run(t.Context())
		time.Sleep(time.Second)
		put := func(text string) *engine.Policy {
			cluster.Put(collection, text)
			synctest.Wait()
			record, _ := s.Record(id)
			return record.Policy
		}
		first := put(stored("p", 2, 1, denies))
		before := s.Current().All
		assert.Same(t, first, put(stored("p", 3, 1, denies)))
		assert.NotSame(t, first, put(stored("p", 4, 2, `"validate": {"message": "new", "deny": {}}`)))
		assert.EqualValues(t, 2, replacements.Load())
		assert.Equal(t, []*engine.Policy{first}, slices.Collect(before.All()), "a request keeps the set that it began with")

		put(stored("p", 5, 3, `"validate": {"pattern": {"a": "{{ ( }}"}}`))
		assert.Equal(t, 1, s.Broken())
		assert.Equal(t, 1, s.Current().All.Len(), "it stays, to follow its failure policy")

		cluster.Delete(collection)
		synctest.Wait()
		assert.Zero(t, s.Current().All.Len())
		assert.Empty(t, s.Requirements())
	})
}

func TestNoSetIsGivenUntilEveryKindIsListed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var isMended atomic.Bool
		s := newStore(kubetest.Connect(t, func(r *http.Request) (int, string) {
			switch {
			case strings.HasSuffix(r.URL.Path, "/clusterpolicies"):
				return http.StatusOK, kubetest.List(stored("a", 1, 1, denies), stored("b", 1, 1, denies))
			case strings.HasSuffix(r.URL.Path, "/policies") && !isMended.Load():
				return http.StatusInternalServerError, ""
			}
			return http.StatusOK, kubetest.List()
		}))
		go s.Run(t.Context())
		time.Sleep(time.Minute)
		assert.Nil(t, s.Current())
		assert.Equal(t, 1, s.StaleKinds())

		isMended.Store(true)
		time.Sleep(time.Minute)
		require.NotNil(t, s.Current())
		assert.Equal(t, 2, s.Current().All.Len())
		assert.Len(t, s.Requirements(), 1, "the two ask for the same")
		assert.Zero(t, s.StaleKinds())
	})
}

func TestSeenMovesThatCannotBeReadAreBeforeEveryMove(t *testing.T) {
	for text, want := range map[string]seenMoves{"812-0-790-3": {812, 0, 790, 3}, "": {}, "5-x-7": {5, 0, 7}, "1-2-3-4-5": {1, 2, 3, 4}} {
		assert.Equal(t, want, parseSeenMoves(text), text)
	}
}
