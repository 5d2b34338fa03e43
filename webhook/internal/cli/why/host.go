package why

import (
	"context"
	"errors"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/cluster/lookup"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// host answers look-ups with the caller's rights, and notes those that Stile could answer and it cannot.
type host struct {
	guard        offline.CallGuard
	live, images engine.Host
	makesCalls   bool
	// namespaces are those of the file, which is applied as a whole.
	namespaces map[string]object
	// blind says why a policy cannot be judged. The zero ID stands for any policy.
	blind map[engine.PolicyID]error
}

func newHost(ctx context.Context, client *kube.Client, discovery *kube.Discovery, makesCalls bool) *host {
	return &host{
		guard: offline.CallGuard{Client: client}, live: lookup.ForCommand(ctx, client, discovery, nil), makesCalls: makesCalls,
		namespaces: map[string]object{}, blind: map[engine.PolicyID]error{},
	}
}

var errNeedsRegistry = errors.New("it reads an image's registry, which needs --registry")

// Lookup implements [engine.Host].
func (h *host) Lookup(ctx context.Context, query engine.Query) (engine.Data, error) {
	if err := h.refusal(ctx, query); err != nil {
		h.blind[query.Policy] = err
		return engine.Data{}, err
	}
	namespace, isOfNamespace := h.namespaces[query.Namespace], query.Type == engine.QueryNamespace || query.Type == engine.QueryNamespaceLabels
	switch {
	case query.Type == engine.QueryImages:
		return h.images.Lookup(ctx, query)
	case query.Type == engine.QueryNamespace && namespace != nil:
		return engine.ParseData(encode(namespace))
	case isOfNamespace && namespace != nil:
		return engine.ParseData(encode(child(namespace, "metadata", "labels")))
	}
	data, err := h.live.Lookup(ctx, query)
	// A service may be in reach only from the cluster.
	if err != nil && (kube.IsUnauthorized(err) || kube.IsTransient(err) || isOfNamespace || query.Type == engine.QueryService) {
		h.blind[query.Policy] = err
	}
	return data, err
}

func (h *host) refusal(ctx context.Context, query engine.Query) error {
	switch {
	case query.Type == engine.QueryImages && h.images == nil:
		return errNeedsRegistry
	case h.makesCalls:
		return nil
	}
	return h.guard.Check(ctx, query)
}
