package bridge

import (
	"strings"

	"github.com/stile-policy/stile/engine"
)

// definitionOf returns the spec of the CRD among resources that has the kind or the plural, or nil.
func definitionOf(resources []*resource, apiVersion, kind, plural string) any {
	for _, r := range resources {
		spec := member(r.tree, "spec")
		isNamed := (kind != "" && textAt(spec, "names", "kind") == kind) || (plural != "" && textAt(spec, "names", "plural") == plural)
		if isNamed && r.doc.Kind() == "CustomResourceDefinition" && textAt(spec, "group") == groupOf(apiVersion) {
			return spec
		}
	}
	return nil
}

// namesIn answers an [engine.QueryKind] from a CRD's spec.
func namesIn(spec any) (engine.Data, error) {
	if spec == nil {
		return engine.Data{}, nil
	}
	return engine.ParseData(mustMarshal(map[string]any{"kind": textAt(spec, "names", "kind"), "resource": textAt(spec, "names", "plural")}))
}

// schemaIn answers an [engine.QuerySchema] from a CRD's spec.
func schemaIn(spec any, apiVersion string) (engine.Data, error) {
	versions, _ := member(spec, "versions").([]any)
	for _, version := range versions {
		if strings.HasSuffix(apiVersion, "/"+textAt(version, "name")) {
			return engine.ParseData(mustMarshal(member(version, "schema", "openAPIV3Schema")))
		}
	}
	return engine.Data{}, nil
}

func groupOf(apiVersion string) string {
	if group, _, grouped := strings.Cut(apiVersion, "/"); grouped {
		return group
	}
	return ""
}
