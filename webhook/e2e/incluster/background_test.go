//go:build e2e

package incluster

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

var backgroundFlags = []string{"--report-min-age", "1s", "--cleanup-as", "system:serviceaccount:stile-system:stile-cleanup-controller"}

func TestBackgroundWork(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "CONTROLLERS=clusterrole-aggregation")
	service := c.newService()
	r := service.start(backgroundFlags...)
	c.awaitIn(ofPolicies, "/policyvalidate")
	c.run("a synchronized object follows, and no other is touched", synchronizedObjectsFollow)
	c.run("server-side apply", serverSideApplyKeepsOthersFields)
	c.run("a missing permission shows in the status", missingPermissionShows)
	c.run("so does one that only running a policy can show", refusedResourceShows)
	c.run("a dry run or a refused request writes nothing", onlyStoredRequestsGenerate)
	c.run("a namespaced policy writes only its namespace", namespacedPolicyWritesOnlyItsOwn)
	c.run("one namespace's backlog does not hold up another", backlogHoldsUpOnlyItsOwn)
	c.run("a mutation of its own trigger runs once", ownWritesSetNothingOff)
	c.run("cleanup", cleanupSparesWhatItCannotJudge)
	c.run("reports", reportsFollowTheirObjects)
	c.run("a mutation of an object with only a generateName is reported", mutationOfAnUnnamedObjectIsReported)
	c.run("a restart loses nothing", func(c cluster, t *testing.T) { restartLosesNothing(c, t, service, r) })
}

func TestBackgroundWorkInAProcessOfItsOwn(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	webhook := c.newService().start("--role", "webhook")
	c.enforce(generating("apart", "", "generateExisting: true,", "one"))
	c.mustApply(namespace("apart", "apart"))
	worker := c.newService().start("--role", "background")
	c.awaitIn(settingsIn("apart"), `"a":"one"`)
	assert.Zero(t, webhook.count("stile_scans"))
	assert.Zero(t, worker.count("stile_registered"))
}

func namespace(name, group string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {group: %s}}}`, name, group)
}

// generating makes the ConfigMap "settings" in each namespace of the group that is named like the policy.
func generating(name, spec, options, value string) string {
	return policy(name, spec, `match: {any: [{resources: {kinds: [Namespace], selector: {matchLabels: {group: `+name+`}}}}]},
		generate: {`+options+` apiVersion: v1, kind: ConfigMap, name: settings, namespace: "{{request.object.metadata.name}}", data: {data: {a: "`+value+`"}}}`)
}

func settingsIn(namespace string) string { return kube.ConfigMaps.Path(namespace, "settings") }

const absent = `" not found`

func (c cluster) patch(path, patch string) {
	c.t.Helper()
	require.NoError(c.t, c.client.Send(c.t.Context(), http.MethodPatch, path+"?fieldManager=test", json.RawMessage(patch), nil))
}

func (c cluster) uid(path string) string {
	var object kube.Object
	require.NoError(c.t, json.Unmarshal([]byte(c.read(path)), &object))
	return object.Meta.UID
}

