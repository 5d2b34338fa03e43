// Package lookup answers the engine's look-ups from a cluster. It watches only
// what some policy needs, and keeps only the fields that are asked for.
package lookup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/images/host"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// Config is what a [Host] needs.
type Config struct {
	Client    *kube.Client
	Discovery *kube.Discovery
	// ServiceTokenFile, if set, holds the bearer token for service calls that bring none.
	ServiceTokenFile string
	// Images answers the questions about images. It may be nil.
	Images *host.Host
	// Dropped hears of each thing that a full cache could not take. It may be nil.
	Dropped func(cache string)
	Log     *slog.Logger
}

// Host is an [engine.Host]. It is safe for concurrent use.
type Host struct {
	config             Config
	lifetime           context.Context
	calls              *caller
	labels, namespaces namespaces
	roles              roles
	configMaps         configMaps
	globals            globals
	schemas            schemas
}

// New returns a host whose watches end with ctx. It makes no call.
func New(ctx context.Context, config Config) *Host {
	if config.Dropped == nil {
		config.Dropped = func(string) {}
	}
	h := &Host{config: config, lifetime: ctx, calls: newCaller(config)}
	h.labels.host, h.labels.extract, h.labels.metadataOnly, h.namespaces.extract = h, labelsOf, true, wholeNamespace
	h.namespaces.host, h.roles.host, h.configMaps.host, h.globals.host = h, h, h, h
	h.configMaps.places.Limit, h.configMaps.bytes.Limit = maxConfigMaps, maxConfigMapBytes
	return h
}

// ForCommand returns a host that is ready for the queries and logs nothing: a command reports failed look-ups in its results.
func ForCommand(ctx context.Context, client *kube.Client, discovery *kube.Discovery, queries []engine.Query) *Host {
	h := New(ctx, Config{Client: client, Discovery: discovery, Log: slog.New(slog.DiscardHandler)})
	h.Need(queries)
	return h
}

// Need starts the watches that the queries call for, and stops the others.
func (h *Host) Need(queries []engine.Query) {
	needs := func(queryType engine.QueryType) bool {
		return slices.ContainsFunc(queries, func(q engine.Query) bool { return q.Type == queryType })
	}
	h.labels.need(needs(engine.QueryNamespaceLabels))
	h.namespaces.need(needs(engine.QueryNamespace))
	h.roles.need(needs(engine.QueryRoles))
	h.configMaps.need(needs(engine.QueryConfigMap))
	h.globals.need(queries)
	if h.config.Images != nil {
		h.config.Images.Need(queries)
	}
}

// Lookup implements [engine.Host].
func (h *Host) Lookup(ctx context.Context, query engine.Query) (engine.Data, error) {
	switch query.Type {
	case engine.QueryNamespaceLabels:
		return h.labels.get(ctx, query.Namespace)
	case engine.QueryNamespace:
		return h.namespaces.get(ctx, query.Namespace)
	case engine.QueryRoles:
		return h.roles.of(ctx, query.User, query.Namespace)
	case engine.QueryConfigMap:
		return h.configMaps.get(ctx, query.Policy, kube.Key{Namespace: query.Namespace, Name: query.Name})
	case engine.QueryAPICall, engine.QueryService:
		return h.calls.call(ctx, query)
	case engine.QueryGlobalContext:
		data, err := h.globals.get(ctx, query.Name)
		if query.Optional && errors.Is(err, errNoEntry) {
			return engine.Data{}, nil
		}
		return data, err
	case engine.QueryKind:
		ctx, cancel := loop.LeavingTime(ctx)
		defer cancel()
		return h.kind(ctx, query)
	case engine.QuerySchema:
		ctx, cancel := loop.LeavingTime(ctx)
		defer cancel()
		return h.schema(ctx, query)
	case engine.QueryResources:
		ctx, cancel := loop.LeavingTime(ctx)
		defer cancel()
		return h.resources(ctx, h.config.Client, query)
	case engine.QueryAddresses:
		ctx, cancel := loop.LeavingTime(ctx)
		defer cancel()
		addresses, err := net.DefaultResolver.LookupHost(ctx, query.Name)
		if err != nil {
			return engine.Data{}, err
		}
		return dataOf(addresses)
	case engine.QueryImages:
		if h.config.Images != nil {
			return h.config.Images.Lookup(ctx, query)
		}
	}
	return engine.Data{}, fmt.Errorf("a look-up of %s is not supported", query.Type)
}

// WithClient returns a host that shares this one's caches, and makes its calls
// through client, within limits of its own. Background work then cannot hold up a request.
func (h *Host) WithClient(client *kube.Client) engine.Host {
	config := h.config
	config.Client = client
	return &otherClient{h, newCaller(config)}
}

type otherClient struct {
	shared *Host
	calls  *caller
}

func (o *otherClient) Lookup(ctx context.Context, query engine.Query) (engine.Data, error) {
	switch query.Type {
	case engine.QueryAPICall, engine.QueryService:
		// A call that began earlier could give what was true before the change that is being followed.
		query.Method = cmp.Or(query.Method, http.MethodGet)
		return o.calls.send(ctx, query)
	case engine.QueryResources:
		return o.shared.resources(ctx, o.calls.client, query)
	case engine.QueryImages:
		if images := o.shared.config.Images; images != nil {
			return images.ForScans().Lookup(ctx, query)
		}
	}
	return o.shared.Lookup(ctx, query)
}

func dataOf(value any) (engine.Data, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return engine.Data{}, err
	}
	return engine.ParseData(text)
}
