package inventory

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// PoliciesIn is [StoredPolicies] for a caller who needs, or may read, only some. namespacesOf gives the namespaces
// in which to list a kind, where "" is all. A kind that cannot be listed does not hide the others.
func PoliciesIn(ctx context.Context, client *kube.Client, catalog *kube.Catalog, namespacesOf func(kube.Served) []string, visit func(object []byte)) error {
	var errs []error
	for _, served := range policyKinds(catalog) {
		for _, namespace := range namespacesOf(served) {
			_, err := client.List(ctx, kube.Selection{Resource: served.Resource, Namespace: namespace}, func(object json.RawMessage) error {
				visit(object)
				return nil
			})
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
