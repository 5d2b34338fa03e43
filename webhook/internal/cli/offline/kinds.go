package offline

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/stile-policy/stile/engine"
)

// definition is what a CustomResourceDefinition says of one version of its kind.
type definition struct {
	apiVersion, kind, resource string
	schema                     func() (engine.Data, error)
	// scale is nil if the kind has no such subresource.
	scale *scalePaths
}

// crdFields are the parts of a CustomResourceDefinition that are read.
type crdFields struct {
	Spec struct {
		Group string `json:"group"`
		Scope string `json:"scope"`
		Names struct {
			Kind   string `json:"kind"`
			Plural string `json:"plural"`
		} `json:"names"`
		Versions []struct {
			Name         string                                    `json:"name"`
			Schema       struct{ OpenAPIV3Schema json.RawMessage } `json:"schema"`
			Subresources struct{ Scale *scalePaths }               `json:"subresources"`
		} `json:"versions"`
	} `json:"spec"`
}

// definitionsIn reads the CRDs among objects. One that is malformed defines nothing, as in a cluster.
func definitionsIn(objects []*Resource) (definitions []definition) {
	for _, object := range objects {
		var crd crdFields
		if object.ID.groupKind() != (groupKind{"apiextensions.k8s.io", "CustomResourceDefinition"}) || json.Unmarshal(object.JSON, &crd) != nil {
			continue
		}
		for _, version := range crd.Spec.Versions {
			definitions = append(definitions, definition{
				apiVersion: APIVersion(crd.Spec.Group, version.Name), kind: crd.Spec.Names.Kind, resource: crd.Spec.Names.Plural,
				schema: sync.OnceValues(func() (engine.Data, error) { return toData(version.Schema.OpenAPIV3Schema) }),
				scale:  version.Subresources.Scale,
			})
		}
	}
	return definitions
}

// definitionOf finds a kind by its name or by its plural. It is nil if no CRD defines it.
func (c *Cluster) definitionOf(apiVersion, kind, resource string) *definition {
	i := slices.IndexFunc(c.definitions, func(d definition) bool {
		return d.apiVersion == apiVersion && ((kind != "" && d.kind == kind) || (resource != "" && d.resource == resource))
	})
	if i < 0 {
		return nil
	}
	return &c.definitions[i]
}

// defines reports whether the query is about a kind whose CRD is given.
func (c *Cluster) defines(query engine.Query) bool {
	isAboutKind := query.Type == engine.QueryKind || query.Type == engine.QuerySchema
	return isAboutKind && c.definitionOf(query.APIVersion, query.Kind, query.Resource) != nil
}

// kind gives a kind without a CRD the plural under which [Cluster.get] finds its objects.
func (c *Cluster) kind(query engine.Query) (engine.Data, error) {
	if d := c.definitionOf(query.APIVersion, query.Kind, query.Resource); d != nil {
		return toData(map[string]string{"kind": d.kind, "resource": d.resource})
	}
	if query.Kind == "" || query.Optional {
		return engine.Data{}, nil
	}
	return toData(map[string]string{"kind": query.Kind, "resource": c.pluralOf(ResourceID{APIVersion: query.APIVersion, Kind: query.Kind})})
}

func (c *Cluster) schema(query engine.Query) (engine.Data, error) {
	if d := c.definitionOf(query.APIVersion, query.Kind, ""); d != nil {
		return d.schema()
	}
	return engine.Data{}, nil
}

// ResourceName asks a host for the plural of a custom kind, for [engine.Attributes]. It is "" if the host does not know.
func ResourceName(ctx context.Context, host engine.Host, apiVersion, kind string) (string, error) {
	if !strings.Contains(apiVersion, ".") {
		return "", nil // The engine knows the built-in kinds, and a CRD's group has a dot.
	}
	data, err := host.Lookup(ctx, engine.Query{Type: engine.QueryKind, APIVersion: apiVersion, Kind: kind, Optional: true})
	if err != nil {
		return "", err
	}
	var names struct{ Resource string }
	err = json.Unmarshal(data.JSON(), &names)
	return names.Resource, err
}
