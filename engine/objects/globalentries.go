package objects

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/jmespath"
)

type globalEntrySpec struct {
	KubernetesResource *struct{ Group, Version, Resource, Namespace string }
	APICall            struct{ URLPath, Method string }
	Projections        []struct{ Name, JMESPath string }
}

// IsGlobalEntry reports whether the object is a GlobalContextEntry.
func (o *Object) IsGlobalEntry() bool {
	return o.ID.Kind == "GlobalContextEntry" && o.ID.Group() == "kyverno.io"
}

// FillGlobals sets the Globals of the GlobalContextEntries among objects, from the cluster's objects.
func (c *Cluster) FillGlobals(ctx context.Context, objects []*Object) (found engine.Diagnostics) {
	entries := slices.DeleteFunc(slices.Clone(objects), func(object *Object) bool { return !object.IsGlobalEntry() })
	if len(entries) == 0 {
		return nil
	}
	if c.Globals == nil {
		c.Globals = map[string][]byte{}
	}
	host := NewHost(*c, User{})
	for _, entry := range entries {
		data, err := host.fill(ctx, entry)
		switch {
		case errors.Is(err, engine.ErrUnavailable):
			problem := entry.Doc.Errorf("/spec", "the given resources do not answer this entry's call, so it is left out")
			problem.Warning = true
			found = append(found, problem)
		case err != nil:
			found = append(found, entry.Doc.Errorf("/spec", "%v", err))
		default:
			c.Globals[entry.ID.Name] = data
			if lists(entry) {
				c.listed = append(c.listed, entry.ID.Name)
			}
		}
	}
	return found
}

func lists(entry *Object) bool {
	var object struct{ Spec globalEntrySpec }
	return json.Unmarshal(entry.JSON, &object) == nil && object.Spec.KubernetesResource != nil
}

// fill returns an entry's data, or its projections by name if it has some.
func (h *Host) fill(ctx context.Context, entry *Object) ([]byte, error) {
	var object struct{ Spec globalEntrySpec }
	if err := json.Unmarshal(entry.JSON, &object); err != nil {
		return nil, errors.New("a field of kubernetesResource, apiCall or projections has the wrong type")
	}
	data, err := h.source(ctx, object.Spec)
	if err != nil || len(object.Spec.Projections) == 0 {
		return data, err
	}
	projected := map[string]json.RawMessage{}
	for _, projection := range object.Spec.Projections {
		projected[projection.Name], err = search(ctx, projection.JMESPath, data)
		if err != nil {
			return nil, err
		}
	}
	return json.Marshal(projected)
}

func (h *Host) source(ctx context.Context, spec globalEntrySpec) ([]byte, error) {
	listed := spec.KubernetesResource
	if listed == nil {
		answer, err := h.call(engine.Query{Type: engine.QueryAPICall, Method: spec.APICall.Method, URL: spec.APICall.URLPath})
		return answer.JSON(), err
	}
	address := path.Join("/apis", listed.Group, listed.Version)
	if listed.Group == "" {
		address = path.Join("/api", listed.Version)
	}
	if listed.Namespace != "" {
		address = path.Join(address, "namespaces", listed.Namespace)
	}
	whole := *h
	whole.cluster.Complete = true // None is an empty list.
	list, err := whole.get(path.Join(address, listed.Resource))
	if err != nil {
		return nil, err
	}
	return search(ctx, "items", list.JSON())
}

func search(ctx context.Context, text string, data []byte) ([]byte, error) {
	expression, err := jmespath.Compile(text)
	if err != nil {
		return nil, err
	}
	return expression.Search(ctx, data)
}

func (h *Host) global(query engine.Query) (engine.Data, error) {
	globals, reference := h.cluster.Globals, query.Name
	name, data, projection := reference, globals[reference], ""
	// An entry's name may have dots, and so may a projection's.
	for dot := len(reference) - 1; dot >= 0 && data == nil; dot-- {
		if reference[dot] == '.' {
			name, data, projection = reference[:dot], globals[reference[:dot]], reference[dot+1:]
		}
	}
	switch {
	case data == nil && query.Optional:
		return engine.Data{}, nil
	case len(globals) == 0:
		return engine.Data{}, engine.ErrUnavailable
	case data != nil && projection != "":
		var projections map[string]json.RawMessage
		_ = json.Unmarshal(data, &projections) // Data that is no object has none.
		data = projections[projection]
	}
	if data == nil {
		return engine.Data{}, fmt.Errorf("globalContextEntries has no %s", reference)
	}
	parsed, err := engine.ParseData(data)
	if slices.Contains(h.cluster.listed, name) {
		return parsed, err
	}
	return parsed.WithDoubles(), err
}
