package lookup

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// openAPISchema has the parts of a schema that a merge reads. Descriptions, which are most of it, are left behind.
type openAPISchema struct {
	Type       string                    `json:"type,omitempty"`
	Ref        string                    `json:"$ref,omitempty"`
	AllOf      []*openAPISchema          `json:"allOf,omitempty"`
	Properties map[string]*openAPISchema `json:"properties,omitempty"`
	Additional *openAPISchema            `json:"additionalProperties,omitempty"`
	Items      *openAPISchema            `json:"items,omitempty"`
	Default    json.RawMessage           `json:"default,omitempty"`

	ListType      string   `json:"x-kubernetes-list-type,omitempty"`
	ListMapKeys   []string `json:"x-kubernetes-list-map-keys,omitempty"`
	MapType       string   `json:"x-kubernetes-map-type,omitempty"`
	PatchStrategy string   `json:"x-kubernetes-patch-strategy,omitempty"`
	PatchMergeKey string   `json:"x-kubernetes-patch-merge-key,omitempty"`
	KeepsUnknown  bool     `json:"x-kubernetes-preserve-unknown-fields,omitempty"`
	IsResource    bool     `json:"x-kubernetes-embedded-resource,omitempty"`

	Kinds      []groupVersionKind `json:"x-kubernetes-group-version-kind,omitempty"`
	Components *components        `json:"components,omitempty"`
}

type groupVersionKind struct{ Group, Version, Kind string }

type components struct {
	Schemas map[string]*openAPISchema `json:"schemas"`
}

// UnmarshalJSON reads a boolean, which additionalProperties may be, as a schema that says nothing.
func (s *openAPISchema) UnmarshalJSON(text []byte) error {
	if text[0] != '{' {
		return nil
	}
	type plain openAPISchema
	return json.Unmarshal(text, (*plain)(s))
}

// definedSchema reads a schema from the kind's CRD. It is nil if that lacks the version.
func definedSchema(ctx context.Context, client *kube.Client, served kube.Served) (*openAPISchema, error) {
	var crd struct {
		Spec struct {
			Versions []struct {
				Name   string
				Schema struct{ OpenAPIV3Schema *openAPISchema }
			}
		}
	}
	name := strings.TrimSuffix(served.Name+"."+served.Group, ".")
	if err := client.Get(ctx, kube.CustomResources.Path("", name), &crd); err != nil {
		return nil, err
	}
	for _, version := range crd.Spec.Versions {
		if version.Name == served.Version {
			return version.Schema.OpenAPIV3Schema, nil
		}
	}
	return nil, nil
}

// publishedSchema reads a schema from the API server's OpenAPI document. It is nil if that lacks the kind.
func publishedSchema(ctx context.Context, client *kube.Client, served kube.Served) (*openAPISchema, error) {
	path := "/openapi/v3/apis/" + served.APIVersion()
	if served.Group == "" {
		path = "/openapi/v3/api/" + served.Version
	}
	var document struct{ Components components }
	err := client.Get(ctx, path, &document)
	if kube.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	for name, schema := range document.Components.Schemas {
		if schema != nil && slices.Contains(schema.Kinds, groupVersionKind{served.Group, served.Version, served.Kind}) {
			return &openAPISchema{Ref: "#/components/schemas/" + name, Components: &document.Components}, nil
		}
	}
	return nil, nil
}
