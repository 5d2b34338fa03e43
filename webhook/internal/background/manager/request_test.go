package manager

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const everyOperation = `"match": {"any": [{"resources": {"kinds": ["Service"], "operations": ["CREATE", "UPDATE", "DELETE"]}}]}`

// receipts makes a ConfigMap for each request, named after its user and its value.
var receipts = withRule(everyOperation + `, "generate": {"apiVersion": "v1", "kind": "ConfigMap", "namespace": "shop",
	"name": "{{request.userInfo.username}}-{{to_lower(request.operation)}}-{{request.object.value || request.oldObject.value}}", "data": {"data": {"key": "made"}}}`)

// Each story is told to a leader, and to a replica that dies before another leads, whose API server may have restarted.
func TestAStoredRequestGetsItsWorkAndARefusedOneNone(t *testing.T) {
	stories := map[string]struct {
		tell func(*replica)
		want []string
	}{
		"quick updates": {func(r *replica) {
			r.tryUpdate("ann", "1").store()
			r.tryUpdate("bob", "0").store()
			r.tryUpdate("cy", "1").store()
		}, []string{"ann-update-1", "bob-update-0", "cy-update-1"}},
		"a refused edit, and the same by another": {func(r *replica) {
			r.tryUpdate("ann", "1")
			r.tryUpdate("bob", "1").store()
		}, []string{"bob-update-1"}},
		"the same, with the refused one reviewed last": {func(r *replica) {
			stored := r.tryUpdate("bob", "1")
			r.tryUpdate("ann", "1")
			stored.store()
		}, []string{"bob-update-1"}},
		"the same, without marks": {func(r *replica) {
			r.marksNothing = true
			r.tryUpdate("ann", "1")
			r.tryUpdate("bob", "1").store()
			r.tryUpdate("ann", "2").store()
			r.tryUpdate("cy", "3")
		}, []string{"ann-update-2", "bob-update-1"}},
		"a refused edit, and the same by someone whom Stile does not hear of": {func(r *replica) {
			r.tryUpdate("ann", "1")
			r.edit(trigger, func(o object) { o["value"] = "1" })
		}, nil},
		"an update whose object is gone at once": {func(r *replica) {
			r.tryUpdate("ann", "1").store()
			r.delete(trigger)
		}, []string{"ann-update-1"}},
		"a refused deletion, and a stored one": {func(r *replica) {
			r.tryDelete("ann")
			r.tryDelete("bob").store()
		}, []string{"bob-delete-0"}},
		"a refused deletion": {func(r *replica) { r.tryDelete("ann") }, nil},
		"creations that are refused, or gone at once": {func(r *replica) {
			r.do(func() { r.remove(addressOf(trigger)) })
			r.tryCreate("ann", "1")
			r.tryCreate("bob", "2").store()
			r.do(func() { r.remove(addressOf(trigger)) })
			r.tryCreate("cy", "3").store()
		}, []string{"bob-create-2", "cy-create-3"}},
		"a slow write": {func(r *replica) {
			slow := r.tryUpdate("ann", "1")
			time.Sleep(50 * time.Second)
			slow.store()
		}, []string{"ann-update-1"}},
	}
	for name, story := range stories {
		for _, fault := range []string{"no fault", "no leader", "no leader, and a restart"} {
			t.Run(name+" with "+fault, func(t *testing.T) {
				withReplica(t, func(t *testing.T, r *replica) {
					r.put(trigger, `{"apiVersion": "v1", "kind": "Service", "metadata": {}, "value": "0"}`)
					r.put(clusterPolicy, receipts)
					if fault != "no fault" {
						r.follow(r.stop())
					}
					story.tell(r)
					if fault != "no fault" {
						progress := r.stop()
						if strings.HasSuffix(fault, "restart") {
							r.do(func() { r.compacted = len(r.history) })
						}
						r.start(progress)
					}
					time.Sleep(2 * time.Minute)
					assert.Equal(t, story.want, r.configMaps(), r.events())
					assert.Equal(t, len(story.want), r.writesTo("shop", "configmaps"))
					assert.Empty(t, r.stored("journal"))
				})
			})
		}
	}
}

