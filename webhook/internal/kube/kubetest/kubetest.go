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

	"github.com/stile-policy/stile/webhook/internal/kube"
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

var servers atomic.Int32

// Connect returns a client of the server, with no limit on its rate.
func Connect(t *testing.T, server Server) *kube.Client {
	t.Helper()
	// For a cluster without TLS settings, client-go uses the default transport.
	scheme := fmt.Sprint("memory", servers.Add(1))
	http.DefaultTransport.(*http.Transport).RegisterProtocol(scheme, server)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig, fmt.Appendf(nil, `{"current-context": "c",
		"contexts": [{"name": "c", "context": {"cluster": "c"}}], "clusters": [{"name": "c", "cluster": {"server": "%s://cluster"}}]}`, scheme), 0o600))
	client, err := kube.Connect(kubeconfig, "")
	require.NoError(t, err)
	return client.WithRate(math.MaxFloat64, 1)
}

// List is the answer to a list of these objects.
func List(objects ...string) string {
	return `{"metadata": {"resourceVersion": "1"}, "items": [` + strings.Join(objects, ",") + `]}`
}
