package manager

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	clusterPolicy    = "/apis/kyverno.io/v1/clusterpolicies/p"
	generatingPolicy = "/apis/policies.kyverno.io/v1beta1/generatingpolicies/p"
	trigger          = "/api/v1/namespaces/shop/services/web"
	generated        = "/api/v1/namespaces/shop/configmaps/web-a"
	source           = "/api/v1/namespaces/vault/secrets/original"
	copied           = "/api/v1/namespaces/shop/secrets/copy"

	selected   = `{"apiVersion": "v1", "kind": "Service", "metadata": {"labels": {"wanted": "yes"}}}`
	unselected = `{"apiVersion": "v1", "kind": "Service", "metadata": {}}`
	matching   = `"match": {"any": [{"resources": {"kinds": ["Service"], "selector": {"matchLabels": {"wanted": "yes"}}}}]}`
)

func withRule(members string) string {
	return `{"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {}, "spec": {"rules": [{"name": "r", ` + members + `}]}}`
}

func holding(kind, value string) string {
	return fmt.Sprintf(`{"apiVersion": "v1", "kind": %q, "metadata": {"labels": {"shared": "yes"}}, "data": {"key": %q}}`, kind, value)
}

func generateRule(suffix, value string) string {
	return withRule(matching + fmt.Sprintf(`, "generate": {"synchronize": true, "apiVersion": "v1", "kind": "ConfigMap", "namespace": "shop",
		"name": "{{request.object.metadata.name}}-%s", "data": {"data": {"key": %q}}}`, suffix, value))
}

func generateInCEL(suffix, value string) string {
	return fmt.Sprintf(`{"apiVersion": "policies.kyverno.io/v1beta1", "kind": "GeneratingPolicy", "metadata": {}, "spec": {"evaluation": {"synchronize": {"enabled": true}},
		"matchConstraints": {"objectSelector": {"matchLabels": {"wanted": "yes"}}, "resourceRules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["services"], "operations": ["CREATE", "UPDATE"]}]},
		"generate": [{"expression": "generator.Apply('shop', [{'apiVersion': dyn('v1'), 'kind': dyn('ConfigMap'), 'metadata': dyn({'name': string(object.metadata.name) + '-%s'}), 'data': dyn({'key': '%s'})}])"}]}}`, suffix, value)
}

// withGenerated runs a test for each kind of policy, once that has generated the value "one".
func withGenerated(t *testing.T, test func(t *testing.T, r *replica, path string, policy func(suffix, value string) string)) {
	for path, policy := range map[string]func(string, string) string{clusterPolicy: generateRule, generatingPolicy: generateInCEL} {
		t.Run(addressOf(path).resource, func(t *testing.T) {
			withReplica(t, func(t *testing.T, r *replica) {
				r.put(path, policy("a", "one"))
				r.put(trigger, selected)
				require.Equal(t, "one", r.value(generated), r.events())
				test(t, r, path, policy)
			})
		})
	}
}

func TestASynchronizedObjectIsRestoredAndFollowsItsRule(t *testing.T) {
	withGenerated(t, func(t *testing.T, r *replica, path string, policy func(string, string) string) {
		r.edit(generated, func(o object) { o["data"] = object{"key": "edited"} })
		assert.Equal(t, "one", r.value(generated))
		r.delete(generated)
		assert.Equal(t, "one", r.value(generated))
		r.put(path, policy("a", "two"))
		assert.Equal(t, "two", r.value(generated))

		before := r.text(generated)
		time.Sleep(2 * time.Hour)
		assert.Equal(t, before, r.text(generated), "the periodic check writes nothing")
		assert.Contains(t, r.counted(), "generate pass")
	})
}

func TestASynchronizedObjectGoesWithItsTriggerOrItsPolicy(t *testing.T) {
	withGenerated(t, func(t *testing.T, r *replica, path string, _ func(string, string) string) {
		for _, end := range []func(){func() { r.put(trigger, unselected) }, func() { r.delete(trigger) }, func() { r.delete(path) }} {
			r.put(trigger, selected)
			require.NotNil(t, r.get(generated))
			end()
			assert.Nil(t, r.get(generated))
		}
	})
}

func TestOnlyAGeneratingPolicyDeletesWhatAnEditLeavesBehind(t *testing.T) {
	withGenerated(t, func(t *testing.T, r *replica, path string, policy func(string, string) string) {
		r.put(path, policy("b", "one"))
		assert.Equal(t, "one", r.value("/api/v1/namespaces/shop/configmaps/web-b"))
		if path == generatingPolicy {
			assert.Nil(t, r.get(generated))
			return
		}
		r.delete(trigger)
		r.delete(path)
		assert.Contains(t, string(r.text(generated)), `"stile-policy.io/orphaned":"true"`)
	})
}

func TestAPolicyThatStopsCompilingKeepsItsObjects(t *testing.T) {
	withGenerated(t, func(t *testing.T, r *replica, path string, policy func(string, string) string) {
		r.put(path, policy("a", "{{ ' ( }}"))
		require.Equal(t, 1, r.manager.env.Policies.Broken())
		assert.Equal(t, "one", r.value(generated))
	})
}

