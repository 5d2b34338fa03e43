//go:build e2e

package incluster

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// saying denies each Service, with the value of a context entry named a.
func saying(entry, variable string) string {
	return forKind("Service") + `context: [{name: a, ` + entry + `}],
		validate: {message: "it is {{ ` + variable + ` }}", deny: {conditions: [{key: "{{ to_string(` + variable + `) }}", operator: NotEquals, value: never}]}}`
}

const web = `{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: web}, spec: {type: ExternalName, externalName: web.example}}`

func labelsAndRoles(c cluster, t *testing.T, _ *replica) {
	c.enforce(policy("labels", "", `match: {any: [{resources: {kinds: [ConfigMap], namespaceSelector: {matchLabels: {guarded: "yes"}}}}]}, `+noBadNames))
	assert.Empty(t, c.try(bad))
	for i := range 10 {
		name := fmt.Sprint("new-", i)
		c.mustApply(`{apiVersion: v1, kind: Namespace, metadata: {name: ` + name + `, labels: {guarded: "yes"}}}`)
		assert.Contains(t, c.try(configMap(name, "bad")), "bad name", "a namespace that has only just been made")
	}
	c.mustApply(`{apiVersion: v1, kind: Namespace, metadata: {name: new-0}}`)
	c.awaitAnswer(configMap("new-0", "bad"), "")

	c.enforce(policy("roles", "", `match: {any: [{resources: {kinds: [ConfigMap]}, clusterRoles: [baker]}]}, `+noBadNames))
	assert.Empty(t, c.try(bad))
	binding := c.lend(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: shop, name: b},
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: baker}, subjects: [{kind: User, name: kubernetes-admin}]}`)
	c.awaitAnswer(bad, "bad name")
	assert.Empty(t, c.try(configMap("default", "bad")), "the binding holds in its own namespace")
	c.delete(binding)
	c.awaitAnswer(bad, "")
}

func colour(namespace, value string) string {
	return `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: ` + namespace + `, name: colour, labels: {paint: x}}, data: {colour: ` + value + `}}`
}

func configMapsAndCalls(c cluster, t *testing.T, r *replica) {
	c.enforce(policy("p", "", saying(`configMap: {namespace: shop, name: colour}`, "a.data.colour")))
	assert.Contains(t, c.try(web), "it does not exist")
	c.lend(colour("shop", "red"))
	assert.Contains(t, c.try(web), "it is red")
	c.mustApply(colour("shop", "blue"))
	c.awaitAnswer(web, "it is blue")
	calls := r.count(`stile_api_calls_total{code="200",method="GET"}`)
	for range 50 {
		assert.Contains(t, c.try(web), "it is blue")
	}
	assert.Less(t, r.count(`stile_api_calls_total{code="200",method="GET"}`), calls+25, "it must come from the watch")

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/huge" {
			fmt.Fprint(w, strings.Repeat(" ", 3<<20))
		}
		fmt.Fprintf(w, `"%s%s"`, request.Method, request.Header.Get("Authorization"))
	}))
	defer server.Close()
	for entry, want := range map[string]string{
		`apiCall: {urlPath: "/api/v1/configmaps?labelSelector=paint in (x, y)", jmesPath: "items[0].data.colour"}`: "it is blue",
		`apiCall: {urlPath: /api/v1/secrets}`:                                 "forbidden",
		`apiCall: {method: POST, service: {url: "` + server.URL + `/plain"}}`: "it is POST\n",
		`apiCall: {service: {url: "` + server.URL + `/huge"}}`:                "limit",
	} {
		c.mustApply(policy("p", "", saying(entry, "a")))
		c.awaitAnswer(web, want)
	}
}

func namespacedPolicyIsConfined(c cluster, t *testing.T, _ *replica) {
	c.lend(colour("default", "confidential"))
	text := policy("p, namespace: shop", "", saying(`configMap: {namespace: "{{ request.object.metadata.labels.from }}", name: colour}`, "a.data.colour"))
	c.enforce(strings.Replace(text, "ClusterPolicy", "Policy", 1))
	refusal := c.try(strings.Replace(web, "name: web", "name: web, labels: {from: default}", 1))
	assert.Contains(t, refusal, "own")
	assert.NotContains(t, refusal, "confidential")
}

func globalContextEntries(c cluster, t *testing.T, _ *replica) {
	entry := func(spec string) string {
		return `{apiVersion: kyverno.io/v2alpha1, kind: GlobalContextEntry, metadata: {name: e}, spec: {` + spec + `}}`
	}
	assert.Contains(t, c.try(entry(`apiCall: {refreshInterval: 1s}`)), "urlPath or service")
	c.enforce(policy("p", "", saying(`globalReference: {name: e.colours}`, "a")))
	assert.Contains(t, c.try(web), "exist")

	c.lend(colour("shop", "red"))
	c.lend(entry(`kubernetesResource: {version: v1, resource: configmaps, namespace: shop}, projections: [{name: colours, jmesPath: "[].data.colour"}]`))
	c.awaitAnswer(web, `it is ["red"]`)
	c.mustApply(colour("shop", "blue"))
	c.awaitAnswer(web, `it is ["blue"]`)

	c.mustApply(entry(`apiCall: {urlPath: /api/v1/namespaces/shop/configmaps/colour, refreshInterval: 1s}, projections: [{name: colours, jmesPath: data.colour}]`))
	c.awaitAnswer(web, "it is blue")
	c.mustApply(colour("shop", "green"))
	c.awaitAnswer(web, "it is green")
}

func applyReadsTheCluster(c cluster, t *testing.T, _ *replica) {
	c.lend(colour("shop", "red"))
	c.lend(web)
	write := func(name, text string) string {
		path := filepath.Join(t.TempDir(), name)
		require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(text, "\t", " ")), 0o600))
		return path
	}
	file := write("policy.yaml", policy("p", "", saying(`configMap: {namespace: shop, name: colour}`, "a.data.colour")))
	for _, more := range [][]string{{"--namespace", "shop"}, {"--resource", "web"}, {"--resource", write("web.yaml", web)}} {
		output, status := c.stile(append([]string{"apply", file, "--cluster"}, more...)...)
		assert.Equal(t, 1, status)
		assert.Contains(t, output, "it is red")
		assert.Contains(t, output, "pass: 0, fail: 1,")
	}
}
