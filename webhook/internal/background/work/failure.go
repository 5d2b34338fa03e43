package work

import (
	"errors"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// IsLasting tells a failure that lies in the rule or its trigger from one that the cluster can mend without a change to either.
func IsLasting(err error) bool {
	return !kube.IsTransient(err) && !kube.IsUnauthorized(err) && !kube.IsConflict(err) && !errors.Is(err, kube.ErrNotServed)
}
