//go:build e2e

package incluster

import (
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/cluster/rbac"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const (
	coreRole      = "/apis/rbac.authorization.k8s.io/v1/clusterroles/stile:core"
	namespaceRole = "/apis/rbac.authorization.k8s.io/v1/namespaces/stile-system/roles/stile"
)

// revoke takes a resource out of one of Stile's roles, and waits until Stile is refused a path.
func (c cluster) revoke(role, resource, path string) (restore func()) {
	var whole, cut struct {
		Rules []rbac.Rule `json:"rules"`
	}
	require.NoError(c.t, json.Unmarshal([]byte(c.read(role)), &whole))
	for _, rule := range whole.Rules {
		if rule.Resources = slices.DeleteFunc(slices.Clone(rule.Resources), func(r string) bool { return r == resource }); len(rule.Resources) > 0 {
			cut.Rules = append(cut.Rules, rule)
		}
	}
	require.NoError(c.t, c.client.Send(background, http.MethodPatch, role, cut, nil))
	restore = sync.OnceFunc(func() { assert.NoError(c.t, c.client.Send(background, http.MethodPatch, role, whole, nil)) })
	c.t.Cleanup(restore)
	asStile := c
	asStile.client = c.client.As("system:serviceaccount:stile-system:stile")
	asStile.awaitIn(path, "forbidden")
	return restore
}

func revokedPermissions(c cluster, t *testing.T) {
	network := c.newRelay()
	s, r := c.serve("--kubeconfig", network.kubeconfig)
	c.lend(colour("shop", "red"))
	c.lend(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: stile-system, name: stile}, data: {resourceFilters: "[ConfigMap,shop,bad-but-filtered]"}}`)
	c.enforce(lookingUp("closed", "", colourByWatch, colourInObject))
	c.enforce(lookingUp("open", failOpen, colourByWatch, colourInObject))
	deleted := c.enforce(banning("deleted", "freed"))
	c.awaitColour("closed", "red")
	c.awaitColour("open", "red")
	c.awaitAnswer(named("bad-but-filtered"), "")

	logged := r.loggedFromNow()
	restoreLease := c.revoke(namespaceRole, "leases", kube.Leases.Path("stile-system", "stile-leader"))
	restorePolicies := c.revoke(coreRole, "clusterpolicies", deleted)
	restoreConfigMaps := c.revoke(coreRole, "configmaps", kube.ConfigMaps.Path("shop", "colour"))
	// A watch is authorized only when it starts.
	network.cut()
	network.mend()

	t.Log("without ConfigMaps, look-ups follow the failure policy and the settings stay")
	c.awaitAnswer(named("closed-other"), "forbidden")
	c.mustApply(colour("shop", "blue"))
	assert.Empty(t, c.try(named("open-blue")))
	assert.Empty(t, c.try(named("bad-but-filtered")))
	restoreConfigMaps()
	c.awaitColour("closed", "blue")
	c.awaitColour("open", "blue")

	t.Log("without policies, the last ones stay in force, and a new replica admits nothing")
	c.await("clusterpolicies.kyverno.io is forbidden", logged)
	r.awaitCount("stile_stale_policy_kinds", 1)
	c.delete(deleted)
	added := c.lend(banning("added", "caught"))
	c.decidesRightly()
	assert.Contains(t, c.try(named("freed")), "it is banned")
	newcomer := s.launch()
	c.await("clusterpolicies.kyverno.io is forbidden", newcomer.logged)
	assert.False(t, newcomer.isReady())
	assert.Contains(t, newcomer.judge("fail", "bad"), "HTTP 503")

	t.Log("without the Lease, replicas follow the policies, and nobody writes")
	c.await("no longer leads", logged)
	restorePolicies()
	c.awaitAnswer(named("caught"), "it is banned")
	c.awaitAnswer(named("freed"), "")
	r.awaitCount("stile_stale_policy_kinds", 0)
	s.join(newcomer)
	assert.Contains(t, newcomer.judge("fail", "caught"), "it is banned")
	c.decidesRightly()
	assert.Zero(t, r.count("stile_leader")+newcomer.count("stile_leader"))
	assert.NotContains(t, c.read(added), `"conditions"`)

	restoreLease()
	c.awaitIn(added, `"reason":"Succeeded"`)
	c.takesANewPolicy("after-the-revocation", "Secret")
	c.decidesRightly()
}
