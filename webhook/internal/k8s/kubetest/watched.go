package kubetest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"testing"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// Watched is an API server whose watches see changes. It holds at most one object in each collection.
type Watched struct {
	writes Server

	mu      sync.Mutex
	objects map[string]string // by the collection's path
	watches map[string]*io.PipeWriter
}

// ConnectWatched returns an empty server and a client of it. writes answers every call but a GET.
func ConnectWatched(t *testing.T, writes Server) (*Watched, *kube.Client) {
	t.Helper()
	w := &Watched{writes: writes, objects: map[string]string{}, watches: map[string]*io.PipeWriter{}}
	return w, connect(t, w)
}

// Put replaces a collection's object, and tells its newest watch.
func (w *Watched) Put(collection, object string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.objects[collection] = object
	w.announce(collection, "MODIFIED")
}

// Delete removes a collection's object, and tells its newest watch.
func (w *Watched) Delete(collection string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.announce(collection, "DELETED")
	delete(w.objects, collection)
}

func (w *Watched) announce(collection, change string) {
	if watch := w.watches[collection]; watch != nil {
		_, _ = fmt.Fprintf(watch, `{"type": %q, "object": %s}`, change, w.objects[collection]) // The watch may have ended.
	}
}

// RoundTrip implements [http.RoundTripper].
func (w *Watched) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodGet {
		return w.writes.RoundTrip(r)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if !r.URL.Query().Has("watch") {
		return Server(w.list).RoundTrip(r)
	}
	events, watch := io.Pipe()
	context.AfterFunc(r.Context(), func() { watch.CloseWithError(r.Context().Err()) })
	w.watches[r.URL.Path] = watch
	return &http.Response{StatusCode: http.StatusOK, Body: events}, nil
}

func (w *Watched) list(r *http.Request) (int, string) {
	return http.StatusOK, List(w.objects[r.URL.Path])
}
