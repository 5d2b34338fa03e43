package jobs

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/metawatch"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/blob"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/kubetest"
)

// term is a leader with one policy, whose only work is to read each trigger.
type term struct {
	*leader
	t       *testing.T
	dropped chan string
}

var onlyPolicy = engine.PolicyID{Name: "p"}

func lead(t *testing.T, server kubetest.Server) term {
	client, dropped := kubetest.Connect(t, server), make(chan string, 10)
	// The ledger is empty, and takes any write.
	secrets := kubetest.Connect(t, func(r *http.Request) (int, string) {
		if r.Method == http.MethodGet && !strings.HasSuffix(r.URL.Path, "/secrets") {
			return http.StatusNotFound, `{"message": "secrets \"a\" not found"}`
		}
		return http.StatusOK, kubetest.List()
	})
	c := New(Config{Interval: time.Hour, Store: blob.Store{Client: secrets, Namespace: "stile"}, Env: &work.Env{
		Client: client, Discovery: kube.NewDiscovery(client), Policies: store.New(store.Config{}), Limits: work.NewLimits(1),
		Dropped: func(what string) { dropped <- what }, Log: slog.New(slog.DiscardHandler),
	}})
	c.table.policies[onlyPolicy] = &policy{id: onlyPolicy}
	go c.Lead(t.Context(), nil)
	synctest.Wait()
	return term{c.leader.Load(), t, dropped}
}

// see hands over a trigger, as a watch does.
func (l term) see(number int) {
	name := fmt.Sprint(number)
	trigger := kube.Reference{APIVersion: "v1", Kind: "ConfigMap", Namespace: "shop", Name: name, UID: name}
	l.putAfter(l.t.Context(), 0, taskKey{onlyPolicy, name}, task{trigger: trigger, causes: created})
}

func TestAFullShareOfTriggersHoldsUpNeitherTheWatchNorAnotherNamespace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const atOnce, waiting = 4, 10_000
		var readInShop, readElsewhere atomic.Int32
		release := make(chan struct{})
		l := lead(t, func(r *http.Request) (int, string) {
			if strings.Contains(r.URL.Path, "/shop/") {
				readInShop.Add(1)
				<-release
			} else {
				readElsewhere.Add(1)
			}
			return http.StatusNotFound, `{"message": "configmaps \"a\" not found"}`
		})
		for i := range atOnce {
			l.see(i)
		}
		synctest.Wait()
		for i := range waiting + 2 {
			l.see(atOnce + i)
		}
		l.put(t.Context(), taskKey{onlyPolicy, "other"}, task{trigger: kube.Reference{APIVersion: "v1", Kind: "ConfigMap", Namespace: "bank", Name: "a"}, causes: created})
		synctest.Wait()
		assert.EqualValues(t, atOnce, readInShop.Load())
		assert.EqualValues(t, 1, readElsewhere.Load())
		require.Len(t, l.dropped, 2)
		assert.Equal(t, "triggers", <-l.dropped)
		var sweeps []sweep
		l.sweeps.Each(func(s sweep) { sweeps = append(sweeps, s) })
		assert.Equal(t, []sweep{{causes: recheck, catchesUp: true}}, sweeps)

		close(release)
		time.Sleep(time.Minute)
		assert.EqualValues(t, atOnce+waiting, readInShop.Load())
		assert.Zero(t, l.Len())
	})
}

func TestWhatHadNoRoomIsLookedForInItsNamespaceAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked []string
		l := lead(t, func(r *http.Request) (int, string) {
			asked = append(asked, r.URL.Path)
			return http.StatusOK, kubetest.List()
		})
		_, err := l.Env.Discovery.Refresh(t.Context())
		require.NoError(t, err)
		configMaps := []engine.Trigger{{Version: "v1", Kind: "ConfigMap", Operation: engine.Create}}
		l.table.get(onlyPolicy).jobs = []job{{watched: configMaps}}

		l.leaveToSweep(taskKey{onlyPolicy, "a"}, task{trigger: kube.Reference{Namespace: "shop"}, causes: created}, "triggers", time.Second)
		time.Sleep(time.Minute)
		synctest.Wait()
		assert.Equal(t, []string{"/api/v1/namespaces/shop/configmaps"}, asked)
	})
}

func TestASweepKnowsOfAnUpdateInTheSecondOfTheCreation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const collection = "/api/v1/configmaps"
		server, client := kubetest.ConnectWatched(t, nil)
		served := kube.Served{Resource: kube.Resource{Version: "v1", Name: "configmaps"}, Verbs: []string{"watch"}}
		var seen metawatch.Object
		triggers := metawatch.New(client, metawatch.Handler{
			Changed: func(_ context.Context, _ *kube.Served, object metawatch.Object, _ *kube.Meta, _ bool) { seen = object },
			Listed:  func(kube.Resource) {},
		}, slog.New(slog.DiscardHandler))
		triggers.Watch(t.Context(), []kube.Served{served})
		defer triggers.Stop()
		synctest.Wait()

		for version, want := range []cause{created | missed, created | updated | missed} {
			server.Put(collection, fmt.Sprintf(`{"metadata": {"name": "a", "uid": "a", "resourceVersion": "%d", "creationTimestamp": "2000-01-01T00:00:00Z"}}`, version+2))
			synctest.Wait()
			s := sweep{since: seen.Written, catchesUp: true}
			found := s.taskFor(&policy{}, kube.Reference{}, seen.History, triggers.IsEdited(served.Resource, "a"))
			assert.Equal(t, want, found.causes&^checks)
		}
	})
}

func TestTriggersThatCannotWaitForAnotherTryAreLeftToASweep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const most = 5000
		l := lead(t, func(*http.Request) (int, string) { return http.StatusServiceUnavailable, "" })
		for i := range most {
			l.see(i)
		}
		synctest.Wait()
		require.Empty(t, l.dropped)
		assert.Zero(t, l.sweeps.Len())

		l.see(most)
		synctest.Wait()
		assert.Equal(t, most, l.delayed.Len())
		require.Len(t, l.dropped, 1)
		assert.Equal(t, "retries", <-l.dropped)
		var sweeps []sweep
		l.sweeps.Each(func(s sweep) { sweeps = append(sweeps, s) })
		assert.Equal(t, []sweep{{causes: recheck, catchesUp: true}}, sweeps)
	})
}