func TestNothingIsDeletedUntilTheAPIServerSaysThatTheTriggerIsGone(t *testing.T) {
	withGenerated(t, func(t *testing.T, r *replica, _ string, _ func(string, string) string) {
		r.do(func() {
			r.refuses = func(call *http.Request) bool { return strings.Contains(call.URL.Path, "/services") }
		})
		r.delete(trigger)
		time.Sleep(2 * time.Hour)
		assert.NotNil(t, r.get(generated))
		r.do(func() { r.refuses = nil })
		time.Sleep(10 * time.Minute)
		assert.Nil(t, r.get(generated))
	})
}

// missSomeChanges deletes the trigger and makes another, between begin and end.
func missSomeChanges(t *testing.T, r *replica, begin, end func()) {
	const other = "/api/v1/namespaces/shop/configmaps/new-a"
	begin()
	r.delete(trigger)
	r.put("/api/v1/namespaces/shop/services/new", selected)
	require.NotNil(t, r.get(generated))
	require.Nil(t, r.get(other))
	end()
	settle()
	assert.Nil(t, r.get(generated))
	assert.Equal(t, "one", r.value(other))
}

func TestTheNextLeaderDoesWhatWasMissed(t *testing.T) {
	withGenerated(t, func(t *testing.T, r *replica, _ string, _ func(string, string) string) {
		var progress string
		missSomeChanges(t, r, func() { progress = r.stop() }, func() { r.start(progress) })
		assert.Contains(t, progress, `"generated":["/v1/configmaps"]`)
	})
}

func TestAWatchThatHasExpiredLosesNothing(t *testing.T) {
	withGenerated(t, func(t *testing.T, r *replica, _ string, _ func(string, string) string) {
		freeze := func() { r.do(func() { r.isFrozen = true }) }
		expire := func() { r.do(func() { r.isFrozen, r.compacted = false, len(r.history) }) }
		missSomeChanges(t, r, freeze, expire)
	})
}

func TestAnObjectThatSomeoneElseMadeIsNeverTouched(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		const taken = "/api/v1/namespaces/shop/configmaps/web-taken"
		r.put(taken, holding("ConfigMap", "theirs"))
		r.put(clusterPolicy, generateRule("taken", "ours"))
		r.put(trigger, selected)
		r.delete(trigger)
		r.delete(clusterPolicy)
		assert.Equal(t, "theirs", r.value(taken))
		assert.Regexp(t, "PolicyError: .*this rule did not generate it", r.events())
	})
}

func TestOnlyGenerateExistingReachesOlderTriggers(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		r.put(trigger, selected)
		r.put(clusterPolicy, generateRule("a", "one"))
		assert.Nil(t, r.get(generated))
		r.put(clusterPolicy, strings.Replace(generateRule("a", "one"), `"synchronize"`, `"generateExisting"`, 1))
		assert.Equal(t, "one", r.value(generated))
		r.delete(trigger)
		assert.Equal(t, "one", r.value(generated), "it is not synchronized")
	})
}

func TestACopyFollowsItsSourceAndOutlivesAFailedList(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		r.put(source, holding("Secret", "one"))
		r.put(clusterPolicy, withRule(matching+`, "generate": {"synchronize": true, "apiVersion": "v1", "kind": "Secret", "namespace": "shop", "name": "copy",
			"clone": {"namespace": "vault", "name": "original"}}`))
		r.put(trigger, selected)
		assert.Equal(t, "one", r.value(copied))
		r.put(source, holding("Secret", "two"))
		assert.Equal(t, "two", r.value(copied))

		r.do(func() {
			r.refuses = func(call *http.Request) bool { return strings.HasSuffix(call.URL.Path, "/vault/secrets") }
		})
		r.delete(source)
		assert.Equal(t, "two", r.value(copied))
		r.do(func() { r.refuses = nil })
		time.Sleep(10 * time.Minute)
		assert.Nil(t, r.get(copied))
	})
}

func TestACopyGoesWhenCloneListNoLongerSelectsItsSource(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		const copied = "/api/v1/namespaces/shop/secrets/original"
		r.put(source, holding("Secret", "one"))
		r.put(clusterPolicy, withRule(matching+`, "generate": {"synchronize": true, "namespace": "shop",
			"cloneList": {"namespace": "vault", "kinds": ["v1/Secret"], "selector": {"matchLabels": {"shared": "yes"}}}}`))
		r.put(trigger, selected)
		assert.Equal(t, "one", r.value(copied))
		r.edit(source, func(o object) { delete(metadata(o), "labels") })
		assert.Nil(t, r.get(copied))
	})
}

