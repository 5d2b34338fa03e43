package lint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/k8s/schema"
)

// catalog has the kinds that are known to exist.
type catalog struct {
	kinds []Kind
	// cluster, if set, says that no others do.
	cluster *Cluster
	// ownGroups are Kubernetes' own, whose kinds are all known.
	ownGroups map[string]bool
	shapes    map[Kind]shapes
}

// schemaless are Kubernetes' own kinds that the schema lacks.
var schemaless = map[string]string{
	"": "Binding ComponentStatus PodExecOptions PodAttachOptions PodPortForwardOptions PodProxyOptions NodeProxyOptions ServiceProxyOptions",

	"apiextensions.k8s.io":   "CustomResourceDefinition",
	"apiregistration.k8s.io": "APIService",
	"authentication.k8s.io":  "TokenReview TokenRequest SelfSubjectReview",
	"authorization.k8s.io":   "SubjectAccessReview SelfSubjectAccessReview LocalSubjectAccessReview SelfSubjectRulesReview",
	"autoscaling":            "Scale",
	"policy":                 "Eviction",
}

func newCatalog(cluster *Cluster) *catalog {
	c := &catalog{cluster: cluster, ownGroups: map[string]bool{}, shapes: map[Kind]shapes{}}
	add := func(k admission.GroupVersionKind) {
		kind := Kind{k.Group, k.Version, k.Kind, admission.Plural(k.Kind)}
		c.kinds, c.shapes[kind], c.ownGroups[k.Group] = append(c.kinds, kind), builtin(schema.Of(k)), true
	}
	for _, k := range schema.Kinds() {
		add(k)
	}
	for group, names := range schemaless {
		for name := range strings.FieldsSeq(names) {
			add(admission.GroupVersionKind{Group: group, Version: "v1", Kind: name})
		}
	}
	if cluster != nil {
		c.kinds = append(c.kinds, cluster.Kinds...)
	}
	return c
}

// define takes a document, if it is a CustomResourceDefinition.
func (c *catalog) define(doc value.Value) {
	if doc.Get("kind").Str() != "CustomResourceDefinition" {
		return
	}
	spec := doc.Get("spec")
	for _, version := range spec.Get("versions").Items() {
		kind := Kind{spec.Get("group").Str(), version.Get("name").Str(), spec.At("names", "kind").Str(), spec.At("names", "plural").Str()}
		c.kinds = append(c.kinds, kind)
		c.shapes[kind] = custom(cmp.Or(version.At("schema", "openAPIV3Schema"), spec.At("validation", "openAPIV3Schema")), true)
	}
}

// shapeOf asks the cluster for a definition once.
func (c *catalog) shapeOf(kind Kind) shapes {
	if _, isKnown := c.shapes[kind]; !isKnown && c.cluster != nil && c.cluster.Definition != nil && !c.ownGroups[kind.Group] {
		c.shapes[kind] = nil
		definition, _ := value.Parse(c.cluster.Definition(kind)) // Without one, the kind counts as unchecked.
		c.define(definition)
	}
	return c.shapes[kind]
}

func (c *catalog) where(keep func(Kind) bool) (found []Kind) {
	for _, kind := range c.kinds {
		if keep(kind) && !slices.Contains(found, kind) {
			found = append(found, kind)
		}
	}
	return found
}
