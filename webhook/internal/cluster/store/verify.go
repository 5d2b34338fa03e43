package store

import (
	"context"
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// IsCurrent asks the API server whether the store has a policy as it is now, or rightly lacks it.
func (s *Store) IsCurrent(ctx context.Context, id engine.PolicyID) (bool, error) {
	record, exists := s.Record(id)
	sources := append([]*Source{&ClusterPolicies, &Policies}, otherPolicies...)
	i := slices.IndexFunc(sources, func(source *Source) bool { return source.Resource.Group == id.Group && source.Kind == id.Kind })
	if i < 0 || !s.config.Groups.Has(id.Group) {
		return false, nil
	}
	resource := sources[i].Resource
	for _, resource.Version = range append([]string{resource.Version}, sources[i].otherVersions()...) {
		meta, err := s.config.Client.GetMeta(ctx, resource, kube.Key{Namespace: id.Namespace, Name: id.Name})
		switch {
		case err == nil:
			return exists && record.UID == meta.UID && record.Generation == meta.Generation, nil
		case kube.IsAbsent(err):
			return !exists, nil
		case !kube.IsNotFound(err):
			return false, err
		}
	}
	return s.isUninstalled(ctx, sources[i]), nil
}
