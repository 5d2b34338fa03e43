package inproc

import (
	"context"
	"fmt"

	"github.com/stile-policy/stile/engine"
)

// namespaceHost has each namespace's labels ready, as the server's cache does.
type namespaceHost map[string]engine.Data

// newHost returns nil if there are no labels to look up.
func newHost(labels map[string]string) (engine.Host, error) {
	if len(labels) == 0 {
		return nil, nil
	}
	host := namespaceHost{}
	for namespace, text := range labels {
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
