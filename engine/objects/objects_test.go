package objects_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/jmespath"
	"github.com/stile-policy/stile/engine/objects"
)

const indexCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: indices.example.com}, spec: {
  group: example.com, scope: Cluster, names: {kind: Index, plural: indices},
  versions: [{name: v1, subresources: {scale: {specReplicasPath: .spec.shards}}, schema: {openAPIV3Schema: {type: object}}}]}}`

func parse(t *testing.T, text string) engine.Document {
	docs, found := engine.ParseFile("", []byte(text))
	require.NoError(t, found.Err())
	return docs[0]
}

func read(t *testing.T, texts ...string) (all []*objects.Object) {
	var kinds objects.Kinds
	require.Empty(t, kinds.Define(new(objects.AsWritten(parse(t, indexCRD)))))
	for _, text := range texts {
		object, found := kinds.Read(parse(t, text))
		require.Empty(t, found)
		all = append(all, object)
	}
	return all
}

// ask returns a part of an answer as JSON, or the error's text.
func ask(t *testing.T, host objects.Host, query engine.Query, part string) string {
	data, err := host.Lookup(t.Context(), query)
	if errors.Is(err, engine.ErrUnavailable) {
		return "unavailable"
	} else if err != nil {
		return err.Error()
	}
	expression, err := jmespath.Compile(part)
	require.NoError(t, err)
	found, err := expression.Search(t.Context(), data.JSON())
	require.NoError(t, err)
	return string(found)
}

func TestObjectsGetTheirDefaults(t *testing.T) {
	const filled = `"metadata": {"namespace": "default"}`
	for written, want := range map[string]string{
		`"metadata": null`:                                        filled,
		`"metadata": {}`:                                          filled,
		`"metadata": {"namespace": ""}`:                           filled,
		`"metadata": {"namespace": null}`:                         filled,
		`"metadata": {"namespace": "a"}`:                          `"metadata": {"namespace": "a"}`,
		`"data": null, "metadata": {"labels": null, "name": "a"}`: `"data": {}, "metadata": {"labels": {}, "name": "a", "namespace": "default"}`,
		`"spec": {"metadata": {"name": 1}, "x": "\"data\":null\\", "y": ["data", null]}`: filled +
			`, "spec": {"metadata": {"name": 1}, "x": "\"data\":null\\", "y": ["data", null]}`,
	} {
		const object = `{"apiVersion": "v1", "kind": "Pod", %s}`
		assert.JSONEq(t, fmt.Sprintf(object, want), string(read(t, fmt.Sprintf(object, written))[0].JSON))
	}
}

func TestOnlyAKnownKindIsClusterScoped(t *testing.T) {
	for text, want := range map[string]string{
		`{apiVersion: v1, kind: Node, metadata: {name: a}}`:              "Node a",
		`{apiVersion: example.com/v9, kind: Index, metadata: {name: a}}`: "Index a",
		`{apiVersion: other.com/v1, kind: Index, metadata: {name: a}}`:   "Index default/a",
	} {
		assert.Equal(t, want, read(t, text)[0].ID.String())
	}
}

func TestWhatWouldBeMisreadIsRefused(t *testing.T) {
	var kinds objects.Kinds
	for text, want := range map[string]string{
		`{kind: Pod}`: "no apiVersion or no kind",
		`{apiVersion: v1, kind: Pod, metadata: a}`:                 "metadata must be an object",
		`{apiVersion: v1, kind: Pod, metadata: {name: 1}}`:         "metadata.name must be a string",
		`{apiVersion: v1, kind: Pod, metadata: {namespace: 2024}}`: "metadata.namespace must be a string",
	} {
		object, found := kinds.Read(parse(t, text))
		assert.Nil(t, object)
		assert.ErrorContains(t, found.Err(), want)
	}
	for text, want := range map[string]string{
		`{kind: Pod, spec: {names: {kind: A}}}`:                  "is not a CustomResourceDefinition",
		`{kind: CustomResourceDefinition, spec: {versions: {}}}`: "cannot be a JSON object",
	} {
		assert.ErrorContains(t, kinds.Define(new(objects.AsWritten(parse(t, text)))).Err(), want)
	}
}

func someCluster(t *testing.T) objects.Cluster {
	return objects.Cluster{
		Objects: read(t,
			`{apiVersion: v1, kind: Pod, metadata: {name: b, labels: {app: x}}, spec: {nodeName: one}}`,
			`{apiVersion: v1, kind: Pod, metadata: {name: a, labels: {app: z}}, spec: {nodeName: null}}`,
			`{apiVersion: v1, kind: Pod, metadata: {name: c, namespace: shop}}`,
			`{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {stage: live}}}`,
			`{apiVersion: v1, kind: ConfigMap, metadata: {name: m}}`,
			`{apiVersion: apps/v1, kind: Deployment, metadata: {name: d}}`,
			`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: i}}`,
			`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: p}}`,
			`{apiVersion: example.com/v1, kind: Index, metadata: {name: x}, spec: {shards: 3}}`,
			indexCRD),
		Sources:         read(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: source}}`),
		NamespaceLabels: map[string]map[string]string{"lab": {"stage": "test"}},
	}
}

