//go:build e2e

package incluster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

func failingElementShowsUntilMended(c cluster, _ *testing.T) {
	c.mustApply(configMap("shop", "present"))
	path := c.enforce(policy("each", "", `match: {any: [{resources: {kinds: [Namespace], names: [each]}}]}, generate: {foreach: [{list: "['later', 'present']",
		apiVersion: v1, kind: ConfigMap, name: "{{element}}", namespace: each, clone: {namespace: shop, name: "{{element}}"}}]}`))
	c.mustApply(namespace("each", "none"))
	c.awaitIn(kube.ConfigMaps.Path("each", "present"), `"uid"`)
	c.awaitIn(path, `shop/later is not found`)
	c.awaitIn(path, `"reason":"WorkFailed","status":"False"`)
	c.mustApply(configMap("shop", "later"))
	c.awaitIn(kube.ConfigMaps.Path("each", "later"), `"uid"`)
	c.awaitIn(path, `"reason":"Succeeded"`)
}

func workWaitsForItsKind(c cluster, t *testing.T, r *replica) {
	logged := r.loggedFromNow()
	c.lend(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: gadgets, labels: {rbac.stile-policy.io/aggregate-to-stile: "true"}},
		rules: [{apiGroups: [example.com], resources: [gadgets], verbs: [get, create]}]}`)
	path := c.lend(policy("gadget", "", `match: {any: [{resources: {kinds: [Namespace], names: ["gadget-*"]}}]},
		generate: {apiVersion: example.com/v1, kind: Gadget, name: made, namespace: "{{request.name}}", data: {spec: {a: b}}}`))
	c.awaitIn(path, "the cluster has no kind Gadget")
	c.mustApply(namespace("gadget-a", "none"))
	c.mustApply(namespace("gadget-b", "none"))
	c.await("2", func() string { return fmt.Sprint(r.count("stile_failing_jobs")) })
	assert.Equal(t, 1, strings.Count(logged(), "Gadget"), logged())

	c.mustApply(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gadgets.example.com}, spec: {group: example.com, scope: Namespaced,
		names: {kind: Gadget, plural: gadgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)
	c.awaitIn("/apis/example.com/v1/namespaces/gadget-b/gadgets/made", `"a":"b"`)
	c.awaitIn(path, `"reason":"Succeeded"`)
}

func TestWorkThatCannotSucceedYet(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "CONTROLLERS=clusterrole-aggregation")
	r := c.newService().start()
	c.awaitIn(ofPolicies, "/policyvalidate")
	c.run("a kind that is not installed", func(c cluster, t *testing.T) { workWaitsForItsKind(c, t, r) })
	c.run("one element of a foreach", failingElementShowsUntilMended)
}
