//go:build e2e

package incluster

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func invalidPolicies(c cluster, t *testing.T, r *replica) {
	const misspelt = `validate: {patern: {kind: Pod}}`
	assert.Contains(t, c.try(policy("p", "", forKind("ConfigMap")+misspelt)), `spec.rules[0].validate.patern`)
	output, status := c.stile("check", "--cluster")
	require.Zero(t, status, output)

	// Disarmed, the cluster stores anything, as it did before Stile came.
	c.enforce(policy("sound", "", forKind("ConfigMap")+noBadNames))
	output, status = c.stile("disarm", "--namespace", "default")
	require.Zero(t, status, output)
	c.awaitAnswer(bad, "")
	c.awaitAnswer(policy("p", "", forKind("ConfigMap")+misspelt), "")
	broken := []string{
		c.lend(policy("closed", "", forKind("Secret")+misspelt)),
		c.lend(policy("open", "failurePolicy: Ignore,", forKind("ConfigMap")+misspelt)),
		c.lend(strings.Replace(policy("audit", "", forKind("ConfigMap")+misspelt), "Enforce", "Audit", 1)),
	}
	c.awaitIn(broken[2], `"reason":"Failed"`)
	assert.Contains(t, c.read(validating), "not found", "a new policy must not arm it")

	output, status = c.stile("arm")
	require.Zero(t, status, output)
	c.awaitAnswer(bad, "bad name")
	c.awaitAnswer(`{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: s}}`, "the policy does not compile")
	assert.Empty(t, c.try(good))
	for _, path := range broken {
		c.awaitIn(path, `"reason":"Failed"`)
	}
	assert.Equal(t, 3.0, r.count("stile_broken_policies"))
	output, status = c.stile("check", "--cluster")
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "ClusterPolicy closed\n  spec.rules[0].validate")
	assert.Contains(t, output, "refuse 3 of 4")
}

func settingsReload(c cluster, t *testing.T, r *replica) {
	c.enforce(policy("p", "", forKind("ConfigMap")+noBadNames))
	assert.Empty(t, c.try(configMap("kube-public", "bad")), "a default filter")
	set := func(data string) {
		c.lend(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: stile-system, name: stile}, data: {` + data + `}}`)
	}
	for _, data := range []string{
		`resourceFilters: "[ConfigMap,sh*,b?d]"`,
		`excludeUsernames: "kubernetes-*"`,
		`excludeGroups: "system:masters"`,
		`excludeClusterRoles: cluster-admin`,
		`webhooks: '{"namespaceSelector": {"matchLabels": {"guarded": "yes"}}}'`,
		`matchConditions: '[{"name": "c", "expression": "request.namespace != \"shop\""}]'`,
	} {
		set(data)
		c.awaitAnswer(bad, "")
		set(`excludeGroups: "system:masters", excludeUsernames: "!kubernetes-admin", resourceFilters: "", webhooks: "", matchConditions: ""`)
		c.awaitAnswer(bad, "bad name")
	}
	set(`resourceFilters: "ConfigMap,*,*", webhookAnnotations: '{"a": "b"}'`)
	c.awaitIn(validating, `"a":"b"`)
	assert.Contains(t, r.logged(), "key=resourceFilters")
	assert.Contains(t, c.try(bad), "bad name")

	set(`defaultRegistry: registry.example`)
	c.enforce(policy("registry", "", forKind("Pod")+`validate: {message: "{{ images.containers.c.registry }}", deny: {}}`))
	c.awaitAnswer(`{apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: p}, spec: {containers: [{name: c, image: app}]}}`, "r: registry.example")
}

func exceptionsNeedTheirNamespace(c cluster, t *testing.T, _ *replica) {
	c.enforce(policy("p", "", forKind("ConfigMap")+noBadNames))
	exception := func(namespace, name string) string {
		return `{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {namespace: ` + namespace + `, name: e}, spec: {
			exceptions: [{policyName: p, ruleNames: [r]}], match: {any: [{resources: {kinds: [ConfigMap], names: [` + name + `]}}]}}}`
	}
	c.lend(exception("default", "bad-2"))
	c.lend(exception("shop", "bad"))
	c.awaitAnswer(bad, "")
	assert.Contains(t, c.try(configMap("shop", "bad-2")), "bad name")
}

func secretStaysOutOfTheLog(c cluster, t *testing.T, r *replica) {
	const value = "aHVudGVyMg=="
	c.enforce(policy("p", "", forKind("Secret")+`validate: {deny: {conditions: [{key: "{{ add(request.object.data.k, '1') }}", operator: Equals, value: 1}]}}`))
	refusal := c.try(`{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: s}, data: {k: "` + value + `"}}`)
	assert.Contains(t, refusal, "denied")
	assert.NotContains(t, refusal+r.logged(), value)
	assert.Positive(t, r.count(`stile_rule_results_total{policy="p",result="error"}`))
}

func TestShadow(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	s := c.newService()
	r := s.start("--shadow")
	path := c.lend(policy("p", "", forKind("ConfigMap")+noBadNames))
	c.lend(policy("label", "", forKind("ConfigMap")+`mutate: {patchStrategicMerge: {metadata: {labels: {a: b}}}}`))
	for _, series := range []string{`{outcome="denied"`, `{outcome="mutated"`} {
		require.Eventually(t, func() bool {
			_, stored, err := c.send(bad, "&dryRun=All")
			assert.NoError(t, err)
			assert.NotContains(t, string(stored), `"labels"`)
			return r.count("stile_reviews_total"+series) > 0
		}, patience, glance)
	}
	assert.NotContains(t, c.read(validating)+c.read(mutating)+c.read(ofPolicies), `"Fail"`)
	assert.Empty(t, c.try(policy("invalid", "", forKind("Pod")+`validate: {patern: {}}`)))
	assert.NotContains(t, c.read(path), `"conditions"`)
	assert.Positive(t, r.count("stile_rule_evaluations_total"))
	assert.Zero(t, r.count("kyverno_"))

	r.stop(os.Interrupt)
	r = s.start()
	c.awaitIn(path, `"reason":"Succeeded"`)
	assert.Contains(t, c.try(bad), "bad name")
	for _, name := range []string{"policy_results", "policy_changes", "policy_rule_info", "client_queries"} {
		assert.Positive(t, r.count("kyverno_"+name+"_total"), name)
	}
}
