package work

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"sync"

	"k8s.io/utils/lru"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// rememberedWrites outlasts any lag of a watch that is not broken.
const rememberedWrites = 4096

// Writer writes objects for policies, and can tell its own writes when a watch shows them.
// It goes by the version that a write gave, since anyone can take a field manager's name.
type Writer struct {
	client *kube.Client
	wait   func(context.Context) error

	// underWay has, for each Place that is being written, a channel that is closed when that ends.
	underWay sync.Map
	// lineages has the *Lineage of the last write to each Place.
	lineages *lru.Cache

	mu       sync.Mutex
	versions map[version]bool
	order    []version
}

// Place is where an object is, in any version of its resource.
type Place struct {
	Group, Resource string
	kube.Key
}

// PlaceOf returns an object's place.
func PlaceOf(resource kube.Resource, key kube.Key) Place {
	return Place{resource.Group, resource.Name, key}
}

type version struct{ uid, resourceVersion string }

// NewWriter takes a client that does not wait by itself, and the function that holds each write to the write rate.
func NewWriter(client *kube.Client, wait func(context.Context) error) *Writer {
	return &Writer{client: client, wait: wait, versions: map[version]bool{}, lineages: lru.New(rememberedWrites)}
}

// Write creates (POST), replaces (PUT) or applies (PATCH) an object, and returns its metadata.
func (w *Writer) Write(ctx context.Context, method string, resource kube.Resource, key kube.Key, subresource string, object []byte) (*kube.Meta, error) {
	call := kube.Call{Method: method, Path: resource.Path(key.Namespace, key.Name), Body: object}
	if method == http.MethodPost {
		call.Path = resource.Path(key.Namespace, "")
	} else if subresource != "" {
		call.Path += "/" + url.PathEscape(subresource)
	}
	call.Path += "?fieldManager=" + kube.Manager
	if method == http.MethodPatch {
		call.Path, call.ContentType = call.Path+"&force=true", "application/apply-patch+yaml"
	}
	place, lineage := PlaceOf(resource, key), lineageOf(ctx)
	if !lineage.mayWrite() {
		return nil, ErrLoop
	}
	if err := w.wait(ctx); err != nil {
		return nil, err
	}
	end := w.begin(place)
	defer end()
	w.lineages.Add(place, lineage)
	var written kube.Object
	answer, err := w.client.Do(ctx, call)
	if err == nil {
		err = json.Unmarshal(answer, &written)
		w.remember(version{written.Meta.UID, written.Meta.ResourceVersion})
	} else {
		lineage.didNotWrite()
	}
	return &written.Meta, err
}

// LineageAt gives what led to the writer's last write to a place, or nil if that is forgotten.
func (w *Writer) LineageAt(place Place) *Lineage {
	found, _ := w.lineages.Get(place)
	lineage, _ := found.(*Lineage)
	return lineage
}

// begin lets one write to a place run at a time.
func (w *Writer) begin(place Place) (end func()) {
	done := make(chan struct{})
	for {
		other, isBusy := w.underWay.LoadOrStore(place, done)
		if !isBusy {
			return func() {
				w.underWay.Delete(place)
				close(done)
			}
		}
		<-other.(chan struct{})
	}
}

func (w *Writer) remember(v version) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.versions[v] = true
	w.order = append(w.order, v)
	if len(w.order) > rememberedWrites {
		delete(w.versions, w.order[0])
		w.order = w.order[1:]
	}
}

// Wrote reports whether this version of an object is the writer's. A watch can
// show a write before its answer has come, so it waits for one that is under way.
func (w *Writer) Wrote(resource kube.Resource, meta *kube.Meta) bool {
	if done, isBusy := w.underWay.Load(PlaceOf(resource, meta.Key())); isBusy {
		<-done.(chan struct{})
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.versions[version{meta.UID, meta.ResourceVersion}]
}
