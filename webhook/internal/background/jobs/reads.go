package jobs

import (
	"context"
	"encoding/json"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/cluster/rbac"
	"github.com/stile-policy/stile/webhook/internal/k8s/apipath"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// source is objects that a rule has read. An empty namespace or name is any.
type source struct {
	kube.Resource
	Key kube.Key
}

func (s source) covers(resource kube.Resource, key kube.Key) bool {
	return s.Resource == resource && (s.Key.Namespace == "" || s.Key.Namespace == key.Namespace) && (s.Key.Name == "" || s.Key.Name == key.Name)
}

// readRecorder is a host that notes what was read, so that a copy can follow its source.
type readRecorder struct {
	work.FailureRecorder
	env *work.Env
	// followsCalls is set for CEL, in which any call may be for a source.
	followsCalls bool

	sources []source
	// sawAbsence is set if a named source was not there.
	sawAbsence bool
	// refusals are the calls for which Stile had no permission.
	refusals []rbac.Need
	// parents has the resource of each object whose subresource was read, by its uid.
	parents map[string]*kube.Served
}

// Lookup implements [engine.Host].
func (w *readRecorder) Lookup(ctx context.Context, query engine.Query) (engine.Data, error) {
	data, err := w.FailureRecorder.Lookup(ctx, query)
	switch {
	case query.Type == engine.QueryResources && err == nil:
		w.sawObjects(query, data)
	case query.Type == engine.QueryAPICall && w.followsCalls && query.Method == http.MethodGet:
		address, _, _ := strings.Cut(query.URL, "?")
		if p, ok := apipath.Parse(address); ok {
			resource := kube.Resource{Group: kube.Reference{APIVersion: p.APIVersion}.Group(), Version: path.Base(p.APIVersion), Name: p.Resource}
			w.saw(source{resource, kube.Key{Namespace: p.Namespace, Name: p.Name}})
			if w.sawAbsence = w.sawAbsence || kube.IsAbsent(err); kube.IsUnauthorized(err) {
				w.refusals = append(w.refusals, rbac.Need{Group: resource.Group, Resource: resource.Name, Verbs: []string{"get", "list", "watch"}})
			}
		}
	}
	return data, err
}

func (w *readRecorder) sawObjects(query engine.Query, data engine.Data) {
	var objects []kube.Object
	if query.Name != "" || query.Subresource != "" {
		_ = json.Unmarshal(data.JSON(), &objects) // The host made it from objects.
		w.sawAbsence = w.sawAbsence || query.Name != "" && len(objects) == 0
	}
	for _, served := range w.env.Discovery.Current().Find(query.APIVersion, query.Kind) {
		read := source{served.Resource, kube.Key{Name: query.Name}}
		if served.Namespaced {
			read.Key.Namespace = query.Namespace
		}
		w.saw(read)
		for i := 0; i < len(objects) && query.Subresource != ""; i++ {
			if w.parents == nil {
				w.parents = map[string]*kube.Served{}
			}
			w.parents[objects[i].Meta.UID] = &served
		}
	}
}

func (w *readRecorder) saw(read source) {
	if !slices.Contains(w.sources, read) {
		w.sources = append(w.sources, read)
	}
}