func synchronizedObjectsFollow(c cluster, t *testing.T) {
	c.mustApply(namespace("sync-foreign", "sync"))
	foreign := c.mustApply(configMap("sync-foreign", "settings"))
	inherited := c.mustApply(`{apiVersion: v1, kind: ConfigMap, data: {a: stale}, metadata: {namespace: sync-old, name: settings, labels: {
		generate.kyverno.io/policy-name: sync, generate.kyverno.io/policy-namespace: "", generate.kyverno.io/rule-name: r, generate.kyverno.io/trigger-kind: Namespace,
		generate.kyverno.io/trigger-version: v1, generate.kyverno.io/trigger-uid: ` + c.uid(c.mustApply(namespace("sync-old", "sync"))) + `}}}`)
	foreignVersion, inheritedUID := c.version(foreign), c.uid(inherited)
	path := c.enforce(generating("sync", "", "synchronize: true, generateExisting: true,", "one"))
	assert.Empty(t, c.webhookNames(validating), "a watch needs no webhook")
	c.awaitIn(inherited, `"data":{"a":"one"}`)
	assert.Equal(t, inheritedUID, c.uid(inherited))
	c.awaitIn(kube.Events.Path("default", ""), "this rule did not generate it")

	c.mustApply(namespace("sync-new", "sync"))
	made := settingsIn("sync-new")
	c.awaitIn(made, `"data":{"a":"one"}`)
	c.patch(made, `{"data": {"a": "edited", "b": "added"}, "metadata": {"labels": null, "annotations": {"note": "kept"}}}`)
	c.awaitIn(made, `"data":{"a":"one"}`)
	assert.Contains(t, c.read(made), `"note":"kept"`)
	c.delete(made)
	c.awaitIn(made, `"data":{"a":"one"}`)
	c.mustApply(generating("sync", "", "synchronize: true, generateExisting: true,", "two"))
	c.awaitIn(made, `"data":{"a":"two"}`)
	c.mustApply(namespace("sync-new", "other"))
	c.awaitIn(made, absent)
	c.delete(path)
	c.awaitIn(inherited, absent)
	assert.Equal(t, foreignVersion, c.version(foreign))
}

func serverSideApplyKeepsOthersFields(c cluster, _ *testing.T) {
	c.enforce(generating("applied", "useServerSideApply: true,", "synchronize: true,", "one"))
	c.mustApply(namespace("applied", "applied"))
	c.awaitIn(settingsIn("applied"), `"data":{"a":"one"}`)
	c.patch(settingsIn("applied"), `{"data": {"a": "edited", "b": "added"}}`)
	c.awaitIn(settingsIn("applied"), `"data":{"a":"one","b":"added"}`)
}

