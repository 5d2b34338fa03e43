package commands

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

// celPolicyOf is a ValidatingPolicy for one resource of any group.
func celPolicyOf(resource, expression string) string {
	return fmt.Sprintf(`{apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy, metadata: {name: p}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE], resources: [%s]}]},
  validations: [{expression: %q}]}}`, resource, expression)
}

// denialOf is a ClusterPolicy that denies whatever a match, and any more fields of a rule, let it see.
func denialOf(match string) string {
	return namedHead + "spec: {background: false, rules: [{name: r, validate: {deny: {}}, match: " + match + "}]}"
}

func TestEveryNamespaceHasItsNameAsALabel(t *testing.T) {
	enterFolder(t, map[string]string{
		"pod.yaml":       "{apiVersion: v1, kind: Pod, metadata: {name: dns, namespace: kube-system}}",
		"namespace.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: kube-system}}",
		"labels.yaml":    "namespaceSelector: [{name: kube-system, labels: {tier: gold}}]",
		"objects.yaml":   "namespaces: [{metadata: {name: kube-system}}]",
	})
	const selector = "{matchExpressions: [{key: kubernetes.io/metadata.name, operator: %s, values: [kube-system]}]}"
	const isLabelled = ".metadata.labels['kubernetes.io/metadata.name'] == 'kube-system'"
	for _, flags := range []string{"", "-f labels.yaml", "-f objects.yaml", "--target-resource namespace.yaml"} {
		line := "apply - -r pod.yaml " + flags
		for operator, want := range map[string]string{"In": "fail: 1", "NotIn": "fail: 0"} {
			policy := denialOf("{any: [{resources: {kinds: [Pod], namespaceSelector: " + fmt.Sprintf(selector, operator) + "}}]}")
			assert.Contains(t, runLine(t, line, policy).stdout, want, flags)
		}
		assert.Contains(t, runLine(t, line, celPolicyOf("pods", "namespaceObject"+isLabelled)).stdout, "pass: 1", flags)
	}
	for _, command := range []string{"apply", "scan"} {
		run := runLine(t, command+" - -r namespace.yaml", celPolicyOf("namespaces", "object"+isLabelled))
		assert.Contains(t, run.stdout, "pass: 1", command)
	}
}

func TestAGeneratedNamespaceNeedsNoNameLabel(t *testing.T) {
	enterFolder(t, garden, map[string]string{
		"policy.yaml": namedHead + `spec: {rules: [{name: r, match: {any: [{resources: {kinds: [Pod]}}]},
  generate: {apiVersion: v1, kind: Namespace, name: shed, data: {spec: {}}}}]}`,
		"shed.yaml":  "{apiVersion: v1, kind: Namespace, metadata: {name: shed}}",
		manifestFile: "{policies: [policy.yaml], resources: [pods], results: [{policy: named, rule: r, resources: [hose], generatedResource: shed.yaml, result: pass}]}",
	})
	run := runLine(t, "test . -t policy=named,", "")
	assert.Zero(t, run.status, run.stdout+run.stderr)
}

func TestARequestWithoutAUserIsAnonymous(t *testing.T) {
	enterFolder(t, garden, map[string]string{"roles.yaml": "clusterRoles: [view]", "ada.yaml": "userInfo: {username: ada}"})
	policy := celPolicyOf("pods", "request.userInfo.username == 'system:anonymous' && request.userInfo.groups == ['system:unauthenticated']")
	for flags, want := range map[string]string{"": "pass: 1", "-u roles.yaml": "pass: 1", "-u ada.yaml": "fail: 1"} {
		assert.Contains(t, runLine(t, "apply - -r pods "+flags, policy).stdout, want, flags)
	}
	// A variable finds no user, as in Kyverno, so that its default applies.
	withDefault := policyOf("who", `validate: {message: "by {{ request.userInfo.username || 'nobody' }}", deny: {}}`)
	assert.Contains(t, runLine(t, "apply - -r pods", withDefault).stdout, "by nobody")
	// To a match, still nobody asks.
	for _, match := range []string{
		"{any: [{resources: {kinds: [Pod]}, subjects: [{kind: User, name: ada}]}]}",
		"{any: [{resources: {kinds: [Pod]}}]}, exclude: {any: [{subjects: [{kind: Group, name: 'system:unauthenticated'}]}]}",
	} {
		assert.Contains(t, runLine(t, "apply - -r pods", denialOf(match)).stdout, "fail: 1", match)
	}
}

func TestACRDGivesItsPluralWhereverItIs(t *testing.T) {
	const crd = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: mice.example.com},
  spec: {group: example.com, scope: Cluster, names: {kind: Mouse, plural: mice}}}`
	const row = "results: [{policy: p, resources: [jerry], result: pass, cloneSourceResource: mouse.yaml}]"
	enterFolder(t, map[string]string{
		"crds/mice.yaml":          crd,
		"crds/kustomization.yaml": "{apiVersion: kustomize.config.k8s.io/v1beta1, kind: Kustomization}",
		"mouse.yaml":              "{apiVersion: example.com/v1, kind: Mouse, metadata: {name: jerry}}",
		"endpoints.yaml":          "{apiVersion: v1, kind: Endpoints, metadata: {name: web}}",
		"plural.yaml":             celPolicyOf("mice", "request.resource.resource == 'mice'"),
		"scope.yaml":              celPolicyOf("mice", "!has(object.metadata.namespace)"),
		"built-in.yaml":           celPolicyOf("endpoints", "request.resource.resource == 'endpoints'"),
		"context.yaml":            "spec: {resources: [" + crd + "]}",
		"among.yaml":              "{policies: [plural.yaml], resources: [mouse.yaml, crds/mice.yaml], " + row + "}",
		"cluster.yaml":            "{policies: [plural.yaml], resources: [mouse.yaml], clusterResources: [context.yaml], " + row + "}",
	})
	for _, inputs := range []string{
		"apply %s -r mouse.yaml --crd-paths crds", "apply %s -r mouse.yaml,crds/mice.yaml", "apply %s -r mouse.yaml --target-resource crds/mice.yaml",
		"apply %s -r mouse.yaml --context-file context.yaml", "scan %s -r mouse.yaml,crds/mice.yaml",
	} {
		for _, policy := range []string{"plural.yaml", "scope.yaml"} {
			line := fmt.Sprintf(inputs, policy)
			assert.Contains(t, runLine(t, line, "").stdout, "pass: 1, fail: 0", line)
		}
	}
	for _, line := range []string{"test among.yaml", "test cluster.yaml"} {
		run := runLine(t, line, "")
		assert.Zero(t, run.status, run.stdout+run.stderr)
	}
	assert.Contains(t, runLine(t, "apply built-in.yaml -r endpoints.yaml", "").stdout, "pass: 1")
}
