package lookup

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"path"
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

func hostOf(t *testing.T, server kubetest.Server) *Host {
	client := kubetest.Connect(t, server)
	h := New(t.Context(), Config{Client: client, Discovery: kube.NewDiscovery(client), Log: slog.New(slog.DiscardHandler)})
	h.calls.services.clients = map[string]*http.Client{"": {Transport: server}}
	return h
}

// sizedConfigMap has exactly size bytes, also after [kube.WithType].
func sizedConfigMap(name string, size int) string {
	const form = `{"apiVersion":"v1","data":{"a":"%s"},"kind":"ConfigMap","metadata":{"name":%q,"resourceVersion":"1"}}`
	return fmt.Sprintf(form, strings.Repeat("x", size-len(fmt.Sprintf(form, "", name))), name)
}

func TestAnAPICallsAnswerIsBounded(t *testing.T) {
	const most = 8 << 20
	size := most
	h := hostOf(t, func(*http.Request) (int, string) { return http.StatusOK, sizedConfigMap("a", size) })
	query := engine.Query{Type: engine.QueryAPICall, URL: "/api/v1/namespaces/shop/configmaps/a"}
	data, err := h.Lookup(t.Context(), query)
	require.NoError(t, err)
	assert.Equal(t, most, len(data.JSON()))

	size++
	_, err = h.Lookup(t.Context(), query)
	assert.ErrorContains(t, err, "over the limit")
}

func TestCallsPastTheirShareWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var started atomic.Int32
		release := make(chan struct{})
		h := hostOf(t, func(*http.Request) (int, string) {
			started.Add(1)
			<-release
			return http.StatusOK, "{}"
		})
		const each = 30
		// Each step adds to the calls that hang.
		steps := []struct {
			query engine.Query
			begin int
		}{
			{engine.Query{Type: engine.QueryAPICall, URL: "/apis/one/v1/#"}, 8},
			{engine.Query{Type: engine.QueryAPICall, URL: "/apis/group#/v1"}, 12 - 8},
			{engine.Query{Type: engine.QueryAPICall, URL: "/apis/tenant#/v1", Policy: engine.PolicyID{Namespace: "shop"}}, 3},
			{engine.Query{Type: engine.QueryAPICall, URL: "/apis/other#/v1", Policy: engine.PolicyID{Namespace: "bank"}}, 4 - 3},
			{engine.Query{Type: engine.QueryService, URL: "memory://one/#"}, 8},
			{engine.Query{Type: engine.QueryService, URL: "memory://host#/"}, 24 - 8},
		}
		for _, step := range steps {
			before := started.Load()
			for i := range each {
				query := step.query
				query.URL = strings.Replace(query.URL, "#", fmt.Sprint(i), 1)
				go func() {
					_, err := h.Lookup(t.Context(), query)
					assert.NoError(t, err)
				}()
			}
			synctest.Wait()
			assert.EqualValues(t, step.begin, started.Load()-before, step.query.URL)
		}
		close(release)
		synctest.Wait()
		assert.EqualValues(t, each*len(steps), started.Load())
	})
}

