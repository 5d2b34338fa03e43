//go:build e2e

package incluster

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// longestStandstill outlasts the record of a refused request, and a change of leader after it.
const longestStandstill = 2 * time.Minute

var users = []string{"alice", "bob", "carol"}

func userOf(number int) string { return users[number%len(users)] }

// pair is a cluster with two replicas, and with users who may do anything.
type pair struct {
	cluster
	service  *service
	flags    []string
	replicas [2]*replica
}

func newPair(t *testing.T, flags ...string) *pair {
	p := &pair{cluster: newCluster(t, "CONTROLLERS=clusterrole-aggregation"), flags: flags}
	for _, user := range users {
		p.mustApply(fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %s},
			roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: %[1]s}]}`, user))
	}
	p.service = p.newService()
	for i := range p.replicas {
		p.replace(i)
	}
	p.awaitIn(ofPolicies, "/policyvalidate")
	return p
}

// enforceAll returns once the API server sends Stile the requests that the policies match.
func (p *pair) enforceAll(policies ...string) {
	var paths []string
	for _, text := range policies {
		paths = append(paths, p.mustApply(text))
	}
	for _, path := range paths {
		p.await("", func() string {
			status := p.read(path)
			if strings.Contains(status, `"message":"Ready"`) || strings.Contains(status, `"ready":true`) {
				return ""
			}
			return status
		})
	}
	// A denial of one more kind shows that the API server has read the latest registration.
	p.takesANewPolicy("latest", "ServiceAccount")
}

func (p *pair) replace(i int) { p.replicas[i] = p.service.start(p.flags...) }

func (p *pair) kill(i int) {
	p.replicas[i].stop(os.Kill)
	p.service.leave(p.replicas[i])
}

// leader waits until a replica leads, and returns its index.
func (p *pair) leader() (index int) {
	p.await("", func() string {
		for index = range p.replicas {
			if p.replicas[index].count("stile_leader") == 1 {
				return ""
			}
		}
		return "no replica leads"
	})
	return index
}

// awaitEmptyJournal returns once Stile has no request left to work on.
func (c cluster) awaitEmptyJournal() {
	c.t.Helper()
	journal := kube.Selection{Resource: kube.Secrets, Namespace: "stile-system", LabelSelector: "stile-policy.io/store=journal"}
	left := awaitNone(time.Second/2, func() int {
		records, err := c.client.ListMeta(c.t.Context(), journal, func(meta *kube.Meta) bool { return meta.Name != "stile-journal-progress" })
		assert.NoError(c.t, err)
		return len(records)
	})
	assert.Zero(c.t, left, "the journal still has Secrets")
}

// awaitNone waits for as long as a count keeps falling, and returns what is left.
func awaitNone(interval time.Duration, count func() int) int {
	least, fell := count(), time.Now()
	for least > 0 && time.Since(fell) < longestStandstill {
		time.Sleep(interval)
		if now := count(); now < least {
			least, fell = now, time.Now()
		}
	}
	return least
}

// asUser keeps the test's writes from being recorded as Stile's, whose client it borrows.
const asUser = "?fieldManager=test"

// trigger is a ConfigMap that sets a rule off.
type trigger kube.Key

func (g trigger) path() string { return kube.ConfigMaps.Path(g.Namespace, g.Name) }

func (g trigger) create(client *kube.Client, data map[string]string) error {
	object := map[string]any{"metadata": kube.Meta{Name: g.Name}, "data": data}
	return client.Send(background, http.MethodPost, kube.ConfigMaps.Path(g.Namespace, "")+asUser, object, nil)
}

func (g trigger) update(client *kube.Client, value string) error {
	return client.Send(background, http.MethodPatch, g.path()+asUser, map[string]any{"data": holding(value)}, nil)
}

func (g trigger) remove(client *kube.Client) error {
	_, err := client.Do(background, kube.Call{Method: http.MethodDelete, Path: g.path()})
	return err
}

func holding(value string) map[string]string { return map[string]string{"value": value} }

const (
	theUser     = "{{request.userInfo.username}}"
	theValue    = "{{request.object.data.value}}"
	theOldValue = "{{request.oldObject.data.value || 'none'}}"
)

// madeFor is the namespace of the objects that are written for the triggers of another.
func madeFor(namespace string) string { return namespace + "-made" }

func forRequests(namespace, kind, operations string) string {
	return fmt.Sprintf(`match: {any: [{resources: {kinds: [%s], namespaces: [%s], operations: [%s]}}]}, `, kind, namespace, operations)
}

// generatingFor makes a ConfigMap that holds a request's user and its old value.
func generatingFor(namespace, operations, name string) string {
	return forRequests(namespace, "ConfigMap", operations) + fmt.Sprintf(
		`generate: {apiVersion: v1, kind: ConfigMap, namespace: %s, name: %q, data: {data: {by: %q, old: %q}}}`, madeFor(namespace), name, theUser, theOldValue)
}

// madeBy is the summary of an object that generatingFor made.
func madeBy(user, old string) string { return "by=" + user + " old=" + old }

// mutatingFor writes each update's user and value to the ConfigMap of the trigger's name in the namespace targets.
func mutatingFor(namespace, targets string) string {
	return forRequests(namespace, "ConfigMap", "UPDATE") + fmt.Sprintf(`mutate: {targets: [{apiVersion: v1, kind: ConfigMap, namespace: %s, name: "{{request.name}}"}],
		patchStrategicMerge: {data: {by: %q, value: %q}}}`, targets, theUser, theValue)
}

// mutatedBy is the summary of an object that mutatingFor changed.
func mutatedBy(user, value string) string { return "by=" + user + " value=" + value }