// tally adds each user's name to a ConfigMap, so it shows both order and repeats.
var tally = withRule(everyOperation + `, "mutate": {"targets": [{"apiVersion": "v1", "kind": "ConfigMap", "namespace": "shop", "name": "web-a"}],
	"patchStrategicMerge": {"data": {"key": "{{target.data.key}}{{request.userInfo.username}}"}}}`)

func TestWorkIsDoneOnceAndInOrderAcrossAChangeOfLeader(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		r.put(generated, holding("ConfigMap", ">"))
		r.put(clusterPolicy, tally)
		want := ">"
		r.tryCreate("", "0").store()
		for i := range 200 {
			user := string(rune('a' + i%26))
			r.tryUpdate("Z", fmt.Sprint(i%3+1))
			r.tryUpdate(user, fmt.Sprint(i%3+1)).store()
			want += user
		}
		time.Sleep(2 * time.Second)
		progress := r.stop()
		require.NotEqual(t, want, r.value(generated), "the first leader must leave some undone")
		r.start(progress)
		time.Sleep(2 * time.Minute)
		assert.Equal(t, want, r.value(generated))
	})
}

func TestARequestThatCannotBeRecordedFollowsItsFailurePolicy(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		r.do(func() {
			r.refuses = func(call *http.Request) bool { return strings.HasSuffix(call.URL.Path, "/stile/secrets") }
		})
		r.put(clusterPolicy, receipts)
		unrecorded := r.tryCreate("ann", "1").unrecorded
		require.NotNil(t, unrecorded)
		assert.Regexp(t, "the policy p .* cannot record it: .*503", unrecorded.Message)
		assert.False(t, unrecorded.FailsOpen)
		r.put(clusterPolicy, strings.Replace(receipts, `"rules"`, `"failurePolicy": "Ignore", "rules"`, 1))
		assert.True(t, r.tryCreate("ann", "1").unrecorded.FailsOpen)
		r.do(func() { r.refuses = nil })
	})
}

func TestOnlyARequestThatMayHaveWorkIsRecorded(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		r.put(trigger, `{"apiVersion": "v1", "kind": "Service", "metadata": {}, "value": "0"}`)
		r.put(generatingPolicy, generateInCEL("a", "one"))
		before := r.writesTo("stile", "secrets")
		r.tryUpdate("ann", "1")
		r.put(clusterPolicy, receipts)
		r.tryUpdate("ann", "0")
		r.review(r.members("ann", "DELETE", nil) + `, "dryRun": true`)
		settle()
		assert.Equal(t, before, r.writesTo("stile", "secrets"))
	})
}

func TestRequestsThatComeTogetherShareTheirWrites(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		const requests = 500
		r.put(clusterPolicy, receipts)
		r.do(func() { r.latency = 5 * time.Millisecond })
		var clients sync.WaitGroup
		for i := range requests {
			clients.Go(func() {
				assert.Nil(t, r.review(fmt.Sprintf(`"operation": "CREATE", "object": {"metadata": {"uid": "%d"}}`, i)))
			})
		}
		clients.Wait()
		time.Sleep(2 * time.Minute)
		assert.Empty(t, r.stored("journal"))
		assert.Less(t, r.writesTo("stile", "secrets"), requests/10)
	})
}

// byValue fails, until that is made, for the value that names the namespace "closed".
var byValue = withRule(everyOperation + `, "generate": {"apiVersion": "v1", "kind": "ConfigMap", "namespace": "{{request.object.value}}",
	"name": "{{request.userInfo.username}}", "data": {"data": {"key": "made"}}}`)

func TestARequestsWorkIsTriedUntilItSucceedsAndHoldsUpNoOther(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		r.put(clusterPolicy, byValue)
		r.tryCreate("ann", "closed").store()
		r.tryUpdate("bob", "shop").store()
		time.Sleep(2 * time.Hour)
		r.start(r.stop())
		assert.Equal(t, []string{"bob"}, r.configMaps())
		assert.Equal(t, []string{`for Service shop/web: ConfigMap closed/ann: namespaces "closed" not found`}, r.failures())
		assert.Len(t, r.stored("journal"), 1)

		r.put("/api/v1/namespaces/closed", `{"apiVersion": "v1", "kind": "Namespace", "metadata": {}}`)
		settle()
		assert.Equal(t, "made", r.value("/api/v1/namespaces/closed/configmaps/ann"))
		assert.Empty(t, r.failures())
		assert.Empty(t, r.stored("journal"))
	})
}