func TestATriggerMutatesItsTarget(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		r.put(generated, holding("ConfigMap", "before"))
		r.put(clusterPolicy, withRule(matching+`, "mutate": {"targets": [{"apiVersion": "v1", "kind": "ConfigMap", "namespace": "shop", "name": "web-a"}],
			"patchStrategicMerge": {"data": {"key": "after"}}}`))
		assert.Equal(t, "before", r.value(generated))
		r.put(trigger, selected)
		assert.Equal(t, "after", r.value(generated))
	})
}

func TestADeletionGeneratesOnlyOnceItIsCarriedOut(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		r.put(clusterPolicy, strings.Replace(generateRule("a", "one"), `"kinds"`, `"operations": ["DELETE"], "kinds"`, 1))
		r.put(trigger, selected)
		deletion := `"operation": "DELETE", "oldObject": ` + string(r.text(trigger))
		r.review(deletion)
		time.Sleep(2 * time.Minute)
		assert.Nil(t, r.get(generated), "something else has refused the request")

		r.review(deletion)
		r.delete(trigger)
		time.Sleep(2 * time.Hour)
		assert.Equal(t, "one", r.value(generated), "it stays, though its trigger is gone")
	})
}

func TestAReportFollowsItsObjectAndItsPolicy(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		r.put(trigger, selected)
		report := fmt.Sprint("/apis/wgpolicyk8s.io/v1alpha2/namespaces/shop/policyreports/", metadata(r.get(trigger))["uid"])
		r.put(clusterPolicy, withRule(matching+`, "validate": {"message": "it has no owner", "pattern": {"metadata": {"labels": {"owner": "?*"}}}}`))
		assert.Contains(t, string(r.text(report)), `"result":"fail"`)
		assert.Regexp(t, "PolicyViolation: .*it has no owner", r.events())
		r.edit(trigger, func(o object) { metadata(o)["labels"].(object)["owner"] = "shop" })
		assert.Contains(t, string(r.text(report)), `"result":"pass"`)
		assert.Subset(t, r.counted(), []string{"validate fail", "validate pass"})
		r.delete(clusterPolicy)
		assert.Nil(t, r.get(report))
	})
}

func TestADenialAndAnExceptionGiveEventsButADryRunDoesNot(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		const creation = `"operation": "CREATE", "object": ` + selected
		r.put(clusterPolicy, withRule(matching+`, "validate": {"failureAction": "Enforce", "message": "no Services", "deny": {}}`))
		r.review(creation + `, "dryRun": true`)
		settle()
		assert.Empty(t, r.events())
		r.review(creation)
		settle()
		assert.Regexp(t, "PolicyViolation: Service .*no Services", r.events())

		r.put("/apis/kyverno.io/v2/namespaces/shop/policyexceptions/e", `{"apiVersion": "kyverno.io/v2", "kind": "PolicyException", "metadata": {},
			"spec": {"exceptions": [{"policyName": "p", "ruleNames": ["r"]}], `+matching+`}}`)
		r.review(creation)
		settle()
		assert.Regexp(t, "PolicySkipped: .*exempted from p/r by the exception shop/e", r.events())
	})
}

func TestACleanupDeletesWhatItSelectsWhenItIsDue(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		const other = "/api/v1/namespaces/shop/services/other"
		r.put(trigger, selected)
		r.put(other, unselected)
		r.put("/apis/kyverno.io/v2/clustercleanuppolicies/p", `{"apiVersion": "kyverno.io/v2", "kind": "ClusterCleanupPolicy", "metadata": {},
			"spec": {"schedule": "30 * * * *", `+matching+`}}`)
		assert.NotNil(t, r.get(trigger))
		time.Sleep(30 * time.Minute)
		assert.Nil(t, r.get(trigger))
		assert.NotNil(t, r.get(other))
		assert.Contains(t, r.counted(), "cleanup pass")
	})
}

// counted lists the types and statuses of the results that background work has counted.
func (r *replica) counted() (outcomes []string) {
	for _, c := range r.manager.env.Metrics.Tally.Details().Counts {
		if c.InBackground {
			outcomes = append(outcomes, string(c.Type)+" "+string(c.Status))
		}
	}
	return outcomes
}

func TestTriggersBeyondANamespacesShareOfTheQueueAreNotLost(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		const triggers = 1000
		r.put(clusterPolicy, withRule(matching+`, "preconditions": {"all": [{"key": "{{request.object.metadata.name}}", "operator": "Equals", "value": "*9"}]},
			"generate": {"apiVersion": "v1", "kind": "ConfigMap", "namespace": "shop", "name": "{{request.object.metadata.name}}", "data": {"data": {"key": "made"}}}`))
		r.do(func() {
			for i := range triggers {
				service := object{"apiVersion": "v1", "kind": "Service", "metadata": object{"labels": object{"wanted": "yes"}}}
				r.store(addressOf(fmt.Sprint(trigger, i)), service)
			}
		})
		time.Sleep(10 * time.Minute)
		for i := 9; i < triggers; i += 10 {
			require.Equal(t, "made", r.value(fmt.Sprint("/api/v1/namespaces/shop/configmaps/web", i)), i)
		}
	})
}
