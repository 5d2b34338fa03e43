package lookup

import (
	"context"
	"errors"
	"path"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// kind answers an [engine.QueryKind] from discovery.
func (h *Host) kind(ctx context.Context, query engine.Query) (engine.Data, error) {
	kind, resource, err := h.namesOf(ctx, query)
	switch {
	case query.Optional && errors.Is(err, kube.ErrNotServed):
		return engine.Data{}, nil
	case err != nil:
		return engine.Data{}, err
	}
	return dataOf(map[string]string{"kind": kind, "resource": resource})
}

func (h *Host) namesOf(ctx context.Context, query engine.Query) (kind, resource string, err error) {
	if query.Kind == "" {
		group := kube.Reference{APIVersion: query.APIVersion}.Group()
		kind, err = h.config.Discovery.KindOf(ctx, kube.Resource{Group: group, Version: path.Base(query.APIVersion), Name: query.Resource})
		return kind, query.Resource, err
	}
	found, err := h.config.Discovery.Find(ctx, query.APIVersion, query.Kind)
	if err != nil {
		return "", "", err
	}
	return query.Kind, found[0].Name, nil
}
