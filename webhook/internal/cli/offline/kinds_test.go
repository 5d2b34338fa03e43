package offline_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	_ "github.com/stile-policy/stile/engine/cel"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
)

const indexCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: indices.example.com}, spec: {
  group: example.com, scope: Namespaced, names: {kind: Index, plural: indices}, versions: [
  {name: v1, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {tags: {type: array}}}}}}},
  {name: v2, subresources: {scale: {specReplicasPath: .spec.shards}},
   schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {tags: {type: array, x-kubernetes-list-type: set}}}}}}}]}}`

// judgeIndex runs a policy in CEL on an Index, in a cluster that has its CRD and some objects.
func judgeIndex(t *testing.T, kind, body, version string, scan bool) *offline.Outcome {
	t.Helper()
	loader := offline.Loader{Source: memory{
		"crd":   indexCRD,
		"index": `{apiVersion: example.com/` + version + `, kind: Index, metadata: {name: i}, spec: {tags: [mine]}}`,
		"context": `spec: {resources: [{apiVersion: example.com/v2, kind: Index, metadata: {name: other}, spec: {shards: 3}},
  {apiVersion: example.com/v1, kind: Box, metadata: {name: b}}, {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}]}`,
		"policy": `{apiVersion: policies.kyverno.io/v1, kind: ` + kind + `, metadata: {name: p}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [example.com], apiVersions: ["*"], resources: [indices]}]}, ` + body + `}}`,
	}}
	config := offline.Config{Policies: loader.Policies("policy"), Scan: scan}
	loader.CRDs(&config.Cluster, "crd")
	loader.Context(&config.Cluster, "context")
	resources := loader.Resources("index")
	require.NoError(t, loader.Diagnostics.Err())
	outcome := offline.NewEvaluator(config).Evaluate(t.Context(), resources[0], "")
	require.NoError(t, outcome.Err)
	require.Len(t, outcome.Results, 1)
	return outcome
}

func TestACRDGivesEachVersionsSchema(t *testing.T) {
	const tagging = `mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{spec: Object.spec{tags: ['added']}}"}}]`
	assert.Contains(t, string(judgeIndex(t, "MutatingPolicy", tagging, "v2", false).Object), `["mine","added"]`)
	assert.Contains(t, judgeIndex(t, "MutatingPolicy", tagging, "v1", false).Results[0].Message, "may not mutate atomic")
	assert.Equal(t, engine.StatusFail, judgeIndex(t, "MutatingPolicy", tagging, "v2", true).Results[0].Status)
}

func TestTheResourceLibraryWithoutACluster(t *testing.T) {
	for _, expression := range []string{
		`request.resource.resource == 'indices'`,
		`resource.List(resource.ToGVR('example.com/v2', 'Index'), 'default').items.size() == 1`,
		`resource.List(resource.ToGVR('example.com/v1', 'Box'), 'default').items.size() == 1`,
		`resource.Get('example.com/v2', 'indices/scale', 'default', 'other').spec.replicas == 3`,
		`resource.Get('apps/v1', 'deployments/scale', 'default', 'web').spec.replicas == 1`,
		`globalContext.Get('absent', '') == null && globalContext.Get('absent', 'projection') == null`,
	} {
		result := judgeIndex(t, "ValidatingPolicy", `validations: [{expression: `+strconv.Quote(expression)+`}]`, "v1", false).Results[0]
		assert.Equal(t, engine.StatusPass, result.Status, "%s: %s", expression, result.Message)
	}
}

func TestAMalformedCRDIsRefused(t *testing.T) {
	loader := offline.Loader{Source: memory{"crd": `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: indices.example.com}, spec: {names: {kind: Index}, versions: {name: v1}}}`}}
	loader.CRDs(new(offline.Cluster), "crd")
	assert.Regexp(t, `crd:2:.*spec.versions of .* cannot be a JSON object`, loader.Diagnostics.Err())
}
