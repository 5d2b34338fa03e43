//go:build e2e

package incluster

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

var webhookName = regexp.MustCompile(`"name":"([a-z.]*(?:validate|mutate)\.stile\.svc-[a-z]+)`)

func (c cluster) webhookNames(configuration string) string {
	var names []string
	for _, found := range webhookName.FindAllStringSubmatch(c.read(configuration), -1) {
		names = append(names, found[1])
	}
	return strings.Join(names, " ")
}

func rulesFollowThePolicies(c cluster, t *testing.T, r *replica) {
	first := c.enforce(policy("first", "", forKind("ConfigMap")+noBadNames))
	assert.Contains(t, c.try(bad), `admission webhook "validate.stile.svc-fail" denied`, "Ready must mean enforced")
	assert.Empty(t, c.try(good))
	assert.Equal(t, "validate.stile.svc-fail", c.webhookNames(validating))
	assert.Contains(t, c.read(validating), `"resources":["configmaps"]`)
	assert.Contains(t, c.read(validating), `"sideEffects":"NoneOnDryRun"`)
	assert.Contains(t, c.read(validating), `"admissions.enforcer/disabled":"true"`)

	reviews := r.count("stile_reviews_total")
	assert.Empty(t, c.try(configMap("kube-system", "bad"))+c.try(configMap("stile-system", "bad")))
	assert.Equal(t, reviews, r.count("stile_reviews_total"), "the registration itself must spare these namespaces")

	registered, status, writes := c.version(validating), c.version(first), r.count(`stile_api_calls_total{code="200",method="PATCH"}`)
	c.enforce(policy("second", "", forKind("ConfigMap")+noBadNames))
	assert.Equal(t, registered, c.version(validating), "rules that do not change must not be written")
	assert.Equal(t, status, c.version(first))
	assert.LessOrEqual(t, r.count(`stile_api_calls_total{code="200",method="PATCH"}`), writes+1)

	c.enforce(policy("third", "failurePolicy: Ignore,", forKind("Service")+`mutate: {patchStrategicMerge: {metadata: {labels: {a: b}}}}`))
	assert.Equal(t, "mutate.stile.svc-ignore", c.webhookNames(mutating))
}

func editsAreRepaired(c cluster, t *testing.T, _ *replica) {
	c.enforce(policy("p", "", forKind("ConfigMap")+noBadNames))
	_, err := c.client.Do(t.Context(), kube.Call{
		Method: http.MethodPatch, Path: validating, ContentType: "application/json-patch+json",
		Body: []byte(`[{"op": "replace", "path": "/webhooks/0/rules/0/resources", "value": ["secrets"]}]`),
	})
	require.NoError(t, err)
	c.awaitIn(validating, `"resources":["configmaps"]`)
	c.delete(validating)
	c.awaitIn(validating, `"resources":["configmaps"]`)
	c.awaitAnswer(bad, "bad name")
}

func webhookConfigurationIsHonoured(c cluster, t *testing.T, _ *replica) {
	const conditions = `webhookConfiguration: {timeoutSeconds: 7, failurePolicy: Ignore, matchConditions: [{name: c, expression: "EXPRESSION"}]},`
	withCondition := func(expression string) string {
		return policy("p", strings.Replace(conditions, "EXPRESSION", expression, 1), forKind("ConfigMap")+noBadNames)
	}
	assert.Contains(t, c.try(withCondition("1 +")), "match conditions")
	c.enforce(withCondition("request.name != 'bad-but-spared'"))
	c.enforce(policy("other", "", forKind("ConfigMap")+`validate: {pattern: {kind: ConfigMap}}`))
	assert.Contains(t, c.read(validating), `"timeoutSeconds":7`)
	assert.Contains(t, c.try(bad), "validate.stile.svc-ignore")
	assert.Empty(t, c.try(configMap("shop", "bad-but-spared")))
}

func wildcardLeavesReviewsAlone(c cluster, t *testing.T, r *replica) {
	c.enforce(policy("p", "", forKind("*")+noBadNames))
	assert.Contains(t, c.try(bad), "bad name")
	reviews := r.count("stile_reviews_total")
	for path, body := range map[string]string{
		"/apis/authorization.k8s.io/v1/selfsubjectaccessreviews": `{"spec": {"resourceAttributes": {"verb": "get", "resource": "pods"}}}`,
		"/apis/authentication.k8s.io/v1/tokenreviews":            `{"spec": {"token": "t"}}`,
		"/apis/coordination.k8s.io/v1/namespaces/shop/leases":    `{"metadata": {"name": "bad"}}`,
		"/api/v1/namespaces/shop/events":                         `{"metadata": {"name": "bad"}, "involvedObject": {"namespace": "shop"}}`,
	} {
		_, err := c.client.Do(t.Context(), kube.Call{Method: http.MethodPost, Path: path, Body: []byte(body)})
		require.NoError(t, err, path)
	}
	assert.Equal(t, reviews, r.count("stile_reviews_total"))
}

func laterKindApplies(c cluster, _ *testing.T, _ *replica) {
	path := c.lend(policy("p", "", forKind("Widget")+noBadNames))
	c.awaitIn(path, "KindNotFound")
	c.mustApply(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.shop.example}, spec: {group: shop.example,
		scope: Namespaced, names: {plural: widgets, kind: Widget}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`)
	c.awaitIn(path, `"reason":"Succeeded"`)
	c.awaitAnswer(`{apiVersion: shop.example/v1, kind: Widget, metadata: {namespace: shop, name: bad}}`, "bad name")
}

func movingPolicyLeavesNoGap(c cluster, t *testing.T, _ *replica) {
	path := c.enforce(policy("p", "", forKind("ConfigMap")+noBadNames))
	for i, spec := range []string{"failurePolicy: Ignore,", `webhookConfiguration: {matchConditions: [{name: c, expression: "true"}]},`, ""} {
		c.mustApply(policy("p", spec, forKind("ConfigMap")+noBadNames))
		c.await(fmt.Sprintf(`"observedGeneration":%d`, i+2), func() string {
			assert.Contains(t, c.try(bad), "bad name", spec)
			return c.read(path)
		})
	}
	c.enforce(policy("keeps-the-webhook", "", forKind("ConfigMap")+`validate: {pattern: {kind: ConfigMap}}`))
	c.mustApply(policy("p", "failurePolicy: Ignore,", forKind("ConfigMap")+`validate: {pattern: {kind: ConfigMap}}`))
	c.awaitAnswer(bad, "")
}

func secondInstallationStandsBack(c cluster, t *testing.T, r *replica) {
	c.enforce(policy("p", "", forKind("ConfigMap")+noBadNames))
	registered := c.version(validating)
	other := c.newService().start("--kubeconfig", c.kubeconfig(), "--namespace", "other", "--shadow")
	c.await("belongs to the Stile in the namespace stile-system", other.logged)
	assert.Equal(t, registered, c.version(validating))
	assert.Equal(t, []float64{1, 0}, []float64{r.count("stile_registered"), other.count("stile_registered")})
}
