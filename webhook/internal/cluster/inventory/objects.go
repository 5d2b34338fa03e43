package inventory

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kindmatch"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// Scope narrows the objects to read.
type Scope struct {
	Namespace   string
	ClusterWide bool
}

// Objects streams the objects of the triggers' kinds. A kind that cannot be listed does not hide the others.
func Objects(ctx context.Context, client *kube.Client, discovery *kube.Discovery, triggers []engine.Trigger, scope Scope, visit func(*kube.Meta, []byte)) error {
	catalog := discovery.Current()
	if catalog == nil {
		var err error
		if catalog, err = discovery.Refresh(ctx); err != nil {
			return err
		}
	}
	var errs []error
	for _, served := range kindmatch.Resources(triggers, catalog) {
		if inScope := served.Namespaced && !scope.ClusterWide || !served.Namespaced && (scope.ClusterWide || scope.Namespace == ""); !inScope {
			continue
		}
		selection := kube.Selection{Resource: served.Resource}
		if served.Namespaced {
			selection.Namespace = scope.Namespace
		}
		_, err := client.List(ctx, selection, func(item json.RawMessage) error {
			var object kube.Object
			typed, err := kube.WithType(item, served.APIVersion(), served.Kind)
			if err = errors.Join(err, json.Unmarshal(item, &object)); err == nil {
				visit(&object.Meta, typed)
			}
			return err
		})
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
