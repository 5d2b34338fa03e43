//go:build e2e

package incluster

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

// TestFieldsTakeEffect has the fields whose effect needs more of a cluster than a webhook call.
func TestFieldsTakeEffect(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "CONTROLLERS=clusterrole-aggregation")
	c.newService().start(append([]string{"--exception-namespace", "shop"}, backgroundFlags...)...)
	c.awaitIn(ofPolicies, "/policyvalidate")
	c.run("a custom controller", customControllerIsGuarded)
	c.run("an extended schedule", extendedScheduleDeletes)
	c.run("generateExistingOnPolicyUpdate", func(c cluster, t *testing.T) {
		assert.Contains(t, c.try(policy("old", "generateExistingOnPolicyUpdate: true,", forKind("Pod")+noBadNames)), "is no longer read")
	})
}

func kiln(name, labels string) string {
	return fmt.Sprintf(`{apiVersion: pottery.example/v1, kind: Kiln, metadata: {namespace: shop, name: %s},
		spec: {template: {metadata: {labels: {%s}}, spec: {containers: [{name: a, image: a}]}}}}`, name, labels)
}

func customControllerIsGuarded(c cluster, t *testing.T) {
	// The policy comes first: Pods must be guarded while the cluster lacks the kind.
	c.enforce(`{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: potters, annotations: {pod-policies.kyverno.io/autogen-controllers: Kiln}},
		spec: {rules: [{name: glaze, ` + forKind("Pod") + `mutate: {patchStrategicMerge: {metadata: {labels: {glaze: blue}}}}},
		{name: potter, ` + forKind("Pod") + `validate: {failureAction: Enforce, message: needs a potter, pattern: {metadata: {labels: {potter: "?*"}}}}}]}}`)
	c.lend(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: kilns, labels: {rbac.stile-policy.io/aggregate-to-stile: "true"}},
		rules: [{apiGroups: [pottery.example], resources: [kilns], verbs: [get, list, watch]}]}`)
	c.mustApply(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: kilns.pottery.example}, spec: {group: pottery.example, scope: Namespaced,
		names: {kind: Kiln, plural: kilns}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)
	c.awaitAnswer(kiln("bare", ""), "autogen-potter")
	c.await(`"glaze":"blue"`, func() string { return c.stored(kiln("good", "potter: jo")) })

	// Both exceptions admit their Kiln, but only one counts in a scan.
	for name, result := range map[string]string{"true": "skip", "false": "fail"} {
		c.lend(fmt.Sprintf(`{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {namespace: shop, name: background-%s}, spec: {background: %[1]s,
			exceptions: [{policyName: potters, ruleNames: [autogen-potter]}], match: {any: [{resources: {kinds: [Kiln], names: [background-%[1]s]}}]}}}`, name))
		excepted := kiln("background-"+name, "")
		c.awaitAnswer(excepted, "")
		report := "/apis/wgpolicyk8s.io/v1alpha2/namespaces/shop/policyreports/" + c.uid(c.lend(excepted))
		c.awaitIn(report, `"result":"`+result+`","rule":"autogen-potter"`)
	}
	assert.Contains(t, c.try(kiln("bare", "")), "needs a potter")
}

func extendedScheduleDeletes(c cluster, t *testing.T) {
	c.lend(grant("stile-cleanup", "configmaps", "list, watch, delete"))
	deleting := func(name, schedule string) (path, object string) {
		object = c.mustApply(configMap("shop", name))
		return c.lend(fmt.Sprintf(`{apiVersion: policies.kyverno.io/v1, kind: DeletingPolicy, metadata: {name: %s}, spec: {schedule: %q,
			matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], resourceNames: [%[1]s]}]}}}`, name, schedule)), object
	}
	_, later := deleting("later", "0 0 L * 7,5#2 2099")
	path, soon := deleting("soon", "*/2 * * * * * *")
	c.awaitIn(soon, absent)
	c.awaitIn(path, "lastExecutionTime")
	assert.NotContains(t, c.read(later), absent)
}