func TestAConfigMapThatDoesNotFitTheCacheIsReadEachTime(t *testing.T) {
	for size, most := range map[int]int{200: 128, 1_000_000: 8} {
		synctest.Test(t, func(t *testing.T) {
			var gets, dropped atomic.Int32
			h := hostOf(t, func(r *http.Request) (int, string) {
				if name, isList := strings.CutPrefix(r.URL.Query().Get("fieldSelector"), "metadata.name="); isList {
					return http.StatusOK, kubetest.List(sizedConfigMap(name, size))
				}
				gets.Add(1)
				return http.StatusOK, sizedConfigMap(path.Base(r.URL.Path), size)
			})
			h.config.Dropped = func(cache string) {
				assert.Equal(t, "configmaps", cache)
				dropped.Add(1)
			}
			h.Need([]engine.Query{{Type: engine.QueryConfigMap}})
			namespace := "shop"
			getsForTwoLookUps := func(number int) int32 {
				for range 2 {
					data, err := h.Lookup(t.Context(), engine.Query{Type: engine.QueryConfigMap, Namespace: namespace, Name: fmt.Sprint(number)})
					require.NoError(t, err)
					require.Equal(t, size, len(data.JSON()))
					synctest.Wait()
				}
				return gets.Swap(0)
			}
			for i := range most {
				require.EqualValues(t, 1, getsForTwoLookUps(i))
			}
			assert.Zero(t, dropped.Load())
			assert.EqualValues(t, 2, getsForTwoLookUps(most))
			assert.NotZero(t, dropped.Load())
			assert.Zero(t, getsForTwoLookUps(0))

			namespace = "bank"
			assert.EqualValues(t, 1, getsForTwoLookUps(0), "another namespace still has room")
		})
	}
}

func TestTargetsAndGlobalEntriesAreWholeOrAnError(t *testing.T) {
	const half = 8 << 20
	entry := `{"metadata": {"name": "e", "resourceVersion": "1"}, "spec": {"kubernetesResource": {"version": "v1", "resource": "configmaps"}}}`
	for excess := range 2 {
		objects := kubetest.List(sizedConfigMap("a", half), sizedConfigMap("b", half+excess))
		synctest.Test(t, func(t *testing.T) {
			h := hostOf(t, func(r *http.Request) (int, string) {
				if path.Base(r.URL.Path) == kube.GlobalContextEntries.Name {
					return http.StatusOK, kubetest.List(entry)
				}
				return http.StatusOK, objects
			})
			for _, query := range []engine.Query{{Type: engine.QueryResources, APIVersion: "v1", Kind: "ConfigMap"}, {Type: engine.QueryGlobalContext, Name: "e"}} {
				if data, err := h.Lookup(t.Context(), query); excess > 0 {
					assert.ErrorContains(t, err, "over the limit of 16 MiB", query.Type)
				} else if assert.NoError(t, err, query.Type) {
					assert.Equal(t, 2*half+len("[,]"), len(data.JSON()), query.Type)
				}
			}
		})
	}
}

func TestAGlobalEntryIsRefreshedAtMostOnceASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int32
		h := hostOf(t, func(*http.Request) (int, string) { return http.StatusOK, fmt.Sprint(calls.Add(1)) })
		spec, err := parseEntry([]byte(`{"spec": {"apiCall": {"urlPath": "/version", "refreshInterval": "1ms"}}}`))
		require.NoError(t, err)
		entry := h.startFilling(spec)
		time.Sleep(2500 * time.Millisecond)
		data, err := entry.get(t.Context(), "")
		require.NoError(t, err)
		assert.Equal(t, "3", string(data.JSON()))
	})
}

func TestEachSortOfCallReadsFewLongAnswersAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := hostOf(t, func(*http.Request) (int, string) { return http.StatusOK, sizedConfigMap("a", 600<<10) })
		for _, c := range []struct {
			query engine.Query
			share share
			most  int
		}{
			{engine.Query{Type: engine.QueryAPICall, URL: "/a"}, h.calls.apiCalls, 2},
			{engine.Query{Type: engine.QueryAPICall, URL: "/a", Policy: engine.PolicyID{Namespace: "shop"}}, h.calls.tenantCalls, 1},
			{engine.Query{Type: engine.QueryService, URL: "memory://one/"}, h.calls.serviceCalls, 2},
		} {
			ask := func() error {
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				_, err := h.Lookup(ctx, c.query)
				return err
			}
			for range c.most {
				require.NoError(t, ask())
				require.True(t, c.share.longAnswers.TryAcquire(1))
			}
			assert.ErrorIs(t, ask(), context.DeadlineExceeded, "%+v", c.query)
		}
	})
}
