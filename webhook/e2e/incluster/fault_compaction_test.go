//go:build e2e

package incluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The API server's cache would bridge a short gap, so this has a control plane without one.
func TestACompactedWatch(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "APISERVER_FLAGS=--watch-cache=false")
	network := c.newRelay()
	_, r := c.serve("--kubeconfig", network.kubeconfig)
	c.mustApply(colour("shop", "red"))
	c.enforce(lookingUp("watched", "", colourByWatch, colourInObject))
	c.enforce(banning("changed", "before-change"))
	deleted, replaced := c.enforce(banning("deleted", "freed")), c.enforce(banning("replaced", "before-replacement"))
	c.awaitColour("watched", "red")
	version := c.version(replaced)

	network.cut()
	c.delete(deleted)
	c.delete(replaced)
	c.mustApply(banning("replaced", "after-replacement")) // It has the name and the generation of the last.
	changed := c.mustApply(banning("changed", "after-change"))
	added := c.lend(policy("added", "", forKind("Secret")+noBadNames))
	c.mustApply(colour("shop", "blue"))
	c.mustApply(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: stile-system, name: stile}, data: {resourceFilters: "[ConfigMap,shop,bad-but-filtered]"}}`)
	require.NoError(t, c.plane.Compact())
	require.Contains(t, c.read("/apis/kyverno.io/v1/clusterpolicies?watch=true&timeoutSeconds=20&resourceVersion="+version), `"code":410`)

	onlyBans := func(banned, free []string) {
		t.Helper()
		for _, name := range banned {
			c.awaitAnswer(named(name), "it is banned")
		}
		for _, name := range free {
			c.awaitAnswer(named(name), "")
		}
		c.decidesRightly()
	}
	before, after := []string{"before-change", "before-replacement", "freed"}, []string{"after-change", "after-replacement"}
	onlyBans(before, after)
	assert.Contains(t, c.try(named("watched-red")), "denied")
	assert.Contains(t, c.try(named("watched-blue")), "denied", "a ConfigMap that cannot be followed must not be believed")
	assert.Positive(t, r.count("stile_stale_policy_kinds"))

	sinceGap := r.loggedFromNow()
	failures := c.probeDuring(func() {}, func() {
		network.mend()
		c.await(`lists again" resource=clusterpolicies`, sinceGap)
		onlyBans(after, before)
		c.awaitColour("watched", "blue")
		c.awaitAnswer(named("bad-but-filtered"), "")
		c.awaitIn(added, `"reason":"Succeeded"`)
		c.awaitIn(changed, `"observedGeneration":2`)
		c.awaitAnswer(`{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: bad}}`, "bad name")
	})
	assert.Empty(t, failures)
	r.awaitCount("stile_stale_policy_kinds", 0)
	c.takesANewPolicy("after-the-gap", "ServiceAccount")
}
