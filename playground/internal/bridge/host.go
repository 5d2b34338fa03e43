package bridge

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/objects"
)

// host answers the engine's look-ups from the pane "lookups", or else from the resources.
type host struct {
	objects.Host
	lookups []lookup
	images  ImageMocks
	// labels are laid over those of every namespace.
	labels map[string]string
}

// Lookup implements [engine.Host].
func (h *host) Lookup(ctx context.Context, q engine.Query) (engine.Data, error) {
	if q.Type == engine.QueryImages && h.images != nil {
		return h.images.Lookup(ctx, q)
	}
	for i := range h.lookups {
		if l := &h.lookups[i]; l.answers(q) {
			if l.Error != "" {
				return engine.Data{}, errors.New(l.Error)
			}
			return l.data, nil
		}
	}
	if q.Type == engine.QueryGlobalContext && h.mocksEntryOf(q.Name) {
		return engine.Data{}, engine.ErrUnavailable // The entry exists, but this projection is not given.
	}
	data, err := h.Host.Lookup(ctx, q)
	switch {
	case err != nil || len(h.labels) == 0:
	case q.Type == engine.QueryNamespaceLabels:
		return engine.ParseData(mustMarshal(h.overlay(decode(data.JSON()))))
	case q.Type == engine.QueryNamespace:
		namespace := decode(data.JSON())
		if metadata, ok := member(namespace, "metadata").(map[string]any); ok {
			metadata["labels"] = h.overlay(metadata["labels"])
		}
		return engine.ParseData(mustMarshal(namespace))
	}
	return data, err
}

func (h *host) mocksEntryOf(reference string) bool {
	entry, _, _ := strings.Cut(reference, ".")
	return slices.ContainsFunc(h.lookups, func(l lookup) bool {
		return l.Type == engine.QueryGlobalContext && strings.HasPrefix(l.Name+".", entry+".")
	})
}

func (h *host) overlay(written any) map[string]any {
	labels, _ := written.(map[string]any)
	if labels == nil {
		labels = map[string]any{}
	}
	for key, value := range h.labels {
		labels[key] = value
	}
	return labels
}
