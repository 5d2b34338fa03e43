package objects

import (
	"maps"

	"github.com/stile-policy/stile/engine/internal/data/value"
)

// NameLabel is the label in which an API server repeats a Namespace's name.
const NameLabel = "kubernetes.io/metadata.name"

// IsNamespace reports whether the object is a Namespace.
func (id ID) IsNamespace() bool { return id.APIVersion == "v1" && id.Kind == "Namespace" }

// WithNameLabel returns a copy of a namespace's labels that has [NameLabel]. A value that is written stays.
func WithNameLabel(name string, written map[string]string) map[string]string {
	labels := map[string]string{}
	if name != "" {
		labels[NameLabel] = name
	}
	maps.Copy(labels, written)
	return labels
}

// addNameLabel does the same to a Namespace, as an API server does before admission.
// It leaves labels that are no object for a policy to see.
func (o *Object) addNameLabel() {
	tree, err := value.Parse(o.JSON)
	labels := tree.At("metadata", "labels")
	isMalformed := err != nil || (labels.Exists() && labels.Kind() != value.Object)
	if isMalformed || o.ID.Name == "" || labels.Get(NameLabel).Exists() {
		return
	}
	var heap *value.Arena
	o.JSON = value.AppendJSON(nil, heap.WithPath(tree, []string{"metadata", "labels", NameLabel}, value.OfString(o.ID.Name)))
}
