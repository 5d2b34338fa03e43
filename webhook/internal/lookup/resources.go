package lookup

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/kube"
)

// maxListBytes bounds the objects of one look-up or one GlobalContextEntry.
const maxListBytes = 16 << 20

var errListTooLarge = fmt.Errorf("the objects are over the limit of %d MiB", maxListBytes>>20)

func (h *Host) resources(ctx context.Context, query engine.Query) (engine.Data, error) {
	kinds, err := h.config.Discovery.Find(ctx, query.APIVersion, query.Kind)
	if err != nil {
		return engine.Data{}, err
	}
	objects, size := []json.RawMessage{}, 0
	for _, kind := range kinds {
		selection := kube.Selection{Resource: kind.Resource, Name: query.Name, LabelSelector: query.Selector}
		if kind.Namespaced {
			selection.Namespace = query.Namespace
		}
		_, err := h.config.Client.List(ctx, selection, func(object json.RawMessage) error {
			typed, err := kube.WithType(object, kind.APIVersion(), kind.Kind)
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
