//go:build e2e

package incluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func celPolicy(kind, version, spec string) string {
	namespace := map[bool]string{true: ", namespace: shop"}[kind[0] == 'N']
	return `{apiVersion: policies.kyverno.io/` + version + `, kind: ` + kind + `, metadata: {name: p` + namespace + `}, spec: {
		matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}, ` + spec + `}}`
}

func celPolicies(c cluster, t *testing.T, _ *replica) {
	assert.Contains(t, c.try(celPolicy("ValidatingPolicy", "v1", `validations: [{expression: objekt}]`)), "spec.validations[0].expression: undeclared reference")
	assert.Contains(t, c.try(celPolicy("GeneratingPolicy", "v1", `generate: [{expression: "generator.Apply([])"}]`)), "needs a namespace")

	c.enforce(celPolicy("MutatingPolicy", "v1alpha1", `mutations: [{patchType: ApplyConfiguration,
		applyConfiguration: {expression: "Object{data: {'from': namespaceObject.metadata.name}}"}}]`))
	path := c.enforce(celPolicy("NamespacedValidatingPolicy", "v1", `validations: [{expression: "object.metadata.name != 'bad'", messageExpression: object.data.from}]`))
	assert.Contains(t, c.read(path), `"ready":true`)
	assert.Contains(t, c.try(bad), `admission webhook "vpol.validate.stile.svc-fail" denied the request: Policy p failed: shop`)
	_, stored, err := c.send(configMap("default", "bad"), "&dryRun=All")
	require.NoError(t, err)
	assert.Contains(t, string(stored), `"data":{"from":"default"}`)

	c.lend(`{apiVersion: policies.kyverno.io/v1, kind: PolicyException, metadata: {namespace: shop, name: e}, spec: {policyRefs: [{kind: NamespacedValidatingPolicy, name: p}]}}`)
	c.awaitAnswer(bad, "")
}
