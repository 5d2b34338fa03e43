// Package kubetest is an API server for tests. It opens no socket, so it works under testing/synctest.
package kubetest

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// Server answers every call but discovery, which shows only ConfigMaps, and watches, which stay silent.
type Server func(*http.Request) (status int, body string)

const discovery = `{"kind": "APIGroupDiscoveryList", "items": [{"metadata": {}, "versions": [{"version": "v1", "resources": [
	{"resource": "configmaps", "responseKind": {"kind": "ConfigMap"}, "scope": "Namespaced", "verbs": ["get", "list", "watch", "delete"]}]}]}]}`

// RoundTrip implements [http.RoundTripper].
func (s Server) RoundTrip(r *http.Request) (*http.Response, error) {
	var body string
	status := http.StatusOK
	switch {
	case r.URL.Query().Has("watch"):
		events, end := io.Pipe()
		context.AfterFunc(r.Context(), func() { end.CloseWithError(r.Context().Err()) })
		return &http.Response{StatusCode: status, Body: events}, nil
	case r.URL.Path == "/api":
		body = discovery
	case r.URL.Path == "/apis":
		body = `{"kind": "APIGroupDiscoveryList"}`
	default:
		status, body = s(r)
	}
	return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(body))}, nil
}

// inMemory takes the place of the network. It is an auth provider, because client-go puts that around every transport of a client.
type inMemory struct{ server http.RoundTripper }

func (m inMemory) WrapTransport(http.RoundTripper) http.RoundTripper { return m.server }
func (inMemory) Login() error                                        { return nil }

var servers atomic.Int32

// Connect returns a client of the server, with no limit on its rate.
func Connect(t *testing.T, server Server) *kube.Client {
	t.Helper()
	return connect(t, server)
}

func connect(t *testing.T, server http.RoundTripper) *kube.Client {
	t.Helper()
	name := fmt.Sprint("memory", servers.Add(1))
	require.NoError(t, rest.RegisterAuthProviderPlugin(name, func(string, map[string]string, rest.AuthProviderConfigPersister) (rest.AuthProvider, error) {
		return inMemory{server}, nil
	}))
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig, fmt.Appendf(nil, `{"current-context": "c",
		"contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}], "users": [{"name": "u", "user": {"auth-provider": {"name": %q}}}],
		"clusters": [{"name": "c", "cluster": {"server": "https://cluster.invalid"}}]}`, name), 0o600))
	client, err := kube.Connect(kubeconfig, "")
	require.NoError(t, err)
	return client.WithRate(math.MaxFloat64, 1)
}

// List is the answer to a list of these objects.
func List(objects ...string) string {
	return `{"metadata": {"resourceVersion": "1"}, "items": [` + strings.Join(objects, ",") + `]}`
}
