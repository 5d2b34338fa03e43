//go:build e2e

package incluster

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func aPolicyInCELIsRolledOut(c cluster, t *testing.T, _ *replica) {
	annotated := func(annotations string) string {
		return `{apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy, metadata: {name: rollout, annotations: {` + annotations + `}}, spec: {
			validationActions: [Audit], validations: [{expression: "!object.metadata.name.startsWith('bad')", message: bad name}],
			matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [configmaps]}]}}}`
	}
	const inShop = `stile-policy.io/validation-action-overrides: "[{action: Deny, namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}}]"`
	older := func(text string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: bad-and-older}, data: {a: %s}}`, text)
	}
	c.enforce(annotated(""))
	c.lend(older("first"))

	c.mustApply(annotated(inShop))
	c.awaitAnswer(bad, "bad name")
	assert.Empty(t, c.try(configMap("default", "bad")))
	assert.Contains(t, c.try(older("second")), "bad name")

	c.mustApply(annotated(inShop + `, stile-policy.io/allow-existing-violations: "true"`))
	c.awaitAnswer(older("second"), "")
	assert.Contains(t, c.try(bad), "bad name")
	assert.Contains(t, c.try(annotated(inShop+`, stile-policy.io/allow-existing-violations: "yes"`)), `"yes" is not a value`)
}
