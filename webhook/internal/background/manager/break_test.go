package manager

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// byUser makes a synchronized ConfigMap for each user who writes the trigger, with the value that they replaced.
func byUser(prefix string) string {
	return withRule(matching + `, "generate": {"synchronize": true, "apiVersion": "v1", "kind": "ConfigMap", "namespace": "shop",
		"name": "{{request.userInfo.username}}", "data": {"data": {"key": "` + prefix + `{{request.oldObject.value || 'none'}}"}}}`)
}

const ofAnn, ofBob = "/api/v1/namespaces/shop/configmaps/ann", "/api/v1/namespaces/shop/configmaps/bob"

// during makes changes while no replica runs.
func (r *replica) during(change func()) {
	progress := r.stop()
	change()
	r.start(progress)
}

func TestAnObjectThatARequestMadeIsSynchronized(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		r.put(clusterPolicy, byUser(""))
		r.tryCreate("ann", "1").store()
		r.tryUpdate("bob", "2").store()
		r.tryUpdate("bob", "3").store()
		settle()
		values := func() []any { return []any{r.value(ofAnn), r.value(ofBob)} }
		require.Equal(t, []any{"none", "2"}, values())
		assert.Equal(t, 3, r.writesTo("shop", "configmaps"))

		damage := func() {
			r.delete(ofAnn)
			r.edit(ofBob, func(o object) { o["data"] = object{"key": "edited"} })
		}
		damage()
		assert.Equal(t, []any{"none", "2"}, values())
		r.during(damage)
		assert.Equal(t, []any{"none", "2"}, values())
		r.put(clusterPolicy, byUser("was "))
		assert.Equal(t, []any{"was none", "was 2"}, values())

		r.edit(trigger, func(o object) { delete(metadata(o), "labels") })
		assert.Empty(t, r.configMaps())
		assert.Empty(t, r.stored("triggers"))
	})
}

func TestAnObjectThatARequestMadeGoesWhenItsConditionNoLongerHolds(t *testing.T) {
	for other, want := range map[string][]string{"stop": nil, "{{request.oldObject.value || ''}}": {"ann"}} {
		withReplica(t, func(t *testing.T, r *replica) {
			condition := `"preconditions": {"all": [{"key": "{{request.object.value}}", "operator": "NotEquals", "value": "` + other + `"}]}, "generate"`
			r.put(clusterPolicy, strings.Replace(byUser(""), `"generate"`, condition, 1))
			r.put(trigger, strings.Replace(selected, "{", `{"value": "stop", `, 1))
			r.tryUpdate("ann", "go").store()
			settle()
			r.edit(trigger, func(o object) { metadata(o)["labels"].(object)["more"] = "yes" })
			require.Equal(t, []string{"ann"}, r.configMaps())
			r.edit(trigger, func(o object) { o["value"] = "stop" })
			assert.Equal(t, want, r.configMaps())
		})
	}
}

func TestAGeneratingPolicyKeepsOnlyWhatTheLastRequestNames(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		r.put(generatingPolicy, strings.NewReplacer("string(object.metadata.name)", "request.userInfo.username",
			`"generate"`, `"matchConditions": [{"name": "c", "expression": "object.value != 'stop'"}], "generate"`).Replace(generateInCEL("a", "one")))
		r.tryCreate("ann", "1").store()
		r.tryUpdate("bob", "2").store()
		settle()
		assert.Equal(t, []string{"bob-a"}, r.configMaps())
		r.tryUpdate("cy", "stop").store()
		settle()
		assert.Empty(t, r.configMaps())
		assert.Empty(t, r.stored("triggers"))
	})
}

func TestOnlyTheLastDeletionThatMadeAnObjectIsKept(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		r.put(clusterPolicy, strings.Replace(byUser(""), `"kinds"`, `"operations": ["DELETE"], "kinds"`, 1))
		for _, value := range []string{"first", "second"} {
			r.tryCreate("bob", value).store()
			r.tryDelete("ann").store()
			settle()
		}
		time.Sleep(time.Hour)
		r.during(func() { r.delete(ofAnn) })
		assert.Equal(t, "second", r.value(ofAnn))
		assert.Equal(t, 4, r.writesTo("shop", "configmaps"))
		r.delete(clusterPolicy)
		assert.Empty(t, r.stored("triggers"))
	})
}

func TestAnObjectIsNotLeftBehindByATriggerThatWentBeforeItsWork(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		r.put(clusterPolicy, byUser(""))
		r.tryCreate("ann", "1").store()
		r.delete(trigger)
		assert.Equal(t, 2, r.writesTo("shop", "configmaps"))
		assert.Empty(t, r.configMaps())
		assert.Empty(t, r.stored("triggers"))
	})
}

func TestAnObjectThatIsDeletedInABreakComesBackThoughItsPolicyWasEdited(t *testing.T) {
	withGenerated(t, func(t *testing.T, r *replica, path string, policy func(string, string) string) {
		r.put(path, policy("a", "two"))
		r.during(func() { r.delete(generated) })
		assert.Equal(t, "two", r.value(generated))
	})
}

