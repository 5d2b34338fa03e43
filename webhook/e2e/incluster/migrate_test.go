//go:build e2e

package incluster

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const (
	fromKyvernosChart = `annotations: {meta.helm.sh/release-name: kyverno, meta.helm.sh/release-namespace: kyverno}`

	teamPolicy = `{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: team}, spec: {rules: [
		{name: r, match: {any: [{resources: {kinds: [Pod], namespaces: [shop]}}]}, validate: {message: name a team, pattern: {metadata: {labels: {team: "?*"}}}}},
		{name: m, match: {any: [{resources: {kinds: [Pod], namespaces: [shop]}}]}, mutate: {patchStrategicMerge: {metadata: {labels: {seen: "yes"}}}}}]}}`
	unscoredPolicy = `{apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy, metadata: {name: replicas, annotations: {policies.kyverno.io/scored: "false"}}, spec: {
		validationActions: [Audit], matchConstraints: {resourceRules: [{apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [CREATE, UPDATE]}],
		namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}}, validations: [{expression: "object.spec.replicas > 1"}]}}`
)

func kyvernoLabels(component string) string {
	return `labels: {app.kubernetes.io/component: ` + component + `, app.kubernetes.io/instance: kyverno, app.kubernetes.io/part-of: kyverno}`
}

func kyvernoController(component string, args ...string) string {
	list, _ := json.Marshal(append([]string{"--v=2", "--enablePolicyException=false", "--omitEvents=PolicyApplied,PolicySkipped"}, args...))
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: kyverno, name: kyverno-%[1]s, %[2]s}, spec: {selector: {matchLabels: {app: %[1]s}},
		template: {metadata: {labels: {app: %[1]s}}, spec: {serviceAccountName: %[1]s, containers: [{name: c, image: "kyverno:v1.19.0", args: %[3]s,
		env: [{name: KYVERNO_NAMESPACE, value: kyverno}]}]}}}}`, component, kyvernoLabels(component), list)
}

func kyvernoSettings(more string) string {
	return `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: kyverno, name: kyverno}, data: {` + more + `excludeGroups: "system:nodes", updateRequestThreshold: "1000",
		resourceFilters: "[*/*,kyverno,*] [Event,*,*]",
		webhooks: '{"namespaceSelector": {"matchLabels": null, "matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["kyverno"]}]}}'}}`
}

// kyvernoRole is a part of a controller's role, as extraResources in Kyverno's chart makes one.
func kyvernoRole(component, rules string) string {
	return fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "kyverno:%s:additional", %s, %s}, rules: [%s]}`,
		component, kyvernoLabels(component), fromKyvernosChart, rules)
}

func (c cluster) standInForKyverno() {
	c.mustApply(`{apiVersion: v1, kind: Namespace, metadata: {name: kyverno}}`)
	c.mustApply(kyvernoSettings(""))
	for _, component := range []string{"admission-controller", "background-controller", "reports-controller", "cleanup-controller"} {
		c.mustApply(kyvernoController(component))
		const start = `{apiVersion: rbac.authorization.k8s.io/v1, kind: %s, metadata: {name: "kyverno:%s", ` + fromKyvernosChart + `}, `
		c.mustApply(fmt.Sprintf(start+`aggregationRule: {clusterRoleSelectors: [{matchLabels: {app.kubernetes.io/component: %[2]s}}]}}`, "ClusterRole", component))
		c.mustApply(fmt.Sprintf(start+`roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "kyverno:%[2]s"},
			subjects: [{kind: ServiceAccount, namespace: kyverno, name: %[2]s}]}`, "ClusterRoleBinding", component))
	}
	c.mustApply(kyvernoRole("reports-controller", `{apiGroups: ["", apps], resources: [pods, deployments], verbs: [get, list, watch]}`))
}

// kyvernoReport is about the Deployment shop/web. Its results are as old as age.
func kyvernoReport(uid, team string, age time.Duration) string {
	common := fmt.Sprintf(`timestamp: {seconds: %d, nanos: 0}, properties: {process: background scan}`, time.Now().Add(-age).Unix())
	return fmt.Sprintf(`{apiVersion: wgpolicyk8s.io/v1alpha2, kind: PolicyReport, metadata: {namespace: shop, name: %[1]s, labels: {app.kubernetes.io/managed-by: kyverno}},
		scope: {apiVersion: apps/v1, kind: Deployment, namespace: shop, name: web, uid: %[1]s}, results: [
		{source: kyverno, policy: team, rule: autogen-r, result: %[2]s, scored: true, %[3]s},
		{source: kyverno, policy: team, rule: autogen-m, result: pass, scored: true, %[3]s},
		{source: KyvernoValidatingPolicy, policy: replicas, result: warn, %[3]s}]}`, uid, team, common)
}

