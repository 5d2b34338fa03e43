package offline

import (
	"context"
	"encoding/json"
	"errors"
	"path"
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
)

type globalEntrySpec struct {
	KubernetesResource *struct{ Group, Version, Resource, Namespace string }
	APICall            struct{ URLPath, Method string }
	Projections        []struct{ Name, JMESPath string }
}

// TakeGlobalEntries fills the GlobalContextEntries among resources from a
// cluster's objects, and returns the other resources.
func (l *Loader) TakeGlobalEntries(ctx context.Context, cluster *Cluster, resources []*Resource) []*Resource {
	return slices.DeleteFunc(slices.Clone(resources), func(resource *Resource) bool {
		if resource.ID.groupKind() != (groupKind{"kyverno.io", "GlobalContextEntry"}) {
			return false
		}
		data, err := cluster.fill(ctx, resource)
		switch {
		case errors.Is(err, engine.ErrUnavailable):
			l.Warn(resource.Doc.Errorf("/spec", "the given resources do not answer this entry's call, so it is left out"))
		case err != nil:
			l.Report(resource.Doc.Errorf("/spec", "%v", err))
		case cluster.globals == nil:
			cluster.globals = map[string]any{resource.ID.Name: data}
		default:
			cluster.globals[resource.ID.Name] = data
		}
		return true
	})
}

// fill returns an entry's data, or its projections by name if it has some.
func (c *Cluster) fill(ctx context.Context, entry *Resource) (any, error) {
	var object struct{ Spec globalEntrySpec }
	if err := json.Unmarshal(entry.JSON, &object); err != nil {
		return nil, errors.New("a field of kubernetesResource, apiCall or projections has the wrong type")
	}
	data, err := c.source(ctx, object.Spec)
	if err != nil || len(object.Spec.Projections) == 0 {
		return data, err
	}
	projected := map[string]any{}
	for _, projection := range object.Spec.Projections {
		if projected[projection.Name], err = Search(ctx, projection.JMESPath, data); err != nil {
			return nil, err
		}
	}
	return projected, nil
}

func (c *Cluster) source(ctx context.Context, spec globalEntrySpec) (data any, err error) {
	cluster, query := *c, engine.Query{Type: engine.QueryAPICall, Method: spec.APICall.Method, URL: spec.APICall.URLPath}
	listed := spec.KubernetesResource
	if listed != nil {
		query.URL = path.Join("/apis", listed.Group, listed.Version)
		if listed.Group == "" {
			query.URL = path.Join("/api", listed.Version)
		}
		if listed.Namespace != "" {
			query.URL = path.Join(query.URL, "namespaces", listed.Namespace)
		}
		query.URL, cluster.Complete = path.Join(query.URL, listed.Resource), true // None is an empty list.
	}
	answer, err := cluster.call(query)
	if err != nil {
		return nil, err
	}
	if listed != nil {
		return Search(ctx, "items", json.RawMessage(answer.JSON()))
	}
	err = decode.JSON(answer.JSON(), &data)
	return data, err
}
