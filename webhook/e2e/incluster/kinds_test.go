//go:build e2e

package incluster

import (
	"net/http"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

func indexCRD(listType string) string {
	return `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: indices.lab.example.com}, spec: {
		group: lab.example.com, scope: Namespaced, names: {kind: Index, plural: indices}, versions: [{name: v1, served: true, storage: true,
		subresources: {scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}},
		schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {replicas: {type: integer},
			listeners: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object, required: [name], properties: {name: {type: string}}}},
			tags: {type: array, x-kubernetes-list-type: ` + listType + `, items: {type: string}}}}}}}}]}}`
}

func celPolicyOn(kind, name, rule, body string) string {
	return `{apiVersion: policies.kyverno.io/v1, kind: ` + kind + `, metadata: {name: ` + name + `}, spec: {evaluation: {background: {enabled: false}},
		matchConstraints: {resourceRules: [{apiVersions: [v1], operations: [CREATE], ` + rule + `}]}, ` + body + `}}`
}

func kindsComeFromTheCluster(c cluster, t *testing.T, _ *replica) {
	const index = `{apiVersion: lab.example.com/v1, kind: Index, metadata: {name: i, namespace: default}, spec: {replicas: 1, listeners: [{name: mine}], tags: [mine]}}`
	// outcome is the object as it would be stored, or the refusal.
	outcome := func(call kube.Call) string {
		call.Path += "?dryRun=All"
		answer, err := c.client.Do(t.Context(), call)
		if err != nil {
			return err.Error()
		}
		return string(answer)
	}
	merging := func(expression string) string {
		return `mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: ` + strconv.Quote(expression) + `}}]`
	}
	c.lend(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: kinds},
		rules: [{apiGroups: [apps, lab.example.com], resources: [deployments/scale, indices], verbs: [get, list]}]}`)
	c.lend(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: kinds},
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kinds}, subjects: [{kind: ServiceAccount, namespace: stile-system, name: stile}]}`)
	c.lend(indexCRD("set"))
	c.awaitAnswer(index, "")

	c.enforce(celPolicyOn("MutatingPolicy", "lists", `apiGroups: [lab.example.com], resources: [indices]`,
		merging(`Object{spec: Object.spec{listeners: [Object.spec.listeners{name: 'metrics'}], tags: ['added']}}`)))
	path := c.mustApply(index)
	assert.Contains(t, c.read(path), `"spec":{"listeners":[{"name":"mine"},{"name":"metrics"}],"replicas":1,"tags":["mine","added"]}`)

	c.enforce(policy("index-scale", "", forKind("Index/scale")+`validate: {failureAction: Enforce, message: at most three, pattern: {spec: {replicas: "<=3"}}}`))
	scale := func(replicas string) string {
		return outcome(kube.Call{Method: http.MethodPatch, Path: path + "/scale", ContentType: "application/merge-patch+json", Body: []byte(`{"spec": {"replicas": ` + replicas + `}}`)})
	}
	assert.Contains(t, scale("9"), "at most three")
	assert.Contains(t, scale("2"), `"replicas":2`)

	c.lend(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: scaled, namespace: default}, spec: {selector: {matchLabels: {app: web}},
		template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}}}`)
	c.enforce(celPolicyOn("ValidatingPolicy", "library", `apiGroups: [""], resources: [configmaps], resourceNames: [agent]`, `validationActions: [Deny], validations: [
		{expression: "resource.Get('apps/v1', 'deployments/scale', 'default', 'scaled').spec.replicas == 1"},
		{expression: "resource.List(resource.ToGVR('lab.example.com/v1', 'Index'), 'default').items.size() == 1"},
		{expression: "globalContext.Get('not-installed', '') == null"},
		{expression: "!has(object.metadata.generateName)", message: no generated agents}]`))
	assert.Empty(t, c.try(configMap("default", "agent")))
	generated := kube.Call{Method: http.MethodPost, Path: kube.ConfigMaps.Path("default", ""), Body: []byte(`{"metadata": {"generateName": "agent-"}}`)}
	assert.Contains(t, outcome(generated), "no generated agents")

	c.delete(path)
	c.mustApply(indexCRD("atomic"))
	c.awaitAnswer(index, ".spec.tags: may not mutate atomic")

	// The engine has no schema for this built-in kind, and no CRD defines it.
	c.enforce(celPolicyOn("MutatingPolicy", "published", `apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions]`,
		merging(`Object{spec: Object.spec{names: Object.spec.names{shortNames: ['x']}}}`)))
	assert.Contains(t, c.try(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: boxes.lab.example.com}, spec: {
		group: lab.example.com, scope: Cluster, names: {kind: Box, plural: boxes},
		versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`), ".spec.names.shortNames: may not mutate atomic")
}