func TestAPIPathsAreAnsweredFromObjects(t *testing.T) {
	cluster := someCluster(t)
	cluster.Complete = true
	host := objects.NewHost(cluster, objects.User{})
	for path, want := range map[string]string{
		"/api/v1/pods":                                           `"a,b,c"`,
		"/api/v1/namespaces/shop":                                `"shop"`,
		"/api/v1/namespaces/shop/pods":                           `"c"`,
		"/api/v1/namespaces/default/pods/b/status":               `"b"`,
		"/api/v1/namespaces/shop/pods/b":                         "it is not among the cluster's resources",
		"/api/v1/namespaces/default/pods/b/log":                  "that path is not among the cluster's resources",
		"/api/v1/namespaces/default/pods/b/scale":                "a kind with that subresource is not among the cluster's resources",
		"/api/v1/secrets":                                        `""`,
		"/apis/networking.k8s.io/v1/ingresses":                   `"i"`,
		"/apis/networking.k8s.io/v1/networkpolicies":             `"p"`,
		"/apis/example.com/v1/indices/x/scale":                   "3",
		"/apis/apps/v1/namespaces/default/deployments/d/scale":   "1",
		"/api/v1/pods?labelSelector=app":                         `"a,b"`,
		"/api/v1/pods?labelSelector=!app":                        `"c"`,
		"/api/v1/pods?labelSelector=app!=x":                      `"a,c"`,
		"/api/v1/pods?labelSelector=app in (x, z),app notin (z)": `"b"`,
		"/api/v1/pods?fieldSelector=spec.nodeName=one":           `"b"`,
		"/api/v1/pods?fieldSelector=spec.nodeName=":              `"a,c"`,
		"/api/v1/pods?labelSelector=app in x":                    `"app in x" is not a selector`,
	} {
		const part = "spec.replicas || join(',', not_null(items, [@])[].metadata.name)"
		assert.Equal(t, want, ask(t, host, engine.Query{Type: engine.QueryAPICall, URL: path}, part), path)
	}
	host.Creating = cluster.Objects[0]
	assert.Equal(t, `["a","c"]`, ask(t, host, engine.Query{Type: engine.QueryAPICall, URL: "/api/v1/pods"}, "items[].metadata.name"))
}

