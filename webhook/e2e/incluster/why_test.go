//go:build e2e

package incluster

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/why"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const whyDeployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 7
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: web
          image: web:latest
`

// why runs the command on a file with the text, if there is any.
func (c cluster) why(text string, args ...string) (string, int) {
	if text != "" {
		file := filepath.Join(c.dir, "object.yaml")
		require.NoError(c.t, os.WriteFile(file, []byte(text), 0o600))
		args = append(args, "--resource", file)
	}
	return c.stile(append([]string{"why"}, args...)...)
}

// whyDenied returns the rules that deny the object itself, and the exceptions.
func (c cluster) whyDenied(text string, args ...string) (rules []string, answer *why.Answer) {
	output, _ := c.why(text, append(args, "--output-format", "json")...)
	var report why.Report
	require.NoError(c.t, json.Unmarshal([]byte(output), &report), output)
	assert.Empty(c.t, report.Notes)
	for _, rule := range report.Answers[0].Requests[0].Rules {
		if rule.Effect == why.Denies {
			rules = append(rules, rule.ID())
		}
	}
	return rules, report.Answers[0]
}

var deniedBy = regexp.MustCompile(`(?m)^([a-z-]+):\n  ([a-z-]+): |Policy ([a-z-]+) failed`)

func rulesIn(denial string) (rules []string) {
	for _, found := range deniedBy.FindAllStringSubmatch(denial, -1) {
		rules = append(rules, strings.Trim(found[1]+"/"+found[2]+found[3], "/"))
	}
	return rules
}

func (c cluster) lendAll(text string) {
	for document := range strings.SplitSeq(text, "---\n") {
		c.lend(document)
	}
}

func TestWhyNamesTheRulesThatDeny(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.mustApply(`{apiVersion: v1, kind: Namespace, metadata: {name: exceptions}}`)
	_, err := c.client.Do(t.Context(), kube.Call{
		Method: http.MethodPatch, Path: "/apis/apps/v1/namespaces/stile-system/deployments/stile", ContentType: "application/json-patch+json",
		Body: []byte(`[{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--exception-namespace=exceptions"}]`),
	})
	require.NoError(t, err)
	c.mustApply(strings.ReplaceAll(whyDeployment, "name: web, ", "name: old, "))
	c.mustApply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: fixed, namespace: shop}, data: {a: "1"}}`)
	c.mustApply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: intern}, rules: [{apiGroups: [""], resources: [configmaps], verbs: [create]}]}`)
	c.mustApply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: intern, namespace: shop},
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: intern}, subjects: [{kind: User, name: alice}]}`)
	c.newService().start("--exception-namespace", "exceptions")
	for _, text := range []string{
		policy("team", "", forKind("Pod")+`mutate: {patchStrategicMerge: {metadata: {labels: {+(team): shop}}}}`),
		policy("needs-team", "", forKind("Pod")+`validate: {pattern: {metadata: {labels: {team: "?*"}}}}`),
		policy("tags", "", forKind("Pod")+`validate: {message: Pin the image., pattern: {spec: {containers: [{image: "!*:latest"}]}}}`),
		policy("pulls", "", forKind("Pod")+`validate: {pattern: {spec: {containers: [{=(imagePullPolicy): "!Always"}]}}}`),
		policy("interns", "", `match: {any: [{resources: {kinds: [ConfigMap]}, clusterRoles: [intern]}]}, validate: {deny: {}}`),
		policy("frozen", `webhookConfiguration: {matchConditions: [{name: update, expression: "request.operation == 'UPDATE'"}]},`, forKind("ConfigMap")+
			`validate: {allowExistingViolations: false, deny: {conditions: [{key: "{{request.object.data.a}}", operator: NotEquals, value: "{{request.oldObject.data.a}}"}]}}`),
	} {
		c.enforce(text)
	}
	c.lend(`{apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy, metadata: {name: small}, spec: {validationActions: [Deny],
		matchConstraints: {resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments]}]},
		validations: [{expression: "true"}, {expression: "object.spec.replicas <= 5", message: Too many.}]}}`)
	pinned := strings.ReplaceAll(whyDeployment, ":latest", ":1")
	c.awaitAnswer(pinned, "Policy small failed")

	c.run("each webhook's denial, and the exception", func(c cluster, t *testing.T) {
		classic, inCEL := rulesIn(c.try(strings.ReplaceAll(whyDeployment, "replicas: 7", "replicas: 1"))), rulesIn(c.try(pinned))
		require.Len(t, classic, 2)
		rules, answer := c.whyDenied(whyDeployment)
		assert.ElementsMatch(t, append(classic, inCEL...), rules)
		text, status := c.why(whyDeployment)
		t.Log("\n" + text)
		assert.Equal(t, 1, status)
		assert.Contains(t, text, `object.yaml:12 /spec/template/spec/containers/0/image: found "web:latest"`)
		assert.Contains(t, text, "object.yaml:5 /spec/replicas: found 7")
		assert.Less(t, strings.Count(text, "\n"), 40)

		line := answer.Requests[0].Rules[0].Lines[0]
		shown, err := exec.Command("kubectl", "--kubeconfig", c.kubeconfig(), "get", "validatingpolicy/small", "-o", "yaml").Output()
		require.NoError(t, err)
		assert.Contains(t, strings.Split(string(shown), "\n")[line.Number-1], "object.spec.replicas <= 5")

		pod := `{apiVersion: v1, kind: Pod, metadata: {name: web-5d9c7-abcde, namespace: shop}, spec: {containers: [{name: web, image: "web:latest"}]}}`
		c.mustApply(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: shop}}`)
		require.Contains(t, c.try(pod), "Pin the image.")
		c.lendAll(answer.Exceptions)
		c.awaitAnswer(whyDeployment, "")
		c.awaitAnswer(pod, "")
		assert.Contains(t, c.try(strings.ReplaceAll(pod, "name: web-", "name: other-")), "Pin the image.")
		text, status = c.why(whyDeployment)
		assert.Zero(t, status, text)
		assert.Contains(t, text, "excepted from 3 rules")
	})
	c.run("a stored object", func(c cluster, t *testing.T) {
		path := "/apis/apps/v1/namespaces/shop/deployments/old"
		update := func() string {
			if _, err := c.client.Do(t.Context(), kube.Call{Method: http.MethodPut, Path: path + "?dryRun=All", Body: []byte(c.read(path))}); err != nil {
				return err.Error()
			}
			return ""
		}
		rules, answer := c.whyDenied("", "deploy/old", "-n", "shop")
		assert.Equal(t, []string{"small"}, rules)
		assert.Equal(t, rulesIn(update()), rules)
		assert.Equal(t, why.Denied, answer.Requests[2].Verdict, "the violations that the Deployment may keep stop its Pods")
		text, _ := c.why("", "deployments.apps", "old", "-n", "shop")
		t.Log("\n" + text)
		c.lendAll(answer.Exceptions)
		c.await("", update)
	})
	c.run("an update", func(c cluster, t *testing.T) {
		changed := `{apiVersion: v1, kind: ConfigMap, metadata: {name: fixed, namespace: shop}, data: {a: "2"}}`
		rules, answer := c.whyDenied(changed)
		assert.Equal(t, []string{"frozen/r"}, rules)
		assert.Equal(t, rulesIn(c.try(changed)), rules)
		assert.Equal(t, engine.Update, answer.Requests[0].Operation)
		rules, _ = c.whyDenied(changed, "--operation", "create")
		assert.Empty(t, rules)
		c.lendAll(answer.Exceptions)
		c.awaitAnswer(changed, "")
	})
	c.run("a user's role", func(c cluster, t *testing.T) {
		create := func() string {
			body := []byte(`{"metadata": {"name": "good"}}`)
			if _, err := c.client.As("alice").Do(t.Context(), kube.Call{Method: http.MethodPost, Path: kube.ConfigMaps.Path("shop", "") + "?dryRun=All", Body: body}); err != nil {
				return err.Error()
			}
			return ""
		}
		rules, answer := c.whyDenied(good, "--as", "alice")
		assert.Equal(t, []string{"interns/r"}, rules)
		assert.Equal(t, rulesIn(create()), rules)
		rules, _ = c.whyDenied(good)
		assert.Empty(t, rules)
		c.lendAll(answer.Exceptions)
		c.await("", create)
	})
}
