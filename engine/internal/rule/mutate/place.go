package mutate

import "github.com/stile-policy/stile/engine/internal/k8s/mergekeys"

// place is where in an object a merge is.
type place struct {
	schema *mergekeys.Schema
	// keepsOrder marks a list whose order decides what a Pod does. Kyverno brings the
	// items that it patches to the front, which Stile does only in the other lists.
	keepsOrder bool
}

func (at place) below(key string) place {
	// Init containers run one after another, and a variable can refer only to earlier ones.
	return place{at.schema.Field(key), key == "initContainers" || key == "env"}
}
