//go:build e2e

package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAdmission(t *testing.T) {
	c := startCluster(t)
	for name, test := range map[string]func(*testing.T, cluster){
		"a good Pod is stored as it is":     goodPodIsStored,
		"a tenant's Pod is mutated":         tenantPodIsMutated,
		"a privileged Pod is denied":        privilegedPodIsDenied,
		"a privileged Deployment is denied": privilegedDeploymentIsDenied,
		"an Audit rule warns":               auditWarns,
		"a Secret's values are hidden":      secretValuesAreHidden,
		"generateName":                      generateName,
		"delete":                            deletes,
		"exec":                              execs,
		"scale":                             scales,
		"ephemeral containers":              ephemeralContainers,
		"dry run":                           dryRuns,
		"an update of 12 MiB":               largeUpdate,
	} {
		t.Run(name, func(t *testing.T) { test(t, cluster{t, c.plane, c.client}) })
	}
}

func goodPodIsStored(t *testing.T, c cluster) {
	pod := c.goodPod("good")
	created := c.create(pods(plain), pod)
	created.stored()
	assert.Empty(t, created.warnings)

	stored := c.get(pods(plain) + "/good").stored()
	assert.Equal(t, at(pod, "spec", "securityContext"), at(stored, "spec", "securityContext"))
	assert.Equal(t, at(pod, "spec", "containers"), at(stored, "spec", "containers"))
	c.delete(pods(plain) + "/good").stored()
}

func assertTenantMutation(t *testing.T, spec any) {
	t.Helper()
	for _, id := range []string{"runAsUser", "runAsGroup", "fsGroup"} {
		assert.EqualValues(t, 54005, at(spec, "securityContext", id), id)
	}
	for i, name := range []string{"web", "metrics"} {
		assert.Equal(t, name, at(spec, "containers", i, "name"))
		assert.Equal(t, object{
			"allowPrivilegeEscalation": false, "privileged": false, "runAsNonRoot": true,
			"capabilities": object{"drop": []any{"ALL"}},
		}, at(spec, "containers", i, "securityContext"))
	}
}

func tenantPodIsMutated(t *testing.T, c cluster) {
	c.create(pods(tenant), c.goodPod("web")).stored()
	assertTenantMutation(t, c.get(pods(tenant) + "/web").stored()["spec"])

	// A Pod's spec is immutable, so this fails if mutating again changes it.
	c.patch(pods(tenant)+"/web", object{"metadata": object{"labels": object{"tier": "front"}}}).stored()
	c.delete(pods(tenant) + "/web").stored()

	stored := c.create(deployments(tenant), deployment(c.goodPod("web"))).stored()
	assertTenantMutation(t, at(stored, "spec", "template", "spec"))
}

func privilegedPodIsDenied(t *testing.T, c cluster) {
	const path = "/spec/containers/1/securityContext/privileged"
	got := c.create(pods(plain), privileged(c.goodPod("privileged")))
	assert.Regexp(t, `rule\s+\S+\s+failed\s+at\s+path\s+`+path+"/", got.denied())
	assert.Regexp(t, "containers.1.+privileged", got.warnings)
	assert.Regexp(t, "containers.1.+privileged", fmt.Sprint(at(got.decode(), "details", "causes")))
	assert.Equal(t, http.StatusNotFound, c.get(pods(plain)+"/privileged").code)
}

func privilegedDeploymentIsDenied(t *testing.T, c cluster) {
	message := c.create(deployments(plain), deployment(privileged(c.goodPod("privileged")))).denied()
	assert.Regexp(t, `rule\s+autogen-\S+\s+failed\s+at\s+path\s+/spec/template/spec/containers/1/securityContext/privileged/`, message)
	assert.Equal(t, http.StatusNotFound, c.get(deployments(plain)+"/privileged").code)
}

func auditWarns(t *testing.T, c cluster) {
	got := c.create(configMaps, object{"metadata": object{"name": "unowned"}})
	got.stored()
	assert.Contains(t, got.warnings, "advise-owner")
}

