// Package testregistry runs go-containerregistry's registry on loopback.
package testregistry

import (
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"
)

// Options say what kind of registry to run.
type Options struct {
	HasReferrersAPI bool
	// Username and Password, if set, are needed for every request: as basic authentication, or for a token with UsesTokens.
	Username, Password string
	// UsesTokens asks for a bearer token from /token. Without a Username, anyone gets one.
	UsesTokens bool
	// Latency delays every answer.
	Latency time.Duration
}

// Registry is a running registry. Its own helpers need no credentials, have no latency and are not logged.
type Registry struct {
	// Host is its address, such as 127.0.0.1:5000.
	Host string

	t       testing.TB
	options Options
	store   http.Handler

	mu        sync.Mutex
	token     string
	requests  []string
	intercept Interceptor
}

// Interceptor sees a request first, and reports whether it has answered it.
type Interceptor func(http.ResponseWriter, *http.Request) bool

// Start runs a registry until the test ends.
func Start(t testing.TB, options Options) *Registry {
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)), registry.WithReferrersSupport(options.HasReferrersAPI))
	r := &Registry{t: t, options: options, store: store, token: rand.Text()}
	server := httptest.NewServer(http.HandlerFunc(r.serve))
	t.Cleanup(server.Close)
	r.Host = server.Listener.Addr().String()
	return r
}

// Requests lists the requests since the last Reset, each as "GET /v2/app/manifests/v1".
func (r *Registry) Requests() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// Count counts the Requests that contain part.
func (r *Registry) Count(part string) int {
	return len(slices.DeleteFunc(r.Requests(), func(request string) bool { return !strings.Contains(request, part) }))
}

// Reset empties the list of requests.
func (r *Registry) Reset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests = nil
}

// Intercept sets the interceptor, or with nil removes it.
func (r *Registry) Intercept(intercept Interceptor) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.intercept = intercept
}

// RevokeTokens makes the tokens that were given out worthless.
func (r *Registry) RevokeTokens() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.token = rand.Text()
}

// DockerConfig is the content of a pull Secret for the registry.
func (r *Registry) DockerConfig() []byte {
	return fmt.Appendf(nil, `{"auths":{%q:{"username":%q,"password":%q}}}`, r.Host, r.options.Username, r.options.Password)
}

func (r *Registry) serve(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	r.requests = append(r.requests, request.Method+" "+request.URL.Path)
	intercept, token := r.intercept, r.token
	r.mu.Unlock()
	select {
	case <-time.After(r.options.Latency):
	case <-request.Context().Done():
		return
	}
	if intercept != nil && intercept(w, request) {
		return
	}
	username, password, _ := request.BasicAuth()
	isKnown := r.options.Username == "" || username == r.options.Username && password == r.options.Password
	switch {
	case request.URL.Path == "/token" && isKnown:
		fmt.Fprintf(w, `{"token":%q,"expires_in":3600}`, token)
	case r.options.UsesTokens && request.Header.Get("Authorization") != "Bearer "+token:
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="http://%s/token",service="test"`, request.Host))
		w.WriteHeader(http.StatusUnauthorized)
	case !r.options.UsesTokens && !isKnown:
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
	default:
		r.store.ServeHTTP(w, request)
	}
}
