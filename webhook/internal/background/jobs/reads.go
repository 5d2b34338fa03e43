package jobs

import (
	"context"
	"encoding/json"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/objects"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/cluster/rbac"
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
	// mayHaveSeenSecret is set once an answer may have had a Secret's data.
	mayHaveSeenSecret bool
	// refusals are the calls for which Stile had no permission.
	refusals []rbac.Need
	// parents has the resource of each object whose subresource was read, by its uid.
	parents map[string]*kube.Served
}

// Lookup implements [engine.Host].
func (r *readRecorder) Lookup(ctx context.Context, query engine.Query) (engine.Data, error) {
	data, err := r.FailureRecorder.Lookup(ctx, query)
	if query.Kind == "Secret" || strings.Contains(query.URL, "/secrets") || query.Type == engine.QueryGlobalContext {
		r.mayHaveSeenSecret = true
	}
	switch {
	case query.Type == engine.QueryResources && err == nil:
		r.sawObjects(query, data)
	case query.Type == engine.QueryAPICall && r.followsCalls && query.Method == http.MethodGet:
		address, _, _ := strings.Cut(query.URL, "?")
		if p, ok := objects.ParsePath(address); ok {
			resource := kube.Resource{Group: kube.Reference{APIVersion: p.APIVersion}.Group(), Version: path.Base(p.APIVersion), Name: p.Resource}
			r.saw(source{resource, kube.Key{Namespace: p.Namespace, Name: p.Name}})
			r.sawAbsence = r.sawAbsence || kube.IsAbsent(err)
			if kube.IsUnauthorized(err) {
				r.refusals = append(r.refusals, rbac.Need{Group: resource.Group, Resource: resource.Name, Verbs: []string{"get", "list", "watch"}})
			}
		}
	}
	return data, err
}

func (r *readRecorder) sawObjects(query engine.Query, data engine.Data) {
	var objects []kube.Object
	if query.Name != "" || query.Subresource != "" {
		_ = json.Unmarshal(data.JSON(), &objects) // The host made it from objects.
		r.sawAbsence = r.sawAbsence || (query.Name != "" && len(objects) == 0)
	}
	for _, served := range r.env.Discovery.Current().Find(query.APIVersion, query.Kind) {
		read := source{served.Resource, kube.Key{Name: query.Name}}
		if served.Namespaced {
			read.Key.Namespace = query.Namespace
		}
		r.saw(read)
		for i := 0; i < len(objects) && query.Subresource != ""; i++ {
			r.parents[objects[i].Meta.UID] = &served
		}
	}
}

func (r *readRecorder) saw(read source) {
	if !slices.Contains(r.sources, read) {
		r.sources = append(r.sources, read)
	}
}

// hasListed reports whether the rules have read a resource's objects in a namespace by a selector, and not by name.
func (r *readRecorder) hasListed(resource kube.Resource, namespace string) bool {
	return slices.ContainsFunc(r.sources, func(read source) bool {
		return read.Key.Name == "" && read.covers(resource, kube.Key{Namespace: namespace})
	})
}
