//go:build e2e

package incluster

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// side is one group's policies. Both sides' have the names "audit" and "sides".
type side struct {
	group, source, ruleLabel string
	audit                    func(key string) string
	generate                 func(value string) string
}

var classicSide = side{
	group: "kyverno.io", source: "kyverno", ruleLabel: `generate.kyverno.io/rule-name: r, generate.kyverno.io/policy-namespace: "",`,
	audit: func(key string) string {
		return `{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: audit}, spec: {rules: [{name: r,
			match: {any: [{resources: {kinds: [ConfigMap], names: [audited]}}]}, validate: {message: needs ` + key + `, pattern: {data: {` + key + `: b}}}}]}}`
	},
	generate: func(value string) string {
		return generating("sides", "", "synchronize: true, generateExisting: true,", value)
	},
}

var celSide = side{
	group: "policies.kyverno.io", source: "KyvernoValidatingPolicy",
	audit: func(key string) string {
		return `{apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy, metadata: {name: audit}, spec: {validationActions: [Audit],
			matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [configmaps], resourceNames: [audited]}]},
			validations: [{expression: "has(object.data)", message: needs ` + key + `}]}}`
	},
	generate: func(value string) string {
		return `{apiVersion: policies.kyverno.io/v1, kind: GeneratingPolicy, metadata: {name: sides}, spec: {evaluation: {synchronize: {enabled: true}, generateExisting: {enabled: true}},
			matchConstraints: {objectSelector: {matchLabels: {group: sides}}, resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [namespaces]}]},
			generate: [{expression: 'generator.Apply("sides", [{"apiVersion": dyn("v1"), "kind": dyn("ConfigMap"), "metadata": dyn({"name": "settings"}), "data": dyn({"a": "` + value + `"})}])'}]}}`
	},
}

func TestSideBySideWithKyverno(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.mustApply(namespace("sides", "sides"))
	service := c.newService()
	c.run("Stile serves kyverno.io", func(c cluster, t *testing.T) { kyvernosSideIsLeftAlone(c, t, service, classicSide, celSide) })
	c.run("Stile serves policies.kyverno.io", func(c cluster, t *testing.T) { kyvernosSideIsLeftAlone(c, t, service, celSide, classicSide) })
	c.run("a change of the flags moves the reports", func(c cluster, t *testing.T) { reportsMoveWithTheFlags(c, t, service) })
}

const reportsInShop = "/apis/wgpolicyk8s.io/v1alpha2/namespaces/shop/policyreports/"

// playKyverno writes what Kyverno would for a side, and returns the paths.
func playKyverno(c cluster, s side, auditedUID string) []string {
	paths := []string{c.lend(s.audit("a")), c.lend(s.generate("theirs"))}
	status := `{"conditions": [{"type": "Ready", "status": "True", "reason": "Succeeded", "message": "Ready", "lastTransitionTime": "2026-01-01T00:00:00Z"}]}`
	if s.group == celSide.group {
		status = `{"conditionStatus": {"ready": true}}`
	}
	for _, path := range paths {
		c.patch(path+"/status", `{"status": `+status+`}`)
	}
	object := `apiVersion: v1, kind: ConfigMap, name: audited, uid: "` + auditedUID + `"`
	return append(paths,
		c.lend(fmt.Sprintf(`{apiVersion: wgpolicyk8s.io/v1alpha2, kind: PolicyReport,
			metadata: {namespace: shop, name: %q, labels: {app.kubernetes.io/managed-by: kyverno}, ownerReferences: [{%s}]}, scope: {namespace: shop, %[2]s},
			results: [{source: %s, policy: audit, result: fail, properties: {process: background scan}}]}`, auditedUID, object, s.source)),
		c.lend(`{apiVersion: v1, kind: ConfigMap, data: {a: theirs}, metadata: {namespace: sides, name: theirs, labels: {`+s.ruleLabel+`
			app.kubernetes.io/managed-by: kyverno, generate.kyverno.io/policy-name: sides, generate.kyverno.io/trigger-kind: Namespace,
			generate.kyverno.io/trigger-version: v1, generate.kyverno.io/trigger-uid: "`+c.uid(kube.Namespaces.Path("", "sides"))+`"}}}`),
		c.lend(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: expired, labels: {cleanup.kyverno.io/ttl: "2020-01-01"}}}`))
}

func kyvernosSideIsLeftAlone(c cluster, t *testing.T, service *service, stiles, kyvernos side) {
	uid := c.uid(c.lend(configMap("shop", "audited")))
	versions := map[string]string{}
	for _, path := range playKyverno(c, kyvernos, uid) {
		versions[path] = c.version(path)
	}
	r := service.start("--report-min-age", "0s", "--policy-groups", stiles.group)
	defer r.stop(os.Interrupt)
	c.awaitIn(ofPolicies, `"apiGroups":["`+stiles.group+`"]`)
	assert.NotContains(t, c.read(ofPolicies), `"`+kyvernos.group+`"`)
	assert.NotContains(t, c.read(ofPolicies), "globalcontextentries")

	report, made := reportsInShop+"stile-"+uid, settingsIn("sides")
	audit, generate := c.mustApply(stiles.audit("a")), c.mustApply(stiles.generate("one"))
	c.awaitIn(report, "needs a")
	c.awaitIn(made, `"a":"one"`)
	for _, path := range []string{report, made} {
		assert.Contains(t, c.read(path), `"app.kubernetes.io/managed-by":"stile"`)
	}
	assert.NotContains(t, c.read(report), `"source":"`+kyvernos.source+`"`)
	c.await("1", func() string { return fmt.Sprint(r.count(`stile_violations{policy="audit"`)) })

	c.mustApply(stiles.audit("b"))
	c.mustApply(stiles.generate("two"))
	c.awaitIn(report, "needs b")
	c.awaitIn(made, `"a":"two"`)
	c.delete(audit)
	c.delete(generate)
	c.awaitIn(report, absent)
	c.awaitIn(made, absent)
	assert.Zero(t, r.count("stile_violating_resources"))
	for path, version := range versions {
		assert.Equal(t, version, c.version(path), path)
	}
	c.disarm(r)
}

// disarm stops a replica, and removes the webhooks that would refuse what is written next.
func (c cluster) disarm(r *replica) {
	r.stop(os.Interrupt)
	for _, path := range []string{ofPolicies, validating, mutating} {
		_ = c.client.Delete(background, path) // Not each of them is there.
	}
}

func reportsMoveWithTheFlags(c cluster, t *testing.T, service *service) {
	uid := c.uid(c.mustApply(configMap("shop", "audited")))
	c.mustApply(classicSide.audit("a"))
	crds, err := exec.Command(binary, "crds", "--openreports").Output()
	require.NoError(t, err)
	for crd := range strings.SplitSeq(string(crds), "---\n") {
		c.awaitIn(c.mustApply(crd), `"type":"Established"`)
	}
	previous := ""
	for _, step := range [][]string{
		{reportsInShop + uid},
		{reportsInShop + "stile-" + uid, "--policy-groups", "kyverno.io"},
		{"/apis/openreports.io/v1alpha1/namespaces/shop/reports/" + uid, "--report-api", "openreports.io"},
	} {
		r := service.start(append(step[1:], "--report-min-age", "0s")...)
		c.awaitIn(step[0], "needs a")
		if previous != "" {
			c.awaitIn(previous, absent)
		}
		previous = step[0]
		r.stop(os.Interrupt)
	}
}