func grant(label, resource, verbs string) string {
	return fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %s, labels: {rbac.stile-policy.io/aggregate-to-%[1]s: "true"}},
		rules: [{apiGroups: [""], resources: [%s], verbs: [%s]}]}`, label, resource, verbs)
}

func missingPermissionShows(c cluster, _ *testing.T) {
	source := c.mustApply(`{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: key}, data: {a: b25l}}`)
	path := c.lend(policy("copy", "", `match: {any: [{resources: {kinds: [Namespace], names: [copy]}}]},
		generate: {synchronize: true, apiVersion: v1, kind: Secret, name: key, namespace: copy, clone: {namespace: shop, name: key}}`))
	c.awaitIn(path, `resources: [secrets], verbs: [get, create, update, delete, list, watch]`)
	c.mustApply(namespace("copy", "copy"))
	c.mustApply(grant("stile", "secrets", "get, create, update, delete, list, watch"))
	c.awaitIn(path, `"message":"Ready"`)
	copied := kube.Secrets.Path("copy", "key")
	c.awaitIn(copied, "b25l")
	c.patch(source, `{"data": {"a": "dHdv"}}`)
	c.awaitIn(copied, "dHdv")
	c.delete(source)
	c.awaitIn(copied, absent)
}

func refusedResourceShows(c cluster, _ *testing.T) {
	path := c.enforce(`{apiVersion: policies.kyverno.io/v1, kind: GeneratingPolicy, metadata: {name: template}, spec: {
		matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [namespaces], resourceNames: [template]}]},
		generate: [{expression: 'generator.Apply("template", [{"apiVersion": dyn("v1"), "kind": dyn("Service" + "Account"), "metadata": dyn({"name": "made"})}])'}]}}`)
	c.mustApply(namespace("template", "none"))
	c.awaitIn(path, `resources: [serviceaccounts], verbs: [`)
	c.lend(strings.Replace(grant("stile", "serviceaccounts", "get, create"), "name: stile,", "name: accounts,", 1))
	c.awaitIn("/api/v1/namespaces/template/serviceaccounts/made", `"uid"`)
	c.awaitIn(path, `"ready":true`)
}

func onlyStoredRequestsGenerate(c cluster, t *testing.T) {
	c.enforce(policy("by-user", "", `match: {any: [{resources: {kinds: [ServiceAccount], operations: [CREATE, DELETE]}}]},
		generate: {apiVersion: v1, kind: ConfigMap, namespace: shop, name: "{{request.name}}-{{to_lower(request.operation)}}", data: {data: {by: "{{request.userInfo.username}}"}}}`))
	account := func(name string) string {
		return `{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: shop, name: ` + name + `}}`
	}
	// The other failure policy has a webhook of its own, so the rule hears of this request.
	c.enforce(policy("names", "failurePolicy: Ignore,", forKind("ServiceAccount")+noBadNames))
	_, _, err := c.send(account("bad"), "")
	require.ErrorContains(t, err, "bad name")
	require.Empty(t, c.try(account("dry")))
	stored := c.mustApply(account("real"))
	c.awaitIn(kube.ConfigMaps.Path("shop", "real-create"), `"by":"kubernetes-admin"`)
	c.delete(stored)
	c.awaitIn(kube.ConfigMaps.Path("shop", "real-delete"), `"by":"kubernetes-admin"`)
	assert.NotRegexp(t, "bad-create|dry-create", c.read(kube.ConfigMaps.Path("shop", "")))
	c.awaitIn(kube.Events.Path("default", ""), `ServiceAccount shop/bad: [r] fail`)
}

func namespacedPolicyWritesOnlyItsOwn(c cluster, t *testing.T) {
	c.enforce(`{apiVersion: policies.kyverno.io/v1, kind: NamespacedGeneratingPolicy, metadata: {namespace: shop, name: escape}, spec: {
		matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]},
		generate: [{expression: 'generator.Apply([{"apiVersion": dyn("networking.k8s.io/v1"), "kind": dyn("IngressClass"), "metadata": dyn({"name": "escape"}), "spec": dyn({"controller": "a.b/c"})}])'}]}}`)
	c.lend(configMap("shop", "trigger"))
	c.awaitIn(kube.Events.Path("shop", ""), "IngressClass escape is outside the policy's namespace")
	assert.Contains(t, c.read("/apis/networking.k8s.io/v1/ingressclasses/escape"), absent)
}

func ownWritesSetNothingOff(c cluster, t *testing.T) {
	c.enforce(policy("tally", "", `match: {any: [{resources: {kinds: [ConfigMap], names: ["tally*"]}}]}, mutate: {
		targets: [{apiVersion: v1, kind: ConfigMap, namespace: shop, name: "{{request.name}}"}], patchStrategicMerge: {data: {marks: "{{target.data.marks || ''}}x"}}}`))
	first := c.lend(configMap("shop", "tally"))
	c.awaitIn(first, `"marks":"x"`)
	c.patch(first, `{"data": {"a": "b"}}`)
	c.awaitIn(first, `"marks":"xx"`)
	c.awaitIn(c.lend(configMap("shop", "tally-later")), `"marks":"x"`)
	assert.Contains(t, c.read(first), `"marks":"xx"`)
}

func cleanupSparesWhatItCannotJudge(c cluster, t *testing.T) {
	expired := c.mustApply(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: expired, labels: {cleanup.kyverno.io/ttl: "2020-01-01"}}}`)
	young := c.lend(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: young, labels: {cleanup.kyverno.io/ttl: 1d}}}`)
	c.mustApply(namespace("elsewhere", "none"))
	judged, unjudged, outside := c.mustApply(configMap("shop", "old-shop")), c.lend(configMap("shop", "old-absent")), c.lend(configMap("elsewhere", "old-shop"))
	c.lend(configMap("shop", "shop"))
	path := c.lend(`{apiVersion: kyverno.io/v2, kind: CleanupPolicy, metadata: {namespace: shop, name: old}, spec: {schedule: "@every 1s",
		match: {any: [{resources: {kinds: [ConfigMap], names: ["old-*"]}}]},
		context: [{name: found, apiCall: {urlPath: "/api/v1/namespaces/shop/configmaps/{{trim_prefix(target.metadata.name, 'old-')}}"}}],
		conditions: {all: [{key: "{{found.kind || ''}}", operator: NotEquals, value: Secret}]}}}`)
	// Stile may not read this, and the default would pass for an answer.
	masked := c.lend(configMap("shop", "masked"))
	masking := c.lend(`{apiVersion: kyverno.io/v2, kind: ClusterCleanupPolicy, metadata: {name: masked}, spec: {schedule: "@every 1s",
		match: {any: [{resources: {kinds: [ConfigMap], names: [masked]}}]},
		context: [{name: found, apiCall: {urlPath: /logs, default: none}}], conditions: {all: [{key: "{{found}}", operator: Equals, value: none}]}}}`)
	c.awaitIn(path, "aggregate-to-stile-cleanup")
	require.NotContains(t, c.read(expired), absent, "the right to generate is no right to clean up")
	c.lend(grant("stile-cleanup", "configmaps", "list, watch, delete"))
	c.awaitIn(expired, absent)
	c.awaitIn(judged, absent)
	c.awaitIn(path, "lastExecutionTime")
	c.awaitIn(kube.Events.Path("default", ""), "is kept, because a look-up failed")
	c.awaitIn(masking, "lastExecutionTime")
	for _, kept := range []string{masked, young, unjudged, outside} {
		assert.NotContains(t, c.read(kept), absent)
	}
}

func reportsFollowTheirObjects(c cluster, t *testing.T) {
	object := c.lend(configMap("shop", "audited"))
	report := "/apis/wgpolicyk8s.io/v1alpha2/namespaces/shop/policyreports/" + c.uid(object)
	audit := func(name string, background bool) string {
		return fmt.Sprintf(`{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: %s}, spec: {background: %t, rules: [{name: r,
			match: {any: [{resources: {kinds: [ConfigMap], names: [audited]}}]}, validate: {pattern: {data: {a: b}}}}]}}`, name, background)
	}
	scanned, heard := c.enforce(audit("scanned", true)), c.enforce(audit("heard", false))
	c.awaitIn(report, `"summary":{"error":0,"fail":1,"pass":0`)
	c.awaitIn(kube.Events.Path("shop", ""), "policy scanned/r fail")
	output, code := c.stile("scan", "--cluster")
	assert.Equal(t, 1, code)
	assert.Regexp(t, `scanned +r +shop/ConfigMap/audited +Fail`, output)

	c.patch(object, `{"data": {"a": "b"}}`)
	c.awaitIn(report, `"summary":{"error":0,"fail":0,"pass":2`)
	c.delete(scanned)
	c.awaitIn(report, `"summary":{"error":0,"fail":0,"pass":1`)
	c.delete(heard)
	c.awaitIn(report, absent)
}

func restartLosesNothing(c cluster, t *testing.T, service *service, r *replica) {
	c.mustApply(namespace("once-older", "once"))
	c.enforce(generating("once", "", "", "one"))
	c.enforce(generating("kept", "", "synchronize: true,", "one"))
	for _, name := range []string{"kept-edited", "kept-deleted", "kept-left", "kept-unlabelled"} {
		c.mustApply(namespace(name, "kept"))
		c.awaitIn(settingsIn(name), `"a":"one"`)
	}
	lease := kube.Leases.Path("stile-system", "stile-leader")
	c.awaitIn(lease, "doneUntil")
	r.stop(os.Kill)
	c.mustApply(namespace("once-missed", "once"))
	c.patch(settingsIn("kept-edited"), `{"data": {"b": "added"}}`)
	c.delete(settingsIn("kept-deleted"))
	c.mustApply(namespace("kept-left", "other"))
	c.patch(kube.Namespaces.Path("", "kept-unlabelled"), `{"metadata": {"labels": {"group": null}}}`)

	service.start(backgroundFlags...)
	c.awaitIn(settingsIn("once-missed"), `"a":"one"`)
	c.awaitIn(settingsIn("kept-edited"), `"data":{"a":"one"}`)
	c.awaitIn(settingsIn("kept-deleted"), `"a":"one"`)
	c.awaitIn(settingsIn("kept-left"), absent)
	c.awaitIn(settingsIn("kept-unlabelled"), absent)
	assert.Contains(t, c.read(settingsIn("once-older")), absent)
}
