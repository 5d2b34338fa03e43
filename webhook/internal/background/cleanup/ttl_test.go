package cleanup

import (
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/cluster/rbac"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/kubetest"
	"github.com/stile-policy/stile/webhook/internal/k8s/ttl"
)

func TestObjectsThatDoNotFitAreListedAgain(t *testing.T) {
	const most = 50_000
	objects := make([]string, most+1)
	for i := range objects {
		objects[i] = fmt.Sprintf(`{"metadata":{"name":"%d","resourceVersion":"1","labels":{%q:"2100-01-01"}}}`, i, ttl.Label)
	}
	for excess := range 2 {
		synctest.Test(t, func(t *testing.T) {
			var lists atomic.Int32
			client := kubetest.Connect(t, func(*http.Request) (int, string) {
				if lists.Add(1) > 1 {
					return http.StatusOK, kubetest.List() // Reading them all again would only take time.
				}
				return http.StatusOK, kubetest.List(objects[:most+excess]...)
			})
			discovery, dropped, all := kube.NewDiscovery(client), make(chan string, 10), []string{"*"}
			_, err := discovery.Refresh(t.Context())
			require.NoError(t, err)
			reaper := Reaper{
				Env:     &work.Env{Discovery: discovery, Dropped: func(what string) { dropped <- what }, Log: slog.New(slog.DiscardHandler)},
				Deleter: client, Changed: loop.NewSignal(),
				Granted: func() *rbac.Granted {
					return &rbac.Granted{Rules: []rbac.Rule{{Groups: all, Resources: all, Verbs: all}}}
				},
			}
			go reaper.Lead(t.Context())

			time.Sleep(9 * time.Minute)
			assert.EqualValues(t, 1, lists.Load())
			time.Sleep(2 * time.Minute)
			assert.EqualValues(t, 1+excess, lists.Load())
			require.Len(t, dropped, excess)
			if excess > 0 {
				assert.Equal(t, "ttl", <-dropped)
			}
		})
	}
}

func TestReportsAreNotPolled(t *testing.T) {
	all, verbs := []string{"*"}, []string{"list", "delete", "watch"}
	catalog := &kube.Catalog{Served: []kube.Served{
		{Resource: kube.Resource{Version: "v1", Name: "configmaps"}, Verbs: verbs},
		{Resource: kube.Resource{Group: "wgpolicyk8s.io", Version: "v1alpha2", Name: "policyreports"}, Verbs: verbs},
	}}
	with := func(verbs ...string) (names []string) {
		for _, kind := range expirable(catalog, &rbac.Granted{Rules: []rbac.Rule{{Groups: all, Resources: all, Verbs: verbs}}}) {
			names = append(names, kind.resource.Name)
		}
		return names
	}
	assert.Equal(t, []string{"configmaps"}, with("list", "delete"))
	assert.Equal(t, []string{"configmaps", "policyreports"}, with(verbs...))
}
