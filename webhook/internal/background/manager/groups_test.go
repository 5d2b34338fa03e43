package manager

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/background/policyreport"
	"github.com/stile-policy/stile/webhook/internal/k8s/policygroup"
	"github.com/stile-policy/stile/webhook/internal/serving/metrics"
)

const (
	chosenAPI     = "/api/v1/namespaces/stile/secrets/stile-reports-api"
	policyReports = "/apis/wgpolicyk8s.io/v1alpha2/namespaces/shop/policyreports/"
	openReports   = "/apis/openreports.io/v1alpha1/namespaces/shop/reports/"
)

var needsOwner = withRule(matching + `, "validate": {"pattern": {"metadata": {"labels": {"owner": "?*"}}}}`)

func (r *replica) restart() { r.start(r.stop()) }

func (r *replica) uid(path string) string { return metadata(r.get(path))["uid"].(string) }

func kyvernosReport(uid string) string {
	return fmt.Sprintf(`{"metadata": {"labels": {"app.kubernetes.io/managed-by": "kyverno"}, "ownerReferences": [{"apiVersion": "v1", "kind": "Service", "name": "web", "uid": %q}]},
		"scope": {"apiVersion": "v1", "kind": "Service", "namespace": "shop", "name": "web", "uid": %[1]q},
		"results": [{"source": "KyvernoValidatingPolicy", "policy": "p", "result": "pass", "properties": {"process": "background scan"}}]}`, uid)
}

func TestGivingUpAGroupLosesNoGeneratedObject(t *testing.T) {
	withGenerated(t, func(t *testing.T, r *replica, path string, policy func(string, string) string) {
		r.groups = map[string]policygroup.Choice{clusterPolicy: policygroup.CEL, generatingPolicy: policygroup.Classic}[path]
		before := string(r.text(generated))
		r.restart()
		r.put(path, policy("a", "two"))
		r.delete(path)
		time.Sleep(2 * time.Hour)
		assert.Equal(t, before, string(r.text(generated)))

		r.groups = policygroup.Both
		r.restart()
		assert.Equal(t, before, string(r.text(generated)), "the policy went while it was Kyverno's")
	})
}

func TestBesideKyvernoOnlyNewObjectsGetStilesMark(t *testing.T) {
	withGenerated(t, func(t *testing.T, r *replica, path string, _ func(string, string) string) {
		r.groups = policygroup.Choice(addressOf(path).group)
		before := string(r.text(generated))
		r.restart()
		assert.Equal(t, before, string(r.text(generated)))
		r.delete(generated)
		assert.Contains(t, string(r.text(generated)), `"app.kubernetes.io/managed-by":"stile"`)

		r.groups = policygroup.Both
		r.restart()
		assert.Contains(t, string(r.text(generated)), `"app.kubernetes.io/managed-by":"kyverno"`)
	})
}

func TestAutoFollowsKyvernosLatestReportAndThenStays(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		r.stop()
		r.delete(chosenAPI)
		r.do(func() { r.hasOpenReports = true })
		r.put(trigger, selected)
		uid := r.uid(trigger)
		r.put(policyReports+uid, kyvernosReport(uid))
		r.put(openReports+uid, kyvernosReport(uid))
		taken := r.uid(openReports + uid)
		r.put(clusterPolicy, needsOwner)
		r.start("")
		assert.Regexp(t, `"kind":"Report".*"result":"fail"`, string(r.text(openReports+uid)))
		assert.Equal(t, taken, r.uid(openReports+uid))
		assert.Nil(t, r.get(policyReports+uid))

		r.delete(clusterPolicy)
		require.Nil(t, r.get(openReports+uid))
		r.restart()
		r.put(clusterPolicy, needsOwner)
		assert.NotNil(t, r.get(openReports+uid))
		assert.Nil(t, r.get(policyReports+uid))
	})
}

func TestAChangeOfTheAPIMovesTheReportsWithWhatOnlyRequestsGave(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		r.put(clusterPolicy, generateRule("a", "one"))
		r.put(trigger, selected)
		uid := r.uid(trigger)
		results := r.get(policyReports + uid)["results"]
		require.NotEmpty(t, results)
		r.do(func() { r.hasOpenReports = true })
		r.restart()
		require.Nil(t, r.get(openReports+uid), "new CRDs change nothing")

		r.reportAPI = policyreport.OpenReports
		r.restart()
		assert.Equal(t, results, r.get(openReports + uid)["results"])
		assert.Nil(t, r.get(policyReports+uid))
	})
}

func TestViolationsFollowObjectsPoliciesAndLeaders(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		expect := func(objects int, want map[metrics.Violation]int) {
			t.Helper()
			counts, got, ok := r.manager.reports.Violations()
			require.True(t, ok)
			assert.Equal(t, want, counts)
			assert.Equal(t, objects, got)
		}
		own := metrics.Violation{Policy: "p", Rule: "r", Result: "fail"}
		const tenants = "/apis/kyverno.io/v1/namespaces/shop/policies/p"
		for _, suffix := range []string{"", "2", "3"} {
			r.put(trigger+suffix, selected)
		}
		r.put(clusterPolicy, needsOwner)
		r.put(tenants, strings.Replace(needsOwner, "ClusterPolicy", "Policy", 1))
		expect(3, map[metrics.Violation]int{own: 3, own.Folded(): 3})

		lead := r.follow(r.stop())
		_, _, ok := r.manager.reports.Violations()
		assert.False(t, ok, "only the leader has them")
		lead()
		expect(3, map[metrics.Violation]int{own: 3, own.Folded(): 3})

		r.delete(tenants)
		r.delete(trigger + "3")
		expect(2, map[metrics.Violation]int{own: 2})
		r.edit(trigger, func(o object) { metadata(o)["labels"].(object)["owner"] = "shop" })
		expect(1, map[metrics.Violation]int{own: 1})
		r.delete(clusterPolicy)
		expect(0, map[metrics.Violation]int{})
	})
}

func TestBesideKyvernoTheTimeToLiveIsLeftToIt(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		r.groups = policygroup.Classic
		r.restart()
		r.put(source, `{"apiVersion": "v1", "kind": "Secret", "metadata": {"labels": {"cleanup.kyverno.io/ttl": "1s"}}}`)
		assert.NotNil(t, r.get(source))
		r.groups = policygroup.Both
		r.restart()
		assert.Nil(t, r.get(source))
	})
}

func TestTheAPIThatVersionOneHasStoredIsKept(t *testing.T) {
	withReplica(t, func(t *testing.T, r *replica) {
		fixture, err := os.ReadFile("testdata/reports-api-v1.json")
		require.NoError(t, err)
		r.put(chosenAPI, string(fixture))
		r.do(func() { r.hasOpenReports = true })
		r.restart()
		r.put(trigger, selected)
		r.put(clusterPolicy, needsOwner)
		assert.NotNil(t, r.get(openReports+r.uid(trigger)))
	})
}
