// Package registry runs a slow image registry on loopback, and fills it with images that cosign has signed.
package registry

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"
)

// Registry is one store at two addresses. The public one is slow and keeps a log.
// Images are pushed and signed through the other, so that the log has only their readers.
type Registry struct {
	public, private *httptest.Server

	mu    sync.Mutex
	calls Calls
}

// Calls counts the requests in a registry's log.
type Calls struct {
	All int
	// Tags are requests for the manifest that has an image's tag.
	Tags int
	// Signatures are requests for the manifest that lists an image's signatures. A verification needs one.
	Signatures int
}

// Start starts an empty registry, which holds back each request for latency.
func Start(latency time.Duration) *Registry {
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)), registry.WithReferrersSupport(true))
	r := &Registry{private: httptest.NewServer(store)}
	r.public = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.count(request.URL.Path)
		time.Sleep(latency)
		store.ServeHTTP(w, request)
	}))
	return r
}

// Stop waits for the requests in flight.
func (r *Registry) Stop() {
	r.public.Close()
	r.private.Close()
}

// TakeCalls returns the calls since it was last called.
func (r *Registry) TakeCalls() Calls {
	r.mu.Lock()
	defer r.mu.Unlock()
	calls := r.calls
	r.calls = Calls{}
	return calls
}

func (r *Registry) count(path string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls.All++
	switch {
	case strings.HasSuffix(path, "/manifests/"+tag):
		r.calls.Tags++
	case strings.HasSuffix(path, ".sig"):
		r.calls.Signatures++
	}
}
