package install

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	_ "github.com/stile-policy/stile/engine/cel"
	"github.com/stile-policy/stile/webhook/internal/cluster/lookup"
)

// refusals gives the reasons for which a cluster would refuse an object.
func refusals(f field, object []byte) (reasons string) {
	if f.kind == "GlobalContextEntry" {
		if err := lookup.CheckEntry(object); err != nil {
			return err.Error()
		}
		return ""
	}
	docs, _ := engine.ParseFile("object.json", object)
	_, diagnostics := engine.CompileStored(docs[0])
	for _, d := range diagnostics {
		if !d.Warning || d.ClusterRefuses {
			reasons += d.Message + "\n"
		}
	}
	return reasons
}

// refusalOf is a part of what Stile says when it refuses a field.
func refusalOf(f field) string {
	switch name := f.path[len(f.path)-1]; {
	case name == "generateExistingOnPolicyUpdate":
		return name + " is no longer read"
	case slices.Contains(f.path, "configMap"):
		return "cannot have a configMap"
	case slices.Contains(f.path, "subjects[]") || name == "roles" || name == "clusterRoles":
		return "cannot name subjects or roles"
	default:
		return name + " is not supported"
	}
}

// The objects are not valid as a whole, so only what is said of the field counts.
func TestEveryFieldOfKyvernosIsKnownOrRefused(t *testing.T) {
	for _, f := range readFields(t) {
		reasons := refusals(f, f.object(t, ""))
		assert.NotContains(t, reasons, "unknown field", f.String())
		if f.fate == "refused" {
			assert.Contains(t, reasons, refusalOf(f), f.String())
			continue
		}
		require.Contains(t, []string{"effect", "no effect in Kyverno either"}, f.fate, f.String())
		assert.NotContains(t, reasons, "is not supported", f.String())
		// Otherwise the field might be accepted only because nothing reads the object that it is in.
		assert.Contains(t, refusals(f, f.object(t, "invented")), `unknown field "invented"`, f.String())
	}
}

type schema struct {
	Type         string
	Properties   map[string]*schema
	Items        *schema
	KeepsUnknown bool `json:"x-kubernetes-preserve-unknown-fields"`
}

// keeps reports whether an API server would store the field.
func (s *schema) keeps(f field) bool {
	for _, step := range f.path {
		name, isItem := strings.CutSuffix(step, "[]")
		member := s.Properties[name]
		if member == nil {
			return s.KeepsUnknown
		}
		if s = member; isItem {
			s = member.Items
		}
	}
	return s.Type == f.typeName || (s.Type == "object" && s.KeepsUnknown && f.typeName == "map")
}

// servedSchemas has the schemas of Stile's CRDs by "group/version kind".
func servedSchemas(t *testing.T) map[string]*schema {
	stream, err := CRDs()
	require.NoError(t, err)
	schemas := map[string]*schema{}
	for _, crd := range definitions(t, stream) {
		var spec struct {
			Group    string
			Names    struct{ Kind string }
			Versions []struct {
				Name   string
				Served bool
				Schema struct{ OpenAPIV3Schema *schema }
			}
		}
		text, err := json.Marshal(crd.Spec)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(text, &spec))
		for _, version := range spec.Versions {
			if version.Served {
				schemas[spec.Group+"/"+version.Name+" "+spec.Names.Kind] = version.Schema.OpenAPIV3Schema
			}
		}
	}
	return schemas
}

// A refused field must be kept too: if it were pruned, Stile would never see it.
func TestCRDsKeepEveryFieldOfKyvernos(t *testing.T) {
	schemas := servedSchemas(t)
	for _, f := range readFields(t) {
		root := schemas[f.group+"/"+f.version+" "+f.kind]
		require.NotNil(t, root, f.String())
		assert.True(t, root.keeps(f), f.String())
	}
}
