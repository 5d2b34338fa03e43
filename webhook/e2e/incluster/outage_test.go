//go:build e2e

package incluster

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func labelled(kind, namespace, name, labels string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: %s, metadata: {namespace: %s, name: %s, labels: {%s}}}`, kind, namespace, name, labels)
}

func tenantPolicy(namespace, spec, rule string) string {
	return fmt.Sprintf(`{apiVersion: kyverno.io/v1, kind: Policy, metadata: {namespace: %s, name: p}, spec: {background: false, %s rules: [{name: r, %s}]}}`, namespace, spec, rule)
}

// narrowPolicies use each way to narrow a webhook, so the API server must take each sort of condition that Stile writes.
var narrowPolicies = []string{
	`{apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy, metadata: {name: production-only}, spec: {
		matchConstraints: {namespaceSelector: {matchLabels: {tier: production}}, resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}]},
		matchConditions: [{name: a, expression: "request.userInfo.username != 'ann' && 'system:authenticated' in request.userInfo.groups"},
			{name: b, expression: "object.?data.?skip.orValue('') != 'yes' && !object.metadata.name.startsWith('spared') && !has(object.metadata.annotations)"}],
		validations: [{expression: "true"}]}}`,
	`{apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy, metadata: {name: by-name}, spec: {
		matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [limitranges], resourceNames: [guarded], operations: [CREATE]}]},
		validations: [{expression: "true"}]}}`,
	policy("audits", "", forKind("*")+`validate: {failureAction: Audit, pattern: {metadata: {name: none}}}`),
	policy("accounts", "", `match: {any: [{resources: {kinds: [ServiceAccount], namespaces: [shop], selector: {matchLabels: {app: web}}}},
		{resources: {kinds: [ServiceAccount], namespaces: ["team-*"], names: ["db*"]}}, {resources: {kinds: [ServiceAccount], annotations: {guard: "yes"}}}]},
		exclude: {any: [{subjects: [{kind: Group, name: "robots:*"}]}, {resources: {namespaces: [shop], selector: {matchLabels: {exempt: "yes"}}}}]}, `+noBadNames),
	tenantPolicy("team-a", "", forKind("Secret")+`mutate: {patchStrategicMerge: {metadata: {labels: {a: b}}}}`),
	tenantPolicy("team-b", "webhookTimeoutSeconds: 30,", forKind("*")+`validate: {failureAction: Audit, pattern: {metadata: {name: none}}}`),
}

func TestAnOutageBlocksOnlyWhatPoliciesGuard(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	for name, labels := range map[string]string{"prod": "tier: production", "team-a": "", "team-b": ""} {
		c.mustApply(fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {%s}}}`, name, labels))
	}
	service := c.newService()
	r := service.start()
	c.awaitIn(ofPolicies, "/policyvalidate")
	c.run("the settings decide about kube-system", settingsGuardKubeSystem)
	var paths []string
	for _, text := range narrowPolicies {
		paths = append(paths, c.mustApply(text))
	}
	for _, path := range paths {
		c.awaitIn(path, `"reason":"Succeeded"`)
	}
	assert.NotContains(t, r.logged(), "without the conditions")
	for hook := range strings.SplitSeq(c.read(validating), `"clientConfig"`) {
		isInTeamB := strings.Contains(hook, `"operator":"In","values":["team-b"]`)
		assert.True(t, isInTeamB || !strings.Contains(hook, `"timeoutSeconds":30`), "a tenant's timeout must stay at home: %s", hook)
	}
	assert.Contains(t, c.read(validating), `"timeoutSeconds":30`)
	r.stop(os.Kill)

	const blocked = "failed calling webhook"
	guarded := labelled("ServiceAccount", "shop", "a", "app: web")
	for _, object := range []string{
		configMap("prod", "a"), labelled("LimitRange", "shop", "guarded", ""), guarded, labelled("ServiceAccount", "team-b", "db-1", ""),
		`{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: prod, name: a, annotations: {guard: "yes"}}}`, labelled("Secret", "team-a", "a", ""),
	} {
		assert.Contains(t, c.try(object), blocked, object)
	}
	for _, object := range []string{
		configMap("default", "a"), configMap("prod", "spared-1"), `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: prod, name: a}, data: {skip: "yes"}}`,
		labelled("LimitRange", "shop", "a", ""), labelled("ServiceAccount", "shop", "db-1", ""), labelled("ServiceAccount", "team-b", "a", "app: web"),
		labelled("ServiceAccount", "shop", "a", `app: web, exempt: "yes"`), labelled("Secret", "shop", "a", ""), labelled("Secret", "team-b", "a", ""),
		`{apiVersion: v1, kind: Namespace, metadata: {name: team-a, labels: {a: b}}}`,
	} {
		assert.Empty(t, c.try(object), object)
	}

	c.run("--forceFailurePolicyIgnore", func(c cluster, t *testing.T) {
		forced := service.start("--forceFailurePolicyIgnore")
		c.enforce(policy("errs", "", forKind("Secret")+`validate: {deny: {conditions: {all: [{key: "{{ request.object.absent.key }}", operator: Equals, value: a}]}}}`))
		assert.Empty(t, c.try(labelled("Secret", "shop", "a", "")), "an error must not deny")
		assert.Contains(t, c.try(labelled("ServiceAccount", "shop", "bad", "app: web")), "bad name")
		forced.stop(os.Kill)
		assert.Empty(t, c.try(guarded)+c.try(labelled("Secret", "team-a", "a", "")))
	})
}

func settingsGuardKubeSystem(c cluster, t *testing.T) {
	c.enforce(policy("p", "", forKind("Secret")+noBadNames))
	inKubeSystem := labelled("Secret", "kube-system", "bad", "")
	assert.Empty(t, c.try(inKubeSystem))
	settings := c.mustApply(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: stile-system, name: stile}, data: {resourceFilters: "[Event,*,*]", webhooks: "{}"}}`)
	c.awaitAnswer(inKubeSystem, "bad name")
	assert.Empty(t, c.try(labelled("Secret", "stile-system", "bad", "")))
	c.delete(settings)
	c.awaitAnswer(inKubeSystem, "")
}
