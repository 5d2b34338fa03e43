package objects

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/stile-policy/stile/engine"
)

// Kinds are the custom kinds that CustomResourceDefinitions define. The zero Kinds has none.
type Kinds struct {
	kinds    []customKind
	versions []customVersion
}

type customKind struct {
	group, kind, plural string
	isClusterScoped     bool
}

type customVersion struct {
	customKind
	apiVersion string
	schema     func() (engine.Data, error)
	// scale is nil if the version has no such subresource.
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

// Define adds the kind of a CustomResourceDefinition. Anything else defines nothing, and the diagnostic says why.
func (k *Kinds) Define(object *Object) engine.Diagnostics {
	var crd crdFields
	err := json.Unmarshal(object.JSON, &crd)
	isCRD := object.ID.Kind == DefinitionKind
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && isCRD {
		return engine.Diagnostics{object.Doc.Errorf("/spec", "%s of %s cannot be a JSON %s", wrong.Field, object.ID, wrong.Value)}
	}
	if !isCRD || err != nil || crd.Spec.Names.Kind == "" {
		return engine.Diagnostics{object.Doc.Errorf("", "%s is not a CustomResourceDefinition with spec.names.kind", object.ID)}
	}
	kind := customKind{crd.Spec.Group, crd.Spec.Names.Kind, crd.Spec.Names.Plural, crd.Spec.Scope == "Cluster"}
	k.kinds = append(k.kinds, kind)
	for _, version := range crd.Spec.Versions {
		k.versions = append(k.versions, customVersion{
			customKind: kind,
			apiVersion: strings.TrimPrefix(kind.group+"/"+version.Name, "/"),
			schema:     sync.OnceValues(func() (engine.Data, error) { return toData(version.Schema.OpenAPIV3Schema) }),
			scale:      version.Subresources.Scale,
		})
	}
	return nil
}

// DefinitionKind is the kind of the objects that [Kinds.Define] takes.
const DefinitionKind = "CustomResourceDefinition"

// IsDefinition reports whether the object is a CustomResourceDefinition.
func (id ID) IsDefinition() bool {
	return id.Kind == DefinitionKind && id.Group() == "apiextensions.k8s.io"
}

// kindOf is zero for a kind that no CRD defines.
func (k *Kinds) kindOf(id ID) customKind {
	for _, custom := range k.kinds {
		if custom.kind == id.Kind && custom.group == id.Group() {
			return custom
		}
	}
	return customKind{}
}

// isClusterScoped takes a kind that neither Kubernetes nor a CRD defines to be namespaced.
func (k *Kinds) isClusterScoped(id ID) bool {
	return engine.IsClusterScoped(id.Group(), id.Kind) || k.kindOf(id).isClusterScoped
}

// pluralOf takes a kind's plural from its CRD, or else from English.
func (k *Kinds) pluralOf(id ID) string {
	if plural := k.kindOf(id).plural; plural != "" {
		return plural
	}
	name := strings.ToLower(id.Kind)
	endsIn := func(endings ...string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
	}
	switch {
	case name == "endpoints":
		return name
	case endsIn("s", "x", "ch", "sh"):
		return name + "es"
	case endsIn("y") && !endsIn("ay", "ey", "oy"):
		return strings.TrimSuffix(name, "y") + "ies"
	}
	return name + "s"
}

// version finds a kind by its name or by its plural. It is nil if no CRD defines it.
func (k *Kinds) version(apiVersion, kind, plural string) *customVersion {
	for i, v := range k.versions {
		isNamed := v.kind == kind || (plural != "" && v.plural == plural)
		if isNamed && v.apiVersion == apiVersion {
			return &k.versions[i]
		}
	}
	return nil
}

// names gives a kind without a CRD the plural under which an API call finds its objects.
func (k *Kinds) names(query engine.Query) (engine.Data, error) {
	if v := k.version(query.APIVersion, query.Kind, query.Resource); v != nil {
		return toData(map[string]string{"kind": v.kind, "resource": v.plural})
	}
	// A CRD's plural holds for all its versions, listed or not.
	id := ID{APIVersion: query.APIVersion, Kind: query.Kind}
	if query.Kind == "" || (query.Optional && k.kindOf(id).plural == "") {
		return engine.Data{}, nil
	}
	return toData(map[string]string{"kind": query.Kind, "resource": k.pluralOf(id)})
}

func (k *Kinds) schema(query engine.Query) (engine.Data, error) {
	if v := k.version(query.APIVersion, query.Kind, ""); v != nil {
		return v.schema()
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
