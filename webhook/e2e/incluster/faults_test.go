//go:build e2e

package incluster

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

// TestFaults shares a control plane among its parts. Each has replicas of its own, so it can be run alone.
func TestFaults(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.run("a frozen API server", frozenAPIServer)
	c.run("revoked permissions", revokedPermissions)
	c.run("slow and failing look-ups", slowAndFailingLookUps)
	c.run("a deleted certificate", deletedCertificate)
	c.run("SIGTERM under load", terminationUnderLoad)
}

// serve starts a first replica, which leads, and has it deny bad names.
func (c cluster) serve(flags ...string) (*service, *replica) {
	s := c.newService()
	return s, s.serve(flags...)
}

func (s *service) serve(flags ...string) *replica {
	c, r := s.c, s.start(flags...)
	c.awaitIn(ofPolicies, s.listener.Addr().String())
	c.awaitAnswer(badNames, "") // The API server may still be calling the last part's service.
	c.enforce(badNames)
	c.awaitAnswer(bad, "bad name")
	s.prefix = c.registeredPrefix()
	return r
}

var badNames = policy("names", "", forKind("ConfigMap")+noBadNames)

func (c cluster) decidesRightly() {
	c.t.Helper()
	assert.Empty(c.t, c.try(good))
	assert.Contains(c.t, c.try(bad), "bad name")
}

// named is a ConfigMap in shop.
func named(name string) string { return configMap("shop", name) }

func forNames(pattern string) string {
	return `match: {any: [{resources: {kinds: [ConfigMap], names: ["` + pattern + `"]}}]}, `
}

// banning is a policy that denies the ConfigMaps of one name.
func banning(policyName, name string) string {
	return policy(policyName, "", forNames(name)+`validate: {message: it is banned, deny: {}}`)
}

// lookingUp is a policy for the ConfigMaps NAME-COLOUR. It denies the one whose colour is at path in a context entry.
func lookingUp(name, spec, entry, path string) string {
	return policy(name, spec, forNames(name+"-*")+fmt.Sprintf(`context: [{name: a, %s}], validate: {message: wrong colour,
		deny: {conditions: [{key: "{{ request.object.metadata.name }}", operator: Equals, value: "%s-{{ %s }}"}]}}`, entry, name, path))
}

const (
	failOpen       = "failurePolicy: Ignore,"
	colourByWatch  = `configMap: {namespace: shop, name: colour}`
	colourByCall   = `apiCall: {urlPath: /api/v1/namespaces/shop/configmaps/colour}`
	colourInObject = "a.data.colour"
)

// awaitColour waits until a policy made by lookingUp denies a colour, and checks that it allows another.
func (c cluster) awaitColour(name, colour string) {
	c.t.Helper()
	c.awaitAnswer(named(name+"-"+colour), "wrong colour")
	assert.Empty(c.t, c.try(named(name+"-other")))
}

// awaitCount waits until a metric has a value.
func (r *replica) awaitCount(series string, want float64) {
	r.c.t.Helper()
	r.c.await("", func() string {
		if got := r.count(series); got != want {
			return fmt.Sprintf("%s is %g, not %g", series, got, want)
		}
		return ""
	})
}
