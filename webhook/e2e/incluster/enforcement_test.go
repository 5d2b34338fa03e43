//go:build e2e

package incluster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// stored returns what a dry run would store.
func (c cluster) stored(object string) string {
	c.t.Helper()
	_, stored, err := c.send(object, "&dryRun=All")
	require.NoError(c.t, err)
	return string(stored)
}

// celPolicyFor is for the creation of one resource. A name with a slash has a namespace.
func celPolicyFor(kind, name, group, versions, resource, spec string) string {
	if namespace, rest, isNamespaced := strings.Cut(name, "/"); isNamespaced {
		kind, name = "Namespaced"+kind, rest+", namespace: "+namespace
	}
	matchPolicy := "Equivalent"
	if rest, isExact := strings.CutPrefix(versions, "exactly "); isExact {
		matchPolicy, versions = "Exact", rest
	}
	return fmt.Sprintf(`{apiVersion: policies.kyverno.io/v1, kind: %s, metadata: {name: %s}, spec: {matchConstraints: {matchPolicy: %s,
		resourceRules: [{apiGroups: [%q], apiVersions: [%s], operations: [CREATE], resources: [%s]}]}, %s}}`, kind, name, matchPolicy, group, versions, resource, spec)
}

// appends is a mutation that shows each time that it runs.
func appends(path, value string) string {
	return `mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '` + path + `/-', value: ` + value + `}]"}}]`
}

func conditionsEvictNoPolicy(c cluster, t *testing.T, _ *replica) {
	conditional := func(namespace string, padding int) string {
		return fmt.Sprintf(`{apiVersion: kyverno.io/v1, kind: Policy, metadata: {namespace: %s, name: p}, spec: {validationFailureAction: Enforce, background: false,
			webhookConfiguration: {matchConditions: [{name: c, expression: "request.name != 'bad-but-spared' && request.name != '%s'"}]},
			rules: [{name: r, %s}]}}`, namespace, strings.Repeat("x", padding), forKind("ConfigMap")+noBadNames)
	}
	namespaces := []string{"shop"}
	c.enforce(conditional("shop", 60_000))
	var paths []string
	for i := range 13 {
		namespaces = append(namespaces, fmt.Sprint("earlier-", i))
		c.mustApply(`{apiVersion: v1, kind: Namespace, metadata: {name: ` + namespaces[i+1] + `}}`)
		paths = append(paths, c.lend(conditional(namespaces[i+1], 60_000)))
	}
	for _, path := range paths {
		c.awaitIn(path, `"reason":`)
	}
	for _, namespace := range namespaces {
		assert.Contains(t, c.try(configMap(namespace, "bad")), "bad name", namespace)
		assert.Empty(t, c.try(configMap(namespace, "bad-but-spared")), namespace)
	}
	assert.Contains(t, c.read(validating), "svc-fail-namespaced-conditions")
}

