package mutate

import "github.com/stile-policy/stile/engine/internal/k8s/mergekeys"

// Place is where in an object a merge is.
type Place struct {
	// Schema gives the merge keys of the lists.
	Schema *mergekeys.Schema
	// IsStored is set in an update. Kyverno brings the items that it patches to the front, but an update that
	// moves one is refused for a Pod, and restarts a controller's Pods. So there every list keeps its order.
	IsStored   bool
	keepsOrder bool
}

func (at Place) below(key string) Place {
	// Init containers run one after another, and a variable can refer only to earlier ones.
	keepsOrder := at.IsStored || key == "initContainers" || key == "env"
	return Place{at.Schema.Field(key), at.IsStored, keepsOrder}
}
