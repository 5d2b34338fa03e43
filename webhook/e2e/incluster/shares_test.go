//go:build e2e

package incluster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func tenantHasAShareOfMemory(c cluster, t *testing.T, r *replica) {
	greedy := func(repeats int) string {
		return fmt.Sprintf(`{apiVersion: kyverno.io/v1, kind: Policy, metadata: {namespace: shop, name: greedy}, spec: {validationFailureAction: Enforce,
			rules: [{name: r, %s validate: {cel: {expressions: [{expression: "!object.kind.matches('%s')"}]}}}]}}`, forKind("ConfigMap"), strings.Repeat("[a-z]{1000}", repeats))
	}
	assert.Regexp(t, `this policy keeps 5\.\d MiB, and one policy may keep 4 MiB`, c.try(greedy(100)))

	output, status := c.stile("disarm", "--namespace", "default")
	require.Zero(t, status, output)
	c.awaitAnswer(greedy(100), "")
	// With so many kinds, its stand-in matches all. That must not keep the tenant from mending it.
	path := c.lend(strings.Replace(greedy(100), `"ConfigMap"`, "ConfigMap"+strings.Repeat(", Secret, Pod, Service, Job, Role, Lease, Event, Ingress", 2), 1))
	output, status = c.stile("arm")
	require.Zero(t, status, output)
	c.awaitIn(path, "one policy may keep 4 MiB")
	c.awaitAnswer(configMap("shop", "good"), "no room in memory")
	assert.Empty(t, c.try(configMap("default", "good")))
	assert.Zero(t, r.count("stile_tenant_policy_bytes"))

	c.mustApply(greedy(50))
	c.awaitAnswer(configMap("shop", "good"), "")
	assert.Greater(t, r.count("stile_tenant_policy_bytes"), float64(2<<20))
}
