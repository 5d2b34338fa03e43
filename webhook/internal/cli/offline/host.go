package offline

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/images"
	"github.com/stile-policy/stile/engine/objects"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
)

// Cluster stands in for a cluster, with what the command line adds to objects in memory.
type Cluster struct {
	objects.Cluster
	// Live, if set, is a real cluster, which answers in place of the objects.
	Live engine.Host
	// Registry, if set, answers for the images that have no mock.
	Registry engine.Host

	responses map[callKey]response
	images    images.Mocks
}

// host answers the engine's look-ups from [Cluster.Live], a test's mocks, the values and the objects.
type host struct {
	objects.Host
	cluster     Cluster
	namespaces  []namespace
	imageAdvice string
}

func newHost(config Config) *host {
	cluster := config.Cluster
	cluster.NamespaceLabels = map[string]map[string]string{}
	for _, entry := range config.Values.NamespaceSelector {
		cluster.NamespaceLabels[entry.Name] = entry.Labels
	}
	for _, entry := range config.Values.Namespaces {
		cluster.NamespaceLabels[entry.Metadata.Name] = entry.Metadata.Labels
	}
	user := objects.User{UserInfo: engine.UserInfo(config.User.UserInfo), Roles: config.User.Roles, ClusterRoles: config.User.ClusterRoles}
	advice := mockAdvice
	if config.Scan { // It takes no Context.
		advice = registryAdvice
	}
	return &host{objects.NewHost(cluster.Cluster, user), cluster, config.Values.Namespaces, advice}
}

// Lookup implements [engine.Host].
func (h *host) Lookup(ctx context.Context, query engine.Query) (engine.Data, error) {
	if query.Type == engine.QueryImages {
		return h.cluster.images.Lookup(ctx, query, h.cluster.Registry, h.imageAdvice)
	}
	if h.cluster.Live != nil && !h.Overrides(query) {
		return h.cluster.Live.Lookup(ctx, query)
	}
	switch query.Type {
	case engine.QueryNamespace:
		for _, entry := range h.namespaces {
			if entry.Metadata.Name == query.Namespace {
				entry.Metadata.Labels = objects.WithNameLabel(query.Namespace, entry.Metadata.Labels)
				return withoutNulls(entry)
			}
		}
	case engine.QueryAPICall, engine.QueryService:
		method := cmp.Or(query.Method, "GET")
		for _, key := range []callKey{{method, query.URL}, {"", query.URL}} {
			if mock, ok := h.cluster.responses[key]; ok {
				return mock.answer(query)
			}
		}
		if h.cluster.Complete && (query.Type == engine.QueryService || method != "GET") {
			return engine.Data{}, fmt.Errorf("apiCallResponses has no answer to this %s, and no call is made", method)
		}
	}
	return h.Host.Lookup(ctx, query)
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
