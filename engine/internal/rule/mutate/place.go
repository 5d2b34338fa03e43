package mutate

import "github.com/stile-policy/stile/engine/internal/k8s/mergekeys"

// Place is where in an object a merge is.
type Place struct {
	// Schema gives the merge keys of the lists.
	Schema *mergekeys.Schema
	// MovesNothing keeps the order of every list. Otherwise the items that are patched go to the front, as in Kyverno.
	MovesNothing bool
	keepsOrder   bool
}

func (at Place) below(key string) Place {
	return Place{at.Schema.Field(key), at.MovesNothing, at.MovesNothing || isNeverMoved(key)}
}

// isNeverMoved is true of a list whose order decides what a Pod does: init containers
// run one after another, and a variable can refer only to earlier ones.
func isNeverMoved(key string) bool { return key == "initContainers" || key == "env" }
