package why

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cluster/lookup"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// host answers look-ups with the caller's rights, and notes those that Stile could answer and it cannot.
type host struct {
	client       *kube.Client
	live, images engine.Host
	makesCalls   bool
	// namespaces are those of the file, which is applied as a whole.
	namespaces map[string]object
	// blind says why a policy cannot be judged. The zero ID stands for any policy.
	blind map[engine.PolicyID]error
}

func newHost(ctx context.Context, client *kube.Client, discovery *kube.Discovery, makesCalls bool) *host {
	return &host{
		client: client, live: lookup.ForCommand(ctx, client, discovery, nil), makesCalls: makesCalls,
		namespaces: map[string]object{}, blind: map[engine.PolicyID]error{},
	}
}

var (
	errNeedsCalls    = errors.New("it calls a service, or sends the API server more than a read, which needs --make-calls")
	errNeedsRegistry = errors.New("it reads an image's registry, which needs --registry")
	// accessReview is the one POST that is known to change nothing.
	accessReview = regexp.MustCompile(`^/?apis/authorization\.k8s\.io/v1/(namespaces/[a-z0-9-]+/local)?subjectaccessreviews$`)
)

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
	case query.Type == engine.QueryService || query.Type == engine.QueryAddresses:
		return errNeedsCalls
	case query.Type == engine.QueryAPICall && !onlyReads(query.Method, query.URL):
		return errNeedsCalls
	case query.Type == engine.QueryGlobalContext:
		return h.checkEntry(ctx, query.Name)
	}
	return nil
}

func onlyReads(method, path string) bool {
	return cmp.Or(method, http.MethodGet) == http.MethodGet || accessReview.MatchString(path)
}

// checkEntry refuses a GlobalContextEntry that would make a call which a policy may not.
func (h *host) checkEntry(ctx context.Context, reference string) error {
	var entry struct {
		Spec struct {
			APICall struct {
				Method, URLPath string
				Service         json.RawMessage
			}
		}
	}
	err := h.client.Get(ctx, kube.GlobalContextEntries.Path("", reference), &entry)
	if dot := strings.LastIndexByte(reference, '.'); dot > 0 && kube.IsNotFound(err) { // The rest is a projection.
		err = h.client.Get(ctx, kube.GlobalContextEntries.Path("", reference[:dot]), &entry)
	}
	if err != nil && !kube.IsNotFound(err) {
		return fmt.Errorf("reading a GlobalContextEntry: %w", err)
	}
	if call := entry.Spec.APICall; call.Service != nil || !onlyReads(call.Method, call.URLPath) {
		return errNeedsCalls
	}
	return nil
}