// verdict runs the check, which must give this status and print all of wanted.
func (c cluster) verdict(status int, args []string, wanted ...string) {
	c.t.Helper()
	output, got := c.stile(append([]string{"migrate", "check"}, args...)...)
	assert.Equal(c.t, status, got, output)
	for _, want := range wanted {
		assert.Contains(c.t, output, want)
	}
}

func TestMigrateCheck(t *testing.T) {
	t.Parallel()
	auditLog := filepath.Join(t.TempDir(), "audit.log")
	auditPolicy := tempFile(t, `{"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata"}]}`)
	c := newCluster(t, "APISERVER_FLAGS=--audit-policy-file "+auditPolicy+" --audit-log-path "+auditLog)
	c.standInForKyverno()
	c.mustApply(teamPolicy)
	c.mustApply(unscoredPolicy)
	uid := c.uid(c.mustApply(`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: web}, spec: {replicas: 1, selector: {matchLabels: {app: web}},
		template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}}}`))
	values := filepath.Join(c.dir, "values.yaml")
	write, planned := []string{"--write-values", values}, []string{"--values", values}
	upgrade := func() {
		output, err := exec.Command(root+"/tools/scripts/install", c.dir, binary, "stile-system", "stile", "--values", values).CombinedOutput()
		require.NoError(t, err, string(output))
	}

	c.verdict(1, write, "the cluster has none of Kyverno's", "only Kyverno has [*/*,kyverno,*]", "helm upgrade stile")
	report := c.mustApply(kyvernoReport(uid, "fail", 0))
	c.verdict(0, planned, "GO.", "--set shadow=true")
	upgrade()
	c.verdict(0, nil, "GO.", "the installed Stile", "2 same, 0 different, 0 stale, 1 only from admission", "--set shadow=false")

	c.run("a result", func(c cluster, _ *testing.T) {
		c.mustApply(kyvernoReport(uid, "pass", 0))
		c.verdict(1, nil, "NO-GO: 1 different, 0 unchecked", "Deployment shop/web, team/autogen-r: Kyverno: pass, Stile: fail", "name a team", "mismatch /spec/template/metadata/labels/team")
		c.verdict(1, []string{"--policy-groups", "policies.kyverno.io"}, "1 same, 0 different", "Stile's --policy-groups")
		c.mustApply(kyvernoReport(uid, "pass", time.Hour))
		c.verdict(1, nil, "NO-GO: 0 different, 1 unchecked", "2 of 2 results are stale")
		c.mustApply(kyvernoReport(uid, "fail", 0))
	})
	c.run("an annotation that only Stile reads", func(c cluster, _ *testing.T) {
		c.lend(celPolicyOn("ValidatingPolicy", `rollout, annotations: {stile-policy.io/allow-existing-violations: "true"}`, `apiGroups: [""], resources: [secrets]`, `validations: [{expression: "true"}]`))
		c.verdict(1, nil, "NO-GO: 1 different, 0 unchecked", "Kyverno ignores its annotation stile-policy.io/allow-existing-violations")
	})
	c.run("a policy that writes", func(c cluster, t *testing.T) {
		c.lend(strings.Replace(policy("posts", "", forKind("Deployment")+`context: [{name: made, apiCall: {urlPath: /api/v1/namespaces/shop/configmaps, method: POST,
			data: [{key: metadata, value: {name: made}}]}}], validate: {deny: {conditions: [{key: "{{ made.kind }}", operator: Equals, value: x}]}}`), "background: false", "background: true", 1))
		c.verdict(1, nil, "ClusterPolicy posts: it calls a service, or sends the API server more than a read")
		assert.Contains(t, c.read(kube.ConfigMaps.Path("shop", "made")), "not found")
	})
	c.run("a kind that Stile does not scan", func(c cluster, _ *testing.T) {
		uid := c.uid(c.lend(configMap("shop", "reported")))
		c.lend(strings.NewReplacer("apps/v1, kind: Deployment, namespace: shop, name: web", "v1, kind: ConfigMap, namespace: shop, name: reported").Replace(kyvernoReport(uid, "fail", 0)))
		c.verdict(1, nil, "ConfigMap shop/reported, team/autogen-r: Kyverno: fail, Stile: no result")
	})
	c.run("a setting", func(c cluster, _ *testing.T) {
		c.mustApply(kyvernoSettings("excludeUsernames: deployer, "))
		c.verdict(1, nil, "NO-GO: 1 different, 0 unchecked", "excludeUsernames: only Kyverno has deployer")
		c.mustApply(kyvernoSettings(""))
	})
	c.run("a flag", func(c cluster, _ *testing.T) {
		c.mustApply(kyvernoController("admission-controller", "--forceFailurePolicyIgnore", "--novel=1"))
		c.verdict(1, nil, "NO-GO: 1 different, 1 unchecked", "--forceFailurePolicyIgnore: it is not carried over", "--novel: the admission-controller has this flag")
		c.mustApply(kyvernoController("admission-controller"))
	})
	c.run("a right", func(c cluster, _ *testing.T) {
		c.mustApply(kyvernoRole("admission-controller", `{apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list]}`))
		c.mustApply(policy("classes", "", forKind("PersistentVolumeClaim")+`context: [{name: all, apiCall: {urlPath: /apis/storage.k8s.io/v1/storageclasses}}], `+noBadNames))
		c.verdict(1, write, "NO-GO: 1 different, 0 unchecked", "list storageclasses.storage.k8s.io: Kyverno has this right, and Stile would not; it is for look-ups, by ClusterPolicy classes")
		c.verdict(0, planned, "GO.")
		c.lend(kyvernoRole("cleanup-controller", `{apiGroups: [batch], resources: [jobs], verbs: [list, watch, delete]}`))
		c.verdict(1, planned, "list, watch, delete jobs.batch", "aggregate-to-stile-cleanup")
	})
	c.run("a right of the caller's", func(c cluster, t *testing.T) {
		kubeconfig, err := os.ReadFile(c.kubeconfig())
		require.NoError(t, err)
		token, err := exec.Command("kubectl", "--kubeconfig", c.kubeconfig(), "create", "token", "stile", "--namespace", "stile-system").Output()
		require.NoError(t, err)
		c.dir = t.TempDir() // Without the controller that aggregates roles, Stile's account cannot read Deployments.
		require.NoError(t, os.WriteFile(c.kubeconfig(), []byte(strings.ReplaceAll(string(kubeconfig), c.plane.Token, strings.TrimSpace(string(token)))), 0o600))
		c.verdict(1, planned, "NO-GO", `cannot list resource "deployments"`)
	})
	c.run("requests", func(c cluster, t *testing.T) { requestsArePaired(c, t, auditLog, planned) })
	c.run("Stile's own reports", func(c cluster, t *testing.T) {
		patch := map[string]any{"summary": map[string]int{"fail": 1}}
		require.NoError(t, c.client.Send(t.Context(), http.MethodPatch, report, patch, nil))
		require.Contains(t, c.read(report), `"manager":"`+kube.Manager+`"`)
		c.verdict(1, planned, "Stile wrote all 1 of them")
	})
}

