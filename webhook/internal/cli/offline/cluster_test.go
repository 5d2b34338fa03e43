package offline_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/cli/offline"
)

func TestAPIPathsAreAnsweredFromObjects(t *testing.T) {
	const objects = `
- {apiVersion: v1, kind: Pod, metadata: {name: b, labels: {app: x}}, spec: {nodeName: one}}
- {apiVersion: v1, kind: Pod, metadata: {name: a, labels: {app: z}}}
- {apiVersion: v1, kind: Pod, metadata: {name: c, namespace: shop}}
- {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
- {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: i}}
- {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: p}}`
	answer := func(path string, complete bool) string {
		loader := offline.Loader{Source: memory{"context": "spec:\n resources:" + strings.ReplaceAll(objects, "\n", "\n "), "resource": pod,
			"policy": policy("p", pods, fmt.Sprintf(`context: [{name: v, apiCall: {urlPath: %q, jmesPath: "join(',', not_null(items, [@])[].metadata.name)"}}],
  validate: {message: "<{{ v || 'none' }}>", deny: {conditions: {all: [{key: "{{ v || '' }}", operator: NotEquals, value: '?!'}]}}}`, path))}}
		config := offline.Config{Policies: loader.Policies("policy")}
		config.Cluster.Complete = complete
		loader.Context(&config.Cluster, "context")
		require.NoError(t, loader.Diagnostics.Err())
		return messages(offline.NewEvaluator(config).Evaluate(t.Context(), loader.Resources("resource")[0], ""))[0]
	}
	for path, want := range map[string]string{
		"/api/v1/pods":                                           "<a,b,c>",
		"/api/v1/namespaces/shop":                                "<shop>",
		"/api/v1/namespaces/shop/pods":                           "<c>",
		"/api/v1/namespaces/default/pods/b":                      "<b>",
		"/api/v1/namespaces/shop/pods/b":                         "is not among the cluster's resources",
		"/api/v1/secrets":                                        "<none>",
		"/apis/networking.k8s.io/v1/ingresses":                   "<i>",
		"/apis/networking.k8s.io/v1/networkpolicies":             "<p>",
		"/api/v1/pods?labelSelector=app":                         "<a,b>",
		"/api/v1/pods?labelSelector=!app":                        "<c>",
		"/api/v1/pods?labelSelector=app!=x":                      "<a,c>",
		"/api/v1/pods?labelSelector=app in (x, z),app notin (z)": "<b>",
		"/api/v1/pods?fieldSelector=spec.nodeName=one":           "<b>",
		"/api/v1/pods?labelSelector=app in x":                    "is not a selector",
	} {
		assert.Contains(t, answer(path, true), want, path)
	}
	assert.Equal(t, "<none>", answer("/api/v1/namespaces/shop/pods/b", false), "an unknown object leaves the variable undefined")
}

func TestResourcesGetTheirDefaults(t *testing.T) {
	const filled = `"metadata": {"namespace": "default"}`
	for written, want := range map[string]string{
		`"metadata": null`:                filled,
		`"metadata": {}`:                  filled,
		`"metadata": {"namespace": ""}`:   filled,
		`"metadata": {"namespace": null}`: filled,
		`"data": null, "metadata": {"labels": null, "namespace": ""}`: `"data": {}, "metadata": {"labels": {}, "namespace": "default"}`,
		`"spec": {"metadata": {"name": 1}, "x": "\"data\":null\\", "y": ["data", null]}`: filled +
			`, "spec": {"metadata": {"name": 1}, "x": "\"data\":null\\", "y": ["data", null]}`,
	} {
		const object = `{"apiVersion": "v1", "kind": "Pod", %s}`
		loader := offline.Loader{Source: memory{"pod": fmt.Sprintf(object, written)}}
		resources := loader.Resources("pod")
		require.Empty(t, loader.Diagnostics, written)
		assert.JSONEq(t, fmt.Sprintf(object, want), string(resources[0].JSON))
	}
}

func TestForeachValuesGiveTheirFirst(t *testing.T) {
	files := memory{"resource": pod, "policies": say("p", pods, "{{v.a}}"), "values": "policies: [{name: p, rules: [{name: r, foreachValues: {v.a: [one, two]}}]}]"}
	assert.Equal(t, []string{"one"}, messages(evaluate(t, files, false)))
}
