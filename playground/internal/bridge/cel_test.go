package bridge

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/stile-policy/stile/engine/cel"
)

func TestCELSeesTheNamespaceAndNamesItsWebhook(t *testing.T) {
	reply := evaluate(t, call{
		Policies: `apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: p}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}
  validations:
  - {expression: "false", messageExpression: "namespaceObject.metadata.annotations.owner + namespaceObject.metadata.labels.stage"}
`,
		Resources:       object("ConfigMap", "c, namespace: shop", "") + object("Namespace", "shop, annotations: {owner: bakers-}", ""),
		NamespaceLabels: map[string]string{"stage": "test"},
	})
	require.Empty(t, reply.Diagnostics)
	assert.Regexp(t, `webhook "vpol.validate.stile.svc-fail" denied the request: .*bakers-test`, reply.Outcomes[0].Kubectl)
}

func TestACRDAmongTheResourcesGivesItsPluralAndSchema(t *testing.T) {
	reply := evaluate(t, call{
		Policies: `apiVersion: policies.kyverno.io/v1
kind: MutatingPolicy
metadata: {name: p}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [indices]}]}
  matchConditions: [{name: c, expression: "globalContext.Get('absent', '') == null"}]
  mutations:
  - patchType: ApplyConfiguration
    applyConfiguration: {expression: "Object{tags: [resource.ToGVR('example.com/v1', 'Index').Resource]}"}
`,
		Resources: `{apiVersion: example.com/v1, kind: Index, metadata: {name: i}, tags: [mine]}
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: indices.example.com}, spec: {
  group: example.com, names: {kind: Index, plural: indices}, versions: [{name: v0},
  {name: v1, schema: {openAPIV3Schema: {type: object, properties: {tags: {type: array, x-kubernetes-list-type: set}}}}}]}}
`,
	})
	require.Empty(t, reply.Diagnostics)
	assert.Regexp(t, `- mine\s+- indices`, reply.Outcomes[0].After)
}