func TestARandomObjectComesBackButIsNotMadeAgain(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		r.put(clusterPolicy, generateRule("a", "{{random('[a-z]{20}')}}"))
		r.put(trigger, selected)
		first := r.value(generated)
		r.during(func() {})
		assert.Equal(t, first, r.value(generated))
		r.during(func() { r.delete(generated) })
		assert.Len(t, r.value(generated), 20)
	})
}

func TestTheObjectsOfAPolicyThatIsDeletedInABreakGo(t *testing.T) {
	withGenerated(t, func(t *testing.T, r *replica, path string, _ func(string, string) string) {
		const foreign = "/api/v1/namespaces/shop/configmaps/foreign"
		r.put(foreign, strings.NewReplacer(`policy-name":"p"`, `policy-name":"unknown"`, `"uid"`, `"was"`).Replace(string(r.text(generated))))
		r.during(func() {
			r.delete(path)
			r.refuses = func(call *http.Request) bool { return call.URL.Path == path }
		})
		time.Sleep(time.Hour)
		require.NotNil(t, r.get(generated), "the API server has not confirmed it")
		r.do(func() { r.refuses = nil })
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"foreign"}, r.configMaps())
		assert.Empty(t, append(r.stored("rules"), r.stored("triggers")...))
	})
}

func TestTheLastVersionOfARuleDecidesWhetherItsObjectsStay(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		r.put(clusterPolicy, generateRule("a", "one"))
		r.put(trigger, selected)
		lead := r.follow(r.stop())
		r.put(clusterPolicy, strings.Replace(generateRule("a", "one"), `"synchronize"`, `"orphanDownstreamOnPolicyDelete": true, "synchronize"`, 1))
		r.delete(clusterPolicy)
		lead()
		assert.Equal(t, "one", r.value(generated))
		assert.Empty(t, r.stored("rules"))
	})
}

var intoClosed = strings.NewReplacer(`"synchronize": true,`, "", `"namespace": "shop"`, `"namespace": "closed"`).Replace(generateRule("a", "one"))

func TestNothingIsForgottenAfterDaysOfFailureOrWithoutALeader(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		r.put(clusterPolicy, intoClosed)
		r.put(trigger, selected)
		time.Sleep(2 * time.Hour)
		progress := r.stop()
		assert.Contains(t, progress, time.Now().UTC().Format("2006-01-02T15"), "the failure holds nothing else back")
		r.put("/api/v1/namespaces/shop/services/new", selected)
		time.Sleep(72 * time.Hour)
		r.start(progress)
		require.Len(t, r.failures(), 1)
		assert.Contains(t, r.failures()[0], `namespaces "closed" not found`)

		r.put("/api/v1/namespaces/closed", `{"apiVersion": "v1", "kind": "Namespace", "metadata": {}}`)
		settle()
		assert.Equal(t, []string{"new-a", "web-a"}, r.names("closed", "configmaps", func(object) bool { return true }))
		assert.Empty(t, r.failures())
	})
}

func TestARuleThatSetsItselfOffIsStopped(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		policy := withRule(`"skipBackgroundRequests": false, "match": {"any": [{"resources": {"kinds": ["ConfigMap"]}}]}, "generate": {"foreach": [{"list": "['a', 'b']",
			"apiVersion": "v1", "kind": "ConfigMap", "namespace": "shop", "name": "{{request.object.metadata.name}}{{element}}", "data": {"data": {"key": "made"}}}]}`)
		r.put(clusterPolicy, policy)
		r.put(generated, holding("ConfigMap", "first"))
		time.Sleep(3 * time.Hour)
		r.during(func() {})
		assert.Len(t, r.configMaps(), 1+2+10)
		require.Len(t, r.failures(), 1)
		assert.Contains(t, r.failures()[0], "sets itself off")
		r.put(clusterPolicy, strings.Replace(policy, "false", "true", 1))
		assert.Empty(t, r.failures())
	})
}

// The fixture is a cluster as a replica left it: a request that waits, an object that a request has made, work that keeps failing, and their rules.
func TestWhatVersionOneHasStoredIsCarriedOn(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		text, err := os.ReadFile("testdata/cluster-v1.json")
		require.NoError(t, err)
		var fixture struct {
			Progress string
			Objects  []struct {
				Path   string
				Object object
			}
		}
		require.NoError(t, json.Unmarshal(text, &fixture))
		r.stop()
		time.Sleep(time.Hour)
		r.do(func() {
			for _, o := range fixture.Objects {
				r.objects[addressOf(o.Path)] = o.Object
			}
			r.history = append(r.history, make([]change, 1000)...)
			r.compacted = len(r.history)
		})
		r.delete(ofAnn)
		r.delete(generatingPolicy)
		r.start(fixture.Progress)
		assert.Equal(t, []string{"ann", "bob"}, r.configMaps())
		assert.Equal(t, []any{"none", "1"}, []any{r.value(ofAnn), r.value(ofBob)})
		require.Len(t, r.failures(), 1)
		r.put("/api/v1/namespaces/closed", `{"apiVersion": "v1", "kind": "Namespace", "metadata": {}}`)
		settle()
		assert.Equal(t, "one", r.value("/api/v1/namespaces/closed/configmaps/web-a"))
	})
}
