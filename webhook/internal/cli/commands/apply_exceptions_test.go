package commands

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestGeneratedExceptionsForPoliciesInCEL(t *testing.T) {
	const (
		policy = `{apiVersion: %s/v1, kind: %s, metadata: {name: closed, namespace: garden}, spec: {validations: [{expression: "false"}],
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}}}`
		deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: hose, namespace: garden}, spec: {template: {spec: {}}}}`
		line       = "apply policy.yaml -r - "
	)
	pod := func(metadata string) string { return `{apiVersion: v1, kind: Pod, metadata: {` + metadata + `}}` }
	t.Chdir(t.TempDir())
	for _, kind := range []string{"ValidatingPolicy", "NamespacedValidatingPolicy"} {
		writeFixture(t, "policy.yaml", fmt.Sprintf(policy, "policies.kyverno.io", kind))
		generated := runLine(t, line+"--generate-exceptions", deployment).stdout
		assert.Contains(t, generated, "apiVersion: policies.kyverno.io/v1\n")
		writeFixture(t, "exceptions.yaml", generated)
		for resource, want := range map[string]string{
			deployment: "skip: 1",
			strings.NewReplacer("Deployment", "ReplicaSet", "hose", "hose-5d9c7").Replace(deployment): "skip: 1",
			pod("name: hose-5d9c7-x2x4q, namespace: garden"):                                          "skip: 1",
			pod("generateName: hose-5d9c7-, namespace: garden"):                                       "skip: 1",
			pod("name: hose-5d9c7-x2x4q, namespace: shed"):                                            "skip: 0",
			pod("name: hosepipe, namespace: garden"):                                                  "fail: 1",
			strings.Replace(deployment, "hose", "hose-two", 1):                                        "fail: 1",
			strings.Replace(deployment, "Deployment", "DaemonSet", 1):                                 "fail: 1",
		} {
			assert.Contains(t, runLine(t, line+"-e exceptions.yaml", resource).stdout, want, "%s: %s", kind, resource)
		}
	}

	writeFixture(t, "policy.yaml", fmt.Sprintf(policy, "admissionregistration.k8s.io", "ValidatingAdmissionPolicy"))
	native := runLine(t, line+"--generate-exceptions", pod("name: hose"))
	assert.Equal(t, 1, native.status)
	assert.NotContains(t, native.stdout, "PolicyException")
}