func TestLookUps(t *testing.T) {
	host := objects.NewHost(someCluster(t), objects.User{Roles: []string{"shop:admin"}})
	inCEL := engine.PolicyID{Group: "policies.kyverno.io"}
	for _, c := range []struct {
		query      engine.Query
		part, want string
		overrides  bool
	}{
		{engine.Query{Type: engine.QueryNamespaceLabels, Namespace: "shop"}, "@", `{"kubernetes.io/metadata.name":"shop","stage":"live"}`, true},
		{engine.Query{Type: engine.QueryNamespaceLabels, Namespace: "absent"}, "@", `{"kubernetes.io/metadata.name":"absent"}`, false},
		{engine.Query{Type: engine.QueryNamespace, Namespace: "shop"}, "metadata.labels.stage", `"live"`, false},
		{engine.Query{Type: engine.QueryNamespace, Namespace: "lab"}, "metadata.labels.stage", `"test"`, false},
		{engine.Query{Type: engine.QueryRoles}, "[roles, clusterRoles]", `[["shop:admin"],[]]`, true},
		{engine.Query{Type: engine.QueryConfigMap, Namespace: "default", Name: "m"}, "metadata.name", `"m"`, false},
		{engine.Query{Type: engine.QueryConfigMap, Namespace: "default", Name: "source"}, "@", "unavailable", false},
		{engine.Query{Type: engine.QueryResources, Kind: "ConfigMap"}, "[].metadata.name", `["source","m"]`, false},
		{engine.Query{Type: engine.QueryAPICall, URL: "/api/v1/secrets"}, "items", "unavailable", false},
		{engine.Query{Type: engine.QueryAPICall, URL: "/api/v1/secrets", Policy: inCEL}, "items", "[]", false},
		{engine.Query{Type: engine.QueryAPICall, URL: "/api/v1/configmaps", Policy: inCEL}, "length(items)", "2", false},
		{engine.Query{Type: engine.QueryAPICall, URL: "/api/v1/pods", Method: "POST"}, "@", "unavailable", false},
		{engine.Query{Type: engine.QueryService, URL: "/api/v1/pods"}, "@", "unavailable", false},
		{engine.Query{Type: engine.QueryKind, APIVersion: "example.com/v1", Resource: "indices"}, "kind", `"Index"`, true},
		{engine.Query{Type: engine.QueryKind, APIVersion: "example.com/v1", Kind: "Box"}, "resource", `"boxes"`, false},
		{engine.Query{Type: engine.QueryKind, APIVersion: "example.com/v1", Kind: "Box", Optional: true}, "@", "null", false},
		{engine.Query{Type: engine.QuerySchema, APIVersion: "example.com/v1", Kind: "Index"}, "type", `"object"`, true},
		{engine.Query{Type: engine.QuerySchema, APIVersion: "example.com/v2", Kind: "Index"}, "@", "null", false},
		{engine.Query{Type: engine.QueryGlobalContext, Name: "absent"}, "@", "unavailable", false},
		{engine.Query{Type: engine.QueryAddresses}, "@", "a look-up of addresses needs a cluster", false},
	} {
		assert.Equal(t, c.want, ask(t, host, c.query, c.part), "%+v", c.query)
		assert.Equal(t, c.overrides, host.Overrides(c.query), "%+v", c.query)
	}
	plural, err := objects.ResourceName(t.Context(), &host, "example.com/v1", "Index")
	require.NoError(t, err)
	assert.Equal(t, "indices", plural)
}

func TestGlobalEntriesAreFilledFromTheObjects(t *testing.T) {
	entry := func(name, spec string) string {
		return fmt.Sprintf(`{apiVersion: kyverno.io/v2, kind: GlobalContextEntry, metadata: {name: %s}, spec: {%s}}`, name, spec)
	}
	cluster := someCluster(t)
	found := cluster.FillGlobals(t.Context(), read(t,
		entry("shop.pods", `kubernetesResource: {version: v1, resource: pods, namespace: shop}, projections: [{name: all.names, jmesPath: "[].metadata.name"}]`),
		entry("none", `kubernetesResource: {group: batch, version: v1, resource: jobs}`),
		entry("called", `apiCall: {urlPath: /api/v1/namespaces/shop}`),
		entry("unanswered", `apiCall: {urlPath: /version}`),
		entry("broken", `projections: 1`),
	))
	require.Len(t, found, 2)
	assert.True(t, found[0].Warning)
	assert.ErrorContains(t, found.Err(), "has the wrong type")
	host := objects.NewHost(cluster, objects.User{})
	for name, want := range map[string]string{
		"shop.pods.all.names": `["c"]`,
		"none":                "[]",
		"called.kind":         `"Namespace"`,
		"shop.pods.other":     "globalContextEntries has no shop.pods.other",
		"unanswered":          "globalContextEntries has no unanswered",
	} {
		assert.Equal(t, want, ask(t, host, engine.Query{Type: engine.QueryGlobalContext, Name: name}, "@"))
	}
	assert.Equal(t, "null", ask(t, host, engine.Query{Type: engine.QueryGlobalContext, Name: "absent", Optional: true}, "@"))
}

func TestAttributes(t *testing.T) {
	object, old := []byte("new"), []byte("old")
	nobody := objects.NewHost(objects.Cluster{}, objects.User{})
	assert.Equal(t, engine.Attributes{Operation: engine.Create, Object: object, ShowAnonymous: true}, nobody.Attributes(engine.Create, object, old))
	assert.Equal(t, engine.Attributes{Operation: engine.Update, Object: object, OldObject: old, ShowAnonymous: true}, nobody.Attributes(engine.Update, object, old))
	assert.Equal(t, engine.Attributes{Operation: engine.Delete, OldObject: object, ShowAnonymous: true}, nobody.Attributes(engine.Delete, object, old))
	nameless := objects.NewHost(objects.Cluster{}, objects.User{ClusterRoles: []string{"admin"}})
	assert.Equal(t, "system:anonymous", nameless.Attributes(engine.Create, object, nil).User.Username)
}
