package pathsecret

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/kubetest"
)

const overlap = time.Minute

var (
	first, second = key(bytes.Repeat([]byte{1}, keyBytes)), key(bytes.Repeat([]byte{2}, keyBytes))

	secrets    = kube.Secrets.Path("stile-system", "")
	validating = kube.ValidatingWebhooks.Path("", "")
	mutating   = kube.MutatingWebhooks.Path("", "")
)

// fixture is a keeper that watches an API server. A write is recorded, and not stored.
type fixture struct {
	*Keeper
	t   *testing.T
	api *kubetest.Watched

	version int
	writing sync.Mutex
	writes  []write
}

type write struct {
	method string
	secret secret
}

func withKeeper(t *testing.T, test func(*testing.T, *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t}
		api, client := kubetest.ConnectWatched(t, f.record)
		f.api = api
		f.Keeper = New(Config{
			Client: client, Secret: kube.Key{Namespace: "stile-system", Name: "stile-path"}, Overlap: overlap,
			Configurations: []kube.Selection{{Resource: kube.ValidatingWebhooks, Name: "validating"}, {Resource: kube.MutatingWebhooks, Name: "mutating"}},
			IsOurs:         func(meta *kube.Meta) bool { return meta.Labels["owner"] == "" },
			Changed:        func() {}, Log: slog.New(slog.DiscardHandler),
		})
		require.False(t, f.IsLoaded())
		require.False(t, f.takes(open), "nothing is listed yet")
		go f.Watch(t.Context())
		synctest.Wait()
		require.True(t, f.IsLoaded())
		test(t, f)
	})
}

func (f *fixture) record(r *http.Request) (int, string) {
	f.writing.Lock()
	defer f.writing.Unlock()
	w := write{method: r.Method}
	assert.NoError(f.t, json.NewDecoder(r.Body).Decode(&w.secret))
	f.writes = append(f.writes, w)
	return http.StatusOK, "{}"
}

func (f *fixture) writesAfter(wait time.Duration) []write {
	time.Sleep(wait)
	synctest.Wait()
	f.writing.Lock()
	defer f.writing.Unlock()
	return f.writes
}

func (f *fixture) put(collection, object string) {
	f.api.Put(collection, object)
	synctest.Wait()
}

func (f *fixture) delete(collection string) {
	f.api.Delete(collection)
	synctest.Wait()
}

// store writes the Secret as if it had just been rotated.
func (f *fixture) store(k key, format string) {
	f.version++
	s := secret{Meta: kube.Meta{
		Namespace: "stile-system", Name: "stile-path", ResourceVersion: fmt.Sprint(f.version),
		Annotations: map[string]string{formatAnnotation: format, rotatedAnnotation: time.Now().Format(time.RFC3339)},
	}}
	s.Data.Key = k
	text, err := json.Marshal(s)
	require.NoError(f.t, err)
	f.put(secrets, string(text))
}

// register writes a webhook for each prefix: a URL if it validates, and a Service's path if it mutates.
func (f *fixture) register(collection string, prefixes ...string) {
	name, clientConfig := "validating", `{"url": "https://stile:9443%s/validate"}`
	if collection == mutating {
		name, clientConfig = "mutating", `{"service": {"path": "%s/mutate"}}`
	}
	var webhooks []string
	for _, prefix := range prefixes {
		webhooks = append(webhooks, `{"clientConfig": `+fmt.Sprintf(clientConfig, prefix)+`}`)
	}
	f.version++
	f.put(collection, fmt.Sprintf(`{"metadata": {"name": %q, "resourceVersion": "%d"}, "webhooks": [%s]}`, name, f.version, strings.Join(webhooks, ",")))
}

func (f *fixture) takes(prefix string) bool {
	route, ok := f.Strip(prefix + "/validate")
	return ok && route == "/validate"
}