// requestsArePaired has a shadow beside a webhook that is named as Kyverno's, and one that is not.
func requestsArePaired(c cluster, t *testing.T, auditLog string, args []string) {
	c.mustApply(`{apiVersion: v1, kind: Namespace, metadata: {name: depot}}`)
	other, kyverno := c.newOtherWebhook("depot"), c.newOtherWebhook("shop")
	rename := `[{"op": "replace", "path": "/webhooks/0/name", "value": "validate.kyverno.svc-fail"}]`
	_, err := c.client.Do(t.Context(), kube.Call{Method: http.MethodPatch, Path: kube.ValidatingWebhooks.Path("", "other-shop"), Body: []byte(rename), ContentType: "application/json-patch+json"})
	require.NoError(t, err)
	c.lend(policy("names", "", forKind("ConfigMap")+noBadNames))
	decisionLog := filepath.Join(t.TempDir(), "decisions.log")
	c.newService().start("--shadow", "--decision-log", decisionLog, "--decision-log-sample", "1")
	inFile := func(path string) func() string {
		return func() string {
			text, _ := os.ReadFile(path) // It is read until it has what is wanted.
			return string(text)
		}
	}
	c.await(`"name":"good"`, func() string { return c.try(good) + inFile(decisionLog)() })
	kyverno.denied.Store("bad-for-both", true)
	kyverno.denied.Store("only-kyverno", true)
	other.denied.Store("bad-for-others", true)
	for _, object := range []string{configMap("shop", "bad-for-both"), configMap("shop", "only-kyverno"), configMap("depot", "bad-for-others"), configMap("shop", "bad-for-stile")} {
		c.try(object)
	}
	c.await("bad-for-stile", inFile(decisionLog))
	c.await("bad-for-stile", inFile(auditLog))
	c.try(configMap("shop", "afterwards")) // The API server has then logged the end of the last.
	c.await("afterwards", inFile(auditLog))
	// Copies, since a line of either log may be half written.
	whole := func(path string) string {
		text := inFile(path)()
		return tempFile(t, text[:strings.LastIndex(text, "\n")+1])
	}
	output, status := c.stile(append([]string{"migrate", "check", "--decision-log", whole(decisionLog), "--audit-log", whole(auditLog)}, args...)...)
	assert.Equal(t, 1, status)
	assert.Regexp(t, `shop/only-kyverno by .*: Kyverno denied it, and Stile logged no denial`, output)
	assert.Regexp(t, `shop/bad-for-stile by .*: Kyverno admitted it, and Stile would have denied it\n +Stile: names/r: fail: .*bad name`, output)
	assert.Contains(t, output, "1 refused by others")
	assert.NotContains(t, output, "bad-for-both")
}
