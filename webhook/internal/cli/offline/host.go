package offline

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
)

// host answers the engine's look-ups from files, or else from [Cluster.Live].
type host struct {
	labels  map[string]map[string]string // by namespace
	user    User
	values  Values
	cluster Cluster
}

func newHost(config Config) *host {
	h := &host{labels: map[string]map[string]string{}, user: config.User, values: config.Values, cluster: config.Cluster}
	h.cluster.definitions = definitionsIn(slices.Concat(h.cluster.Objects, h.cluster.Sources))
	for _, object := range h.cluster.Objects {
		if object.ID.APIVersion == "v1" && object.ID.Kind == "Namespace" {
			h.labels[object.ID.Name] = object.labels()
		}
	}
	for _, entry := range config.Values.NamespaceSelector {
		h.labels[entry.Name] = entry.Labels
	}
	for _, entry := range config.Values.Namespaces {
		h.labels[entry.Metadata.Name] = entry.Metadata.Labels
	}
	return h
}

// Lookup implements [engine.Host]. A namespace that no file lists has no labels.
func (h *host) Lookup(ctx context.Context, query engine.Query) (engine.Data, error) {
	isGiven := (query.Type == engine.QueryNamespaceLabels && h.labels[query.Namespace] != nil) ||
		(query.Type == engine.QueryRoles && len(h.user.Roles)+len(h.user.ClusterRoles) > 0) || h.cluster.defines(query)
	if h.cluster.Live != nil && !isGiven {
		return h.cluster.Live.Lookup(ctx, query)
	}
	switch query.Type {
	case engine.QueryNamespaceLabels:
		labels := map[string]string{}
		maps.Copy(labels, h.labels[query.Namespace])
		return toData(labels)
	case engine.QueryNamespace:
		return h.namespace(query.Namespace)
	case engine.QueryRoles:
		return toData(map[string][]string{
			"roles":        append([]string{}, h.user.Roles...),
			"clusterRoles": append([]string{}, h.user.ClusterRoles...),
		})
	case engine.QueryConfigMap:
		return h.cluster.configMap(query.Namespace, query.Name)
	case engine.QueryAPICall, engine.QueryService:
		return h.cluster.call(query)
	case engine.QueryGlobalContext:
		return h.cluster.global(query)
	case engine.QueryKind:
		return h.cluster.kind(query)
	case engine.QuerySchema:
		return h.cluster.schema(query)
	case engine.QueryResources:
		return h.cluster.resources(query)
	}
	return engine.Data{}, fmt.Errorf("a look-up of %s needs a cluster", query.Type)
}

// namespace makes up one that no file has.
func (h *host) namespace(name string) (engine.Data, error) {
	for _, entry := range h.values.Namespaces {
		if entry.Metadata.Name == name {
			return withoutNulls(entry)
		}
	}
	for _, object := range slices.Concat(h.cluster.Objects, h.cluster.Sources) {
		if object.ID == (ResourceID{APIVersion: "v1", Kind: "Namespace", Name: name}) {
			return engine.ParseData(object.JSON)
		}
	}
	metadata := map[string]any{"name": name}
	if labels := h.labels[name]; labels != nil {
		metadata["labels"] = labels
	}
	return toData(map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
}

// withoutNulls drops the fields that were not written, so that has() is false for them.
func withoutNulls(entry namespace) (engine.Data, error) {
	var object map[string]any
	text, err := json.Marshal(entry)
	if err == nil {
		err = decode.JSON(text, &object)
	}
	metadata, _ := object["metadata"].(map[string]any)
	for _, fields := range []map[string]any{object, metadata} {
		maps.DeleteFunc(fields, func(_ string, field any) bool { return field == nil || field == "" })
	}
	data, dataErr := toData(object)
	return data, cmp.Or(err, dataErr)
}
