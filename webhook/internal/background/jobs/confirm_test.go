package jobs

import (
	"fmt"
	"log/slog"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/kubetest"
)

func TestOnlyTheStoredObjectConfirmsARequest(t *testing.T) {
	pod := func(uid, version, more string) string {
		return fmt.Sprintf(`{"metadata": {"name": "web", "uid": %q, "resourceVersion": %q%s}, "spec": {"nodeName": "n"}}`, uid, version, more)
	}
	const absent, going, labelled = "", `, "deletionTimestamp": "2030-01-01T00:00:00Z"`, `, "labels": {"a": "b"}`
	create := func(uid string) string { return `"operation": "CREATE", "object": ` + pod(uid, "", "") }
	update := func(uid string) string {
		return `"operation": "UPDATE", "oldObject": ` + pod(uid, "1", "") + `, "object": ` + pod(uid, "1", labelled)
	}
	remove := func(uid string) string { return `"operation": "DELETE", "oldObject": ` + pod(uid, "1", "") }
	const evict = `"operation": "CREATE", "subResource": "eviction", "object": {"metadata": {"name": "web"}}`
	const bind = `"operation": "CREATE", "subResource": "binding", "object": {"target": {"name": "n"}}`
	a := pod("a", "1", "")
	for name, c := range map[string]struct {
		request, before, after string
		want                   bool
	}{
		"a creation":                     {create("a"), absent, a, true},
		"a creation with no uid":         {create(""), a, a, false},
		"a creation of a taken name":     {create("b"), a, a, false},
		"an update":                      {update("a"), a, pod("a", "2", labelled), true},
		"an update with no uid":          {update(""), a, pod("a", "2", labelled), false},
		"a deletion":                     {remove("a"), a, absent, true},
		"a graceful deletion":            {remove("a"), a, pod("a", "2", going), true},
		"a deletion and a replacement":   {remove("a"), a, pod("b", "2", ""), true},
		"a refused deletion":             {remove("a"), a, a, false},
		"a deletion of nothing":          {remove("a"), absent, absent, false},
		"a deletion of another uid":      {remove("b"), a, a, false},
		"a deletion of what was going":   {remove("a"), pod("a", "1", going), pod("a", "1", going), false},
		"an eviction":                    {evict, a, absent, true},
		"an eviction and a replacement":  {evict, a, pod("b", "2", ""), true},
		"an eviction of nothing":         {evict, absent, absent, false},
		"a binding":                      {bind, a, pod("a", "2", ""), true},
		"a binding that was there":       {bind, a, a, false},
		"a binding of the next namesake": {bind, a, pod("b", "2", ""), false},
	} {
		stored := c.before
		client := kubetest.Connect(t, func(*http.Request) (int, string) {
			if stored == absent {
				return http.StatusNotFound, `{"message": "pods \"web\" not found"}`
			}
			return http.StatusOK, stored
		})
		controller := New(Config{Env: &work.Env{Limits: work.NewLimits(1), Client: client, Policies: store.New(store.Config{}), Log: slog.New(slog.DiscardHandler)}})
		review := []byte(`{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {"uid": "1", "namespace": "shop", "name": "web",
			"kind": {"version": "v1", "kind": "Pod"}, "resource": {"version": "v1", "resource": "pods"}, ` + c.request + `}}`)
		var request engine.Request
		require.NoError(t, request.ParseReview(review), name)
		controller.await(request.Summary(), review, nil)

		stored = c.after
		isConfirmed := false
		controller.requests.Each(func(f *followUp) {
			_, err := controller.follow(t.Context(), f, &request)
			assert.NoError(t, err, name)
			isConfirmed = f.isConfirmed
		})
		assert.Equal(t, c.want, isConfirmed, name)
	}
}
