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