func secretValuesAreHidden(t *testing.T, c cluster) {
	encoded := base64.StdEncoding.EncodeToString([]byte("correct horse"))
	got := c.create("/api/v1/namespaces/"+plain+"/secrets", object{"metadata": object{"name": "s"}, "data": object{"mode": encoded}})
	assert.Contains(t, got.denied(), "secret-values")
	assert.NotContains(t, string(got.body)+got.warnings, encoded)
}

func generateName(t *testing.T, c cluster) {
	pod := c.goodPod("")
	pod["metadata"] = object{"generateName": "web-"}
	stored := c.create(pods(tenant), pod).stored()
	assert.Regexp(t, "^web-.+", at(stored, "metadata", "name"))
	assertTenantMutation(t, stored["spec"])

	assert.Contains(t, c.create(configMaps, object{"metadata": object{"generateName": "reserved-"}}).denied(), "generated-name")
}

func deletes(t *testing.T, c cluster) {
	path := configMaps + "/keep"
	c.create(configMaps, object{"metadata": object{"name": "keep", "labels": object{"protected": "true"}}}).stored()
	assert.Contains(t, c.delete(path).denied(), "keep is protected")
	assert.Contains(t, c.delete(configMaps+"?labelSelector=protected").denied(), "keep is protected")

	c.patch(path, object{"metadata": object{"labels": object{"protected": "false"}}}).stored()
	c.delete(path).stored()
}

func execs(t *testing.T, c cluster) {
	c.create(pods(tenant), c.goodPod("shell")).stored()
	exec := pods(tenant) + "/shell/exec?container=web&stdout=true&command="
	assert.Contains(t, c.create(exec+"sh", nil).denied(), "No shell in shell")
	// Once admitted, it gets as far as it can without a node.
	assert.Contains(t, string(c.create(exec+"date", nil).body), "does not have a host assigned")
}

func scales(t *testing.T, c cluster) {
	path := deployments(plain) + "/scaled"
	c.create(deployments(plain), deployment(c.goodPod("scaled"))).stored()
	c.patch(path+"/scale", object{"spec": object{"replicas": 5}}).stored()
	assert.Contains(t, c.patch(path+"/scale", object{"spec": object{"replicas": 6}}).denied(), "few-replicas")
	assert.EqualValues(t, 5, at(c.get(path).stored(), "spec", "replicas"))
}

func ephemeralContainers(t *testing.T, c cluster) {
	c.create(pods(plain), c.goodPod("debugged")).stored()
	add := func(context any) reply {
		return c.patch(pods(plain)+"/debugged/ephemeralcontainers", object{"spec": object{"ephemeralContainers": []object{
			{"name": "debug", "image": "registry.example.com/debug:1", "securityContext": context},
		}}})
	}
	assert.Contains(t, add(object{"privileged": true}).denied(), "/spec/ephemeralContainers/0/securityContext/privileged/")
	add(at(c.goodPod(""), "spec", "containers", 0, "securityContext")).stored()
}

func dryRuns(t *testing.T, c cluster) {
	assertTenantMutation(t, c.create(pods(tenant)+dryRun, c.goodPod("dry")).stored()["spec"])
	assert.Equal(t, http.StatusNotFound, c.get(pods(tenant)+"/dry").code)
	c.create(pods(plain)+dryRun, privileged(c.goodPod("dry"))).denied()
}

// The API server writes "<" as six bytes, in both the old object and the new.
func largeUpdate(t *testing.T, c cluster) {
	path := configMaps + "/large"
	c.create(configMaps, object{"metadata": object{"name": "large"}, "data": object{"a": strings.Repeat("<", 1<<20-100)}}).stored()
	stored := c.patch(path, object{"data": object{"b": "new"}}).stored()
	assert.Equal(t, "new", at(stored, "data", "b"))
}
