package inproc

import (
	"context"
	"fmt"

	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/engine"
)

// namespaceHost has each namespace's labels ready, as the server's cache does.
type namespaceHost map[string]engine.Data

// newHost returns nil if there is nothing to look up.
func newHost(w workload.Workload) (engine.Host, error) {
	if w.SignedImage != "" {
		answer, err := engine.ParseData([]byte(`{"statements":[{}]}`))
		return &imageHost{w.SignedImage, answer}, err
	}
	if len(w.NamespaceLabels) == 0 {
		return nil, nil
	}
	host := namespaceHost{}
	for namespace, text := range w.NamespaceLabels {
		data, err := engine.ParseData([]byte(text))
		if err != nil {
			return nil, err
		}
		host[namespace] = data
	}
	return host, nil
}

func (h namespaceHost) Lookup(_ context.Context, query engine.Query) (engine.Data, error) {
	labels, found := h[query.Namespace]
	if query.Type != engine.QueryNamespaceLabels || !found {
		return engine.Data{}, fmt.Errorf("the workload has no %s for the namespace %q", query.Type, query.Namespace)
	}
	return labels, nil
}

// imageHost has one image's signature ready, as the server's cache does.
type imageHost struct {
	image  string
	answer engine.Data
}

func (h *imageHost) Lookup(_ context.Context, query engine.Query) (engine.Data, error) {
	if len(query.Images) != 1 || query.Images[0].Ask != engine.AskSignatures || query.Images[0].Image != h.image {
		return engine.Data{}, fmt.Errorf("the workload has only the signatures of %s, and no %s for %v", h.image, query.Type, query.Images)
	}
	return engine.ListOf(h.answer), nil
}
