package bridge

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
)

// host answers the engine's look-ups from the panes.
type host struct {
	call      *call
	lookups   []lookup
	resources []*resource
}

// Lookup implements [engine.Host].
func (h *host) Lookup(_ context.Context, q engine.Query) (engine.Data, error) {
	for i := range h.lookups {
		if l := &h.lookups[i]; l.answers(q) {
			if l.Error != "" {
				return engine.Data{}, errors.New(l.Error)
			}
			return l.data, nil
		}
	}
	switch q.Type {
	case engine.QueryNamespaceLabels:
		return engine.ParseData(mustMarshal(h.labels(q.Namespace)))
	case engine.QueryNamespace:
		return engine.ParseData(mustMarshal(h.namespace(q.Namespace)))
	case engine.QueryRoles:
		return engine.ParseData(mustMarshal(map[string]any{
			"roles":        append([]string{}, h.call.User.Roles...),
			"clusterRoles": append([]string{}, h.call.User.ClusterRoles...),
		}))
	case engine.QueryConfigMap:
		if r := h.find("ConfigMap", q.Namespace, q.Name); r != nil {
			return engine.ParseData(r.json)
		}
	case engine.QueryKind:
		return namesIn(definitionOf(h.resources, q.APIVersion, q.Kind, q.Resource))
	case engine.QuerySchema:
		return schemaIn(definitionOf(h.resources, q.APIVersion, q.Kind, ""), q.APIVersion)
	case engine.QueryGlobalContext:
		entry, _, _ := strings.Cut(q.Name, ".")
		isOfEntry := func(l lookup) bool { return l.Type == q.Type && strings.HasPrefix(l.Name+".", entry+".") }
		if q.Optional && !slices.ContainsFunc(h.lookups, isOfEntry) {
			return engine.Data{}, nil
		}
	}
	return engine.Data{}, engine.ErrUnavailable
}

// namespace gives the Namespace among the resources, or a bare one, with the call's labels.
func (h *host) namespace(name string) map[string]any {
	object, metadata := map[string]any{"apiVersion": "v1", "kind": "Namespace"}, map[string]any{"name": name}
	if r := h.find("Namespace", "", name); r != nil {
		written, _ := r.tree.(map[string]any)
		maps.Copy(object, written)
		written, _ = written["metadata"].(map[string]any)
		maps.Copy(metadata, written)
	}
	object["metadata"], metadata["labels"] = metadata, h.labels(name)
	return object
}

// labels lays the call's labels over those of a Namespace among the resources.
func (h *host) labels(namespace string) map[string]any {
	labels := map[string]any{}
	if r := h.find("Namespace", "", namespace); r != nil {
		written, _ := member(r.tree, "metadata", "labels").(map[string]any)
		maps.Copy(labels, written)
	}
	for key, value := range h.call.NamespaceLabels {
		labels[key] = value
	}
	return labels
}

func (h *host) find(kind, namespace, name string) *resource {
	for _, r := range h.resources {
		if r.is("v1", kind) && r.namespace == namespace && r.doc.Name() == name {
			return r
		}
	}
	return nil
}
