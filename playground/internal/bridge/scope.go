package bridge

import (
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
)

// isClusterScoped knows Kubernetes' own kinds and those of the definitions
// among objects, as `stile apply` does. Any other counts as namespaced.
func isClusterScoped(r *resource, definitions []*resource) bool {
	group := groupOf(r.doc.APIVersion())
	return engine.IsClusterScoped(group, r.doc.Kind()) || slices.ContainsFunc(definitions, func(d *resource) bool {
		spec := member(d.tree, "spec")
		return textAt(spec, "group") == group && textAt(spec, "names", "kind") == r.doc.Kind() && textAt(spec, "scope") == "Cluster"
	})
}

func groupOf(apiVersion string) string {
	if group, _, grouped := strings.Cut(apiVersion, "/"); grouped {
		return group
	}
	return ""
}