func conditionsReplaceTheSettings(c cluster, t *testing.T, _ *replica) {
	c.enforce(policy("other", "", forKind("Service")+noBadNames))
	c.lend(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: stile-system, name: stile}, data: {
		matchConditions: '[{"name": "c", "expression": "request.name != \"bad\""}]'}}`)
	c.awaitIn(validating, `"matchConditions"`)
	path := c.lend(policy("p", `webhookConfiguration: {matchConditions: [{name: c, expression: "request.name != 'spared'"}]},`, forKind("ConfigMap")+noBadNames))
	c.awaitIn(path, `"reason":`)
	assert.Empty(t, c.try(good))
	assert.Contains(t, c.try(bad), "bad name")
}

func eachPolicySeesItsVersion(c cluster, t *testing.T, _ *replica) {
	const hpas = "horizontalpodautoscalers"
	hpa := func(name string, replicas int) string {
		return fmt.Sprintf(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {namespace: shop, name: %s},
			spec: {maxReplicas: %d, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`, name, replicas)
	}
	c.enforce(celPolicyFor("ValidatingPolicy", "small", "autoscaling", "v1", hpas,
		`validations: [{expression: "object.apiVersion == 'autoscaling/v1' && object.spec.maxReplicas <= 5", message: too large}]`))
	c.enforce(celPolicyFor("ValidatingPolicy", "exact", "autoscaling", "exactly v1", hpas, `validations: [{expression: "false"}]`))
	c.enforce(celPolicyFor("ValidatingPolicy", "default/unrelated", "autoscaling", "v2", hpas, `validationActions: [Audit], validations: [{expression: "true"}]`))
	c.enforce(policy("classic", "", forKind("autoscaling/v1/HorizontalPodAutoscaler")+noBadNames))
	c.enforce(policy("any-version", "", forKind("HorizontalPodAutoscaler")+`validate: {pattern: {apiVersion: autoscaling/v2}}`))
	assert.Contains(t, c.try(hpa("good", 50)), "too large")
	assert.Contains(t, c.try(hpa("bad", 1)), "bad name")
	assert.Empty(t, c.try(hpa("good", 1)))

	const version = `served: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}`
	c.mustApply(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gears.shop.example}, spec: {group: shop.example,
		scope: Namespaced, names: {plural: gears, kind: Gear},
		versions: [{name: v1, storage: true, ` + version + `}, {name: v2, storage: false, ` + version + `}, {name: v3, storage: false, ` + version + `}]}}`)
	for name, versions := range map[string]string{"one": "v1", "two": "v2", "both": "v0, v1, v2", "any": `"*"`, "exact": "exactly v2"} {
		c.enforce(celPolicyFor("MutatingPolicy", name, "shop.example", versions, "gears", appends("/seen", "'"+name+"-' + request.kind.version")))
	}
	for sent, want := range map[string][]string{
		"v1": {"one-v1", "two-v2", "both-v1", "any-v1"},
		"v2": {"one-v1", "two-v2", "both-v2", "any-v2", "exact-v2"},
		"v3": {"one-v1", "two-v2", "both-v2", "any-v3"},
	} {
		_, seen, _ := strings.Cut(c.stored(`{apiVersion: shop.example/`+sent+`, kind: Gear, metadata: {namespace: shop, name: g}, seen: []}`), `"seen":["`)
		seen, _, _ = strings.Cut(seen, `"]`)
		assert.ElementsMatch(t, want, strings.Split(seen, `","`), sent)
	}
}

const withFinalizer = `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: c, finalizers: [example.com/first]}}`

// marks adds a finalizer whose name has the number of those before it, since the API server drops equal ones.
func marks(name, spec string) string {
	return celPolicyFor("MutatingPolicy", name, "", "v1", "configmaps",
		spec+appends("/metadata/finalizers", "'example.com/"+name+"-' + string(size(object.metadata.finalizers))"))
}

func mutationsRunAsOftenAsTheySay(c cluster, t *testing.T, _ *replica) {
	c.enforce(marks("never", "reinvocationPolicy: Never, "))
	c.enforce(marks("unset", ""))
	c.enforce(marks("again", "reinvocationPolicy: IfNeeded, "))
	c.enforce(policy("later", "", forKind("ConfigMap")+`mutate: {patchStrategicMerge: {metadata: {labels: {seen: "yes"}}}}`))
	stored := c.stored(withFinalizer)
	for name, want := range map[string]int{"never": 1, "unset": 1, "again": 2} {
		assert.Equal(t, want, strings.Count(stored, `"example.com/`+name), name)
	}
}

func movingMutationRunsOnce(c cluster, t *testing.T, _ *replica) {
	// These keep both webhooks registered, and change nothing.
	c.enforce(celPolicyFor("MutatingPolicy", "fails", "", "v1", "configmaps", `mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[]"}}]`))
	c.enforce(celPolicyFor("MutatingPolicy", "ignores", "", "v1", "configmaps", `failurePolicy: Ignore, mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[]"}}]`))
	path := c.enforce(marks("moves", ""))
	for i, spec := range []string{"failurePolicy: Ignore, ", "reinvocationPolicy: IfNeeded, ", "failurePolicy: Fail, "} {
		c.mustApply(marks("moves", spec))
		c.await(fmt.Sprintf(`"observedGeneration":%d`, i+2), func() string {
			require.Equal(t, 1, strings.Count(c.stored(withFinalizer), `"example.com/moves`), spec)
			return c.read(path)
		})
	}
}

func editOfTheVersionLeavesNoGap(c cluster, t *testing.T, _ *replica) {
	inVersion := func(version string) string {
		return policy("p", "", forKind("autoscaling/"+version+"/HorizontalPodAutoscaler")+noBadNames)
	}
	const hpa = `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {namespace: shop, name: bad},
		spec: {maxReplicas: 1, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`
	path := c.enforce(inVersion("v1"))
	for i, version := range []string{"v2", "v1"} {
		c.mustApply(inVersion(version))
		c.await(fmt.Sprintf(`"observedGeneration":%d`, i+2), func() string {
			require.Contains(t, c.try(hpa), "bad name", version)
			return c.read(path)
		})
	}
}
