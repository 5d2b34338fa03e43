//go:build e2e

package incluster

import (
	"encoding/base64"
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

const secretValue = "aHVudGVyMg=="

// Each of these uses Stile's rights for whoever a review names as its user.
var powerfulPolicies = []string{
	policy("creator", "", `match: {any: [{resources: {kinds: [Namespace], names: [owned], operations: [CREATE]}}]}, generate: {
		apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, namespace: owned, name: "admin-{{request.userInfo.username}}",
		data: {roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: admin}, subjects: [{kind: User, name: "{{request.userInfo.username}}"}]}}`),
	policy("copies", "", forNames("copy")+`context: [{name: a, apiCall: {urlPath: /api/v1/namespaces/owned/secrets/key}}],
		mutate: {patchStrategicMerge: {data: {copy: "{{a.data.k}}"}}}`),
	policy("marks", "", forNames("trigger")+`mutate: {targets: [{apiVersion: v1, kind: ConfigMap, namespace: shop, name: target}],
		patchStrategicMerge: {data: {marks: "{{target.data.marks || ''}}+{{request.userInfo.username}}"}}}`),
	policy("farewell", "", `match: {any: [{resources: {kinds: [ConfigMap], names: [gone], operations: [DELETE]}}]},
		generate: {apiVersion: v1, kind: ConfigMap, namespace: shop, name: "farewell-{{request.userInfo.username}}", data: {data: {a: b}}}`),
}

var auditing = strings.Replace(policy("audits", "", forNames("audited")+`validate: {pattern: {data: {a: b}}}`), "Enforce", "Audit", 1)

// reviewOf is for an object of the core group, in JSON.
func (c cluster) reviewOf(user, operation, object string) string {
	var parsed struct {
		Kind     string
		Metadata kube.Meta
	}
	require.NoError(c.t, json.Unmarshal([]byte(object), &parsed))
	objects := map[string]string{"CREATE": `"object": %[1]s`, "UPDATE": `"object": %[1]s, "oldObject": %[1]s`, "DELETE": `"oldObject": %[1]s`}
	return fmt.Sprintf(`{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {"uid": "u", "operation": %q, "userInfo": {"username": %q},
		"namespace": %q, "name": %q, "kind": {"group": "", "version": "v1", "kind": %q}, "resource": {"group": "", "version": "v1", "resource": "%ss"}, %s}}`,
		operation, user, parsed.Metadata.Namespace, parsed.Metadata.Name, parsed.Kind, strings.ToLower(parsed.Kind), fmt.Sprintf(objects[operation], object))
}

// inventedReviews are for requests that the user never made. Those about stored objects have the right uid.
func (c cluster) inventedReviews(user string) []string {
	unstored := func(name string) string {
		return `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "shop", "name": "` + name + `", "uid": "invented"}}`
	}
	return []string{
		c.reviewOf(user, "CREATE", c.read(kube.Namespaces.Path("", "owned"))),
		c.reviewOf(user, "CREATE", unstored("copy")),
		c.reviewOf(user, "CREATE", c.read(kube.ConfigMaps.Path("shop", "trigger"))),
		c.reviewOf(user, "DELETE", c.read(kube.ConfigMaps.Path("shop", "gone"))),
		c.reviewOf(user, "CREATE", strings.Replace(c.read(kube.ConfigMaps.Path("shop", "audited")), `"a":"wrong"`, `"a":"b"`, 1)),
		c.reviewOf(user, "CREATE", unstored("bad-"+user)),
	}
}

// postAll sends each review to each kind of webhook.
func (who caller) postAll(r *replica, prefix string, reviews []string) (answers []string) {
	for _, review := range reviews {
		for _, route := range []string{"/mutate/fail", "/validate/fail", "/validate/ignore"} {
			status, answer := who.call(r, http.MethodPost, prefix+route, review)
			answers = append(answers, fmt.Sprint(status, " ", string(answer)))
		}
	}
	return answers
}

func patchesIn(answers []string) (patches string) {
	for _, answer := range answers {
		_, rest, _ := strings.Cut(answer, `"patch":"`)
		encoded, _, _ := strings.Cut(rest, `"`)
		patch, _ := base64.StdEncoding.DecodeString(encoded) // Most answers have none.
		patches += string(patch)
	}
	return patches
}

func strangersChangeNothing(c cluster, t *testing.T) {
	c.lend(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: stile-may-do-anything},
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, namespace: stile-system, name: stile}]}`)
	c.mustApply(namespace("owned", "none"))
	c.lend(`{apiVersion: v1, kind: Secret, metadata: {namespace: owned, name: key}, data: {k: "` + secretValue + `"}}`)
	// These stay: by the time of their clean-up Stile would be gone, and its webhook for deletions might not.
	c.mustApply(named("trigger"))
	target, gone := c.mustApply(named("target")), c.mustApply(named("gone"))
	stranger, tenant := caller{address: "127.0.0.10"}, caller{address: "127.0.0.11"}
	c.podAt(tenant.address, "shop", "tenant")

	decisionLog := tempFile(t, "")
	decisions := func() string { text, _ := os.ReadFile(decisionLog); return string(text) }
	s, r := c.serve("--report-min-age", "0s", "--decision-log", decisionLog, "--decision-log-sample", "1")
	for _, text := range append([]string{auditing}, powerfulPolicies...) {
		c.enforce(text)
	}
	audited := c.lend(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: audited}, data: {a: wrong}}`)
	report := "/apis/wgpolicyk8s.io/v1alpha2/namespaces/shop/policyreports/" + c.uid(audited)
	c.awaitIn(report, `"fail":1`)

	reviews, invented := r.count("stile_reviews_total"), c.inventedReviews("eve")
	counts := map[string]float64{}
	for _, who := range []caller{stranger, tenant} {
		for _, path := range []struct{ prefix, check, want string }{
			{"", "path", "404 no such path\n"},
			{"/secret-" + strings.Repeat("0", 32), "path", "404 no such path\n"},
			{s.prefix, "address", "403 " + refusedCaller},
		} {
			for _, answer := range who.postAll(r, path.prefix, invented) {
				assert.Equal(t, path.want, answer)
				counts[path.check]++
			}
		}
	}
	assert.Equal(t, counts, map[string]float64{"path": r.refusals("path"), "address": r.refusals("address")})
	assert.Equal(t, reviews, r.count("stile_reviews_total"))
	assert.Contains(t, tenant.ask(r, s.prefix+"/policyvalidate", "good"), "HTTP 403")
	c.delete(gone)

	t.Log("the log has each source, and the remedy")
	c.await(`source=127.0.0.10 reason="its path does not have the secret" remedy=`, r.logged)
	c.await(`source=127.0.0.10 reason="no call of an API server was seen to come from the address" remedy="if it is an API server's, add --allow-caller 127.0.0.10"`, r.logged)
	c.await(`source=127.0.0.11 reason="the address is that of the Pod shop/tenant" remedy="if it calls for an API server, add --allow-caller namespace/shop"`, func() string {
		r.refuses(tenant) // The log leaves out a refusal that comes soon after another.
		return r.logged()
	})
	assert.Contains(t, c.read(report), `"fail":1`)

	// This shows that the reviews have power, and by its end any work for the earlier ones would be done.
	t.Log("the same reviews take effect when the API server's address sends them")
	c.mustApply(named("gone"))
	answers := caller{address: apiServerAddress}.postAll(r, s.prefix, c.inventedReviews("ann"))
	c.delete(gone)
	assert.Contains(t, patchesIn(answers), secretValue)
	c.await("bad-ann", decisions)
	assert.NotRegexp(t, `\beve\b`, decisions())
	for path, effect := range map[string]string{
		"/apis/rbac.authorization.k8s.io/v1/namespaces/owned/rolebindings": "admin-ann",
		target:                           "+ann",
		kube.ConfigMaps.Path("shop", ""): "farewell-kubernetes-admin",
		kube.Events.Path("", ""):         "bad-ann",
		report:                           `"fail":0`,
	} {
		c.awaitIn(path, effect)
		assert.NotRegexp(t, `\beve\b`, c.read(path))
	}
	assert.NotContains(t, c.read(kube.ConfigMaps.Path("shop", "")), "farewell-ann", "a deletion that was never made gets no work from another user's")

	shown := r.logged() + decisions() + c.read("/apis/kyverno.io/v1/clusterpolicies") + c.read(kube.Events.Path("", ""))
	assert.NotContains(t, shown, strings.TrimPrefix(s.prefix, "/secret-"))
}