func TestFailingWorkEndsWithItsTriggerOrItsPolicy(t *testing.T) {
	for _, path := range []string{trigger, clusterPolicy} {
		withReplica(t, func(t *testing.T, r *replica) {
			r.put(clusterPolicy, byValue)
			r.tryCreate("ann", "closed").store()
			settle()
			require.NotEmpty(t, r.failures())
			r.delete(path)
			time.Sleep(time.Minute)
			assert.Empty(t, r.failures())
			assert.Empty(t, r.stored("journal"))
			assert.Empty(t, r.stored("failed"))
		})
	}
}

func TestAFailingMutationIsOvertakenOnlyByARequestThatMutates(t *testing.T) {
	const needed = "/api/v1/namespaces/shop/configmaps/needed"
	policy := strings.Replace(tally, `"mutate"`, `"preconditions": {"all": [{"key": "{{request.object.value}}", "operator": "NotEquals", "value": "skip"},
		{"key": "{{request.object.value == 'needs' && needed.data.key || 'none'}}", "operator": "NotEquals", "value": ""}]},
		"context": [{"name": "needed", "apiCall": {"urlPath": "/api/v1/namespaces/shop/configmaps/{{request.object.value == 'needs' && 'needed' || 'web-a'}}"}}], "mutate"`, 1)
	for later, want := range map[string]string{"skip": ">ann", "other": ">bob"} {
		withReplica(t, func(t *testing.T, r *replica) {
			r.put(generated, holding("ConfigMap", ">"))
			r.put(clusterPolicy, policy)
			r.tryCreate("ann", "needs").store()
			settle()
			require.NotEmpty(t, r.failures())
			r.tryUpdate("bob", later).store()
			settle()
			r.during(func() { r.put(needed, holding("ConfigMap", "here")) })
			settle()
			assert.Equal(t, want, r.value(generated))
			assert.Empty(t, r.failures())
		})
	}
}

func TestARequestThatFailsOnItsOwnContentEndsOnceItsTriggerIsMended(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		r.put(clusterPolicy, strings.Replace(receipts, `"made"`, `"{{base64_decode(request.object.value)}}"`, 1))
		r.tryCreate("ann", "-").store()
		r.tryUpdate("ann", "--").store()
		settle()
		require.NotEmpty(t, r.failures())
		r.tryUpdate("bob", "aaaa").store()
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"bob-update-aaaa"}, r.configMaps())
		assert.Empty(t, r.failures())
		assert.Empty(t, r.stored("journal"))
	})
}

func TestADeletionsFailingWorkEndsWithItsNamespace(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		r.put(trigger, selected)
		r.put(clusterPolicy, strings.Replace(receipts, `"made"`, `"{{request.oldObject.absent.key}}"`, 1))
		r.tryDelete("ann").store()
		time.Sleep(time.Hour)
		require.NotEmpty(t, r.failures())
		r.delete("/api/v1/namespaces/shop")
		settle()
		assert.Empty(t, r.failures())
	})
}

func TestARefusalThatMayQuoteASecretIsNotRepeated(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		r.put(clusterPolicy, withRule(`"match": {"any": [{"resources": {"kinds": ["Secret"], "namespaces": ["vault"]}}]}, "generate": {"apiVersion": "v1", "kind": "ConfigMap",
			"namespace": "invalid", "name": "a", "data": {"data": {"key": "{{request.object.data.key}}"}}}`))
		r.put(source, holding("Secret", "hunter2"))
		require.Len(t, r.failures(), 1)
		assert.Contains(t, r.failures()[0], "422")
		assert.NotContains(t, r.failures()[0]+r.events(), "hunter2")
	})
}
