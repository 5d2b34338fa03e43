package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"path"
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/kube"
)

// Scope narrows the objects to read.
type Scope struct {
	Namespace   string
	ClusterWide bool
}

// Objects streams the objects of the triggers' kinds. A kind that cannot be listed does not hide the others.
func Objects(ctx context.Context, client *kube.Client, discovery *kube.Discovery, triggers []engine.Trigger, scope Scope, visit func(*kube.Meta, []byte)) error {
	catalog, err := discovery.Refresh(ctx)
	if err != nil {
		return err
	}
	var errs []error
	listed := map[kube.Resource]bool{}
	for _, served := range catalog.Served {
		inAnyVersion := kube.Resource{Group: served.Group, Name: served.Name}
		inScope := served.Namespaced && !scope.ClusterWide || !served.Namespaced && (scope.ClusterWide || scope.Namespace == "")
		if listed[inAnyVersion] || !inScope || !slices.Contains(served.Verbs, "list") || !slices.ContainsFunc(triggers, names(served)) {
			continue
		}
		listed[inAnyVersion] = true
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

func names(served kube.Served) func(engine.Trigger) bool {
	glob := func(pattern, text string) bool {
		matched, _ := path.Match(pattern, text) // A malformed pattern names no kind.
		return matched
	}
	return func(t engine.Trigger) bool {
		return (glob(t.Kind, served.Kind) || glob(t.Resource, served.Name)) && glob(t.Group, served.Group) && glob(t.Version, served.Version) && glob(t.Subresource, "")
	}
}
