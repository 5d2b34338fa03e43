package lookup

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// maxListBytes bounds the objects of one look-up or one GlobalContextEntry.
const maxListBytes = 16 << 20

var errListTooLarge = fmt.Errorf("the objects are over the limit of %d MiB", maxListBytes>>20)

func (h *Host) resources(ctx context.Context, client *kube.Client, query engine.Query) (engine.Data, error) {
	kinds, err := h.config.Discovery.Find(ctx, query.APIVersion, query.Kind)
	if err != nil {
		return engine.Data{}, err
	}
	objects, size := []json.RawMessage{}, 0
	for _, kind := range kinds {
		err := eachObject(ctx, client, kind, query, func(object json.RawMessage) error {
			typed, err := asAsked(ctx, client, kind, query.Subresource, object)
			if objects, size = append(objects, typed), size+len(typed); size > maxListBytes {
				return errListTooLarge
			}
			return err
		})
		if err != nil {
			return engine.Data{}, err
		}
	}
	return dataOf(objects)
}

// eachObject reads one named object by itself, which needs no right to list.
func eachObject(ctx context.Context, client *kube.Client, kind kube.Served, query engine.Query, visit func(json.RawMessage) error) error {
	selection := kube.Selection{Resource: kind.Resource, Name: query.Name, LabelSelector: query.Selector}
	if kind.Namespaced {
		selection.Namespace = query.Namespace
	}
	if query.Name == "" || kind.Namespaced && query.Namespace == "" {
		_, err := client.List(ctx, selection, visit)
		return err
	}
	switch object, err := client.Do(ctx, kube.Call{Path: kind.Path(selection.Namespace, query.Name)}); {
	case kube.IsAbsent(err):
		return nil
	case err != nil:
		return err
	default:
		return visit(object)
	}
}

// asAsked gives the object or, for a subresource of another kind such as Scale, that.
func asAsked(ctx context.Context, client *kube.Client, kind kube.Served, subresource string, object json.RawMessage) (json.RawMessage, error) {
	if !slices.ContainsFunc(kind.Subresources, func(s kube.Subresource) bool { return s.Name == subresource && s.Kind != kind.Kind }) {
		return kube.WithType(object, kind.APIVersion(), kind.Kind)
	}
	var parent kube.Object
	if err := json.Unmarshal(object, &parent); err != nil {
		return nil, err
	}
	return client.Do(ctx, kube.Call{Path: kind.Path(parent.Meta.Namespace, parent.Meta.Name) + "/" + subresource})
}
