package server

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/serving/certs"
	"github.com/stile-policy/stile/webhook/internal/testenv/reviews"
)

// policyTemplate denies a Pod named "bad-*" and labels every Pod, in its own name.
const policyTemplate = `
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: NAME}
spec:
  validationFailureAction: Enforce
  failurePolicy: FAILURE
  rules:
  - name: label
    match: {any: [{resources: {kinds: [Pod], names: ["*"]}}]}
    mutate: {patchStrategicMerge: {metadata: {labels: {NAME: "{{ request.object.metadata.name }}"}}}}
  - name: name
    match: {any: [{resources: {kinds: [Pod], names: ["*"]}}]}
    validate: {pattern: {metadata: {name: "!bad-*"}}}
  - name: look-up
    match: {any: [{resources: {kinds: [Pod], namespaces: [selected], namespaceSelector: {matchLabels: {a: b}}}}]}
    validate: {pattern: {metadata: {name: "*"}}}
---`

func testPolicies(t testing.TB) *engine.Set {
	text := strings.NewReplacer("NAME", "strict", "FAILURE", "Fail").Replace(policyTemplate) +
		strings.NewReplacer("NAME", "lenient", "FAILURE", "Ignore").Replace(policyTemplate)
	policies, diagnostics := engine.Load("policies.yaml", []byte(text))
	require.NoError(t, diagnostics.Err())
	return engine.NewSet(policies...)
}

func podReview(namespace, name string, padding int) []byte {
	pod := fmt.Appendf(nil, `{"apiVersion":"v1","kind":"Pod","metadata":{"name":%q,"annotations":{"a":"%s"}}}`, name, strings.Repeat("x", padding))
	return reviews.CreatePod("uid-"+name, namespace, name, pod)
}

type fixture struct {
	*Server
	t       testing.TB
	address string
	client  *http.Client
}

func (f fixture) transport() *http.Transport { return f.client.Transport.(*http.Transport) }

func listen(t testing.TB) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	return listener
}

func start(t testing.TB, adjust ...func(*Config)) fixture { return startOn(t, listen(t), adjust...) }

func startOn(t testing.TB, listener net.Listener, adjust ...func(*Config)) fixture {
	pair, ca, err := certs.SelfSigned("")
	require.NoError(t, err)
	set := testPolicies(t)
	config := Config{
		Rulebook:         func() Rulebook { return Rulebook{Policies: set} },
		Certificate:      func() *tls.Certificate { return pair },
		MaxBodyBytes:     DefaultMaxBodyBytes,
		MaxInFlightBytes: DefaultMaxInFlightBytes,
		MaxConnections:   DefaultMaxConnections,
		Log:              slog.New(slog.DiscardHandler),
	}
	for _, change := range adjust {
		change(&config)
	}
	f := fixture{New(config), t, listener.Addr().String(), reviews.NewClient(ca)}
	f.poison = true
	served := make(chan error, 1)
	go func() { served <- f.Serve(listener) }()
	t.Cleanup(func() {
		f.client.CloseIdleConnections()
		assert.NoError(t, f.Shutdown(context.Background()))
		assert.NoError(t, <-served)
	})
	return f
}

func (f fixture) post(path string, review []byte) (reviews.Response, error) {
	return reviews.Post(f.client, "https://"+f.address+path, review)
}

type answer struct {
	status int
	body   string
	length int64
	closes bool
}

func (f fixture) read(response *http.Response, err error) answer {
	require.NoError(f.t, err)
	body, err := io.ReadAll(response.Body)
	require.NoError(f.t, err)
	require.NoError(f.t, response.Body.Close())
	return answer{response.StatusCode, string(body), response.ContentLength, response.Close}
}

func (f fixture) do(method, path string, body io.Reader) answer {
	request, err := http.NewRequest(method, "https://"+f.address+path, body)
	require.NoError(f.t, err)
	return f.read(f.client.Do(request))
}

// begin sends a request up to its body, and returns the connection and a way to read the answer.
func (f fixture) begin(path string, length int) (net.Conn, func() answer) {
	conn, err := tls.Dial("tcp", f.address, f.transport().TLSClientConfig)
	require.NoError(f.t, err)
	f.t.Cleanup(func() { _ = conn.Close() })
	fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: stile\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", path, length)
	replies := bufio.NewReader(conn)
	next := func() answer { return f.read(http.ReadResponse(replies, nil)) }
	require.Equal(f.t, http.StatusContinue, next().status)
	return conn, next
}
