package offline

import (
	"strings"

	"github.com/stile-policy/stile/engine"
)

type groupKind struct{ group, kind string }

func (id ResourceID) groupKind() groupKind {
	group, _, grouped := strings.Cut(id.APIVersion, "/")
	if !grouped {
		group = ""
	}
	return groupKind{group, id.Kind}
}

// isClusterScoped knows Kubernetes' own kinds and those of the CRDs that were
// read. Any other counts as namespaced.
func (l *Loader) isClusterScoped(id ResourceID) bool {
	key := id.groupKind()
	return l.kinds[key].clusterScoped || engine.IsClusterScoped(key.group, key.kind)
}
