package metrics

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	_ "github.com/stile-policy/stile/engine/cel"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/serving/server"
)

// classic has a rule that wants the label team, and one that adds a label.
func classic(namespace, name, action string) string {
	return fmt.Sprintf(`{"apiVersion":"kyverno.io/v1","kind":%q,"metadata":{"namespace":%q,"name":%q},"spec":{"rules":[
{"name":"team","match":{"any":[{"resources":{"kinds":["Pod"]}}]},"validate":{"failureAction":%q,"pattern":{"metadata":{"labels":{"team":"?*"}}}}},
{"name":"mark","match":{"any":[{"resources":{"kinds":["Pod"]}}]},"mutate":{"patchStrategicMerge":{"metadata":{"labels":{"seen":"yes"}}}}}]}}`,
		either(namespace == "", "ClusterPolicy", "Policy"), namespace, name, action)
}

func inCEL(kind, spec string) string {
	return `{"apiVersion":"policies.kyverno.io/v1beta1","kind":"` + kind + `","metadata":{"name":"cel"},"spec":{` + spec +
		`,"matchConstraints":{"resourceRules":[{"apiGroups":[""],"apiVersions":["v1"],"operations":["CREATE"],"resources":["pods"]}]}}}`
}

type fixture struct {
	*Metrics
	t   *testing.T
	set *engine.Set
}

func newFixture(t *testing.T, kyvernoNames bool) *fixture {
	f := &fixture{Metrics: New(), t: t, set: new(engine.Set)}
	f.WatchPolicies(Policies{Current: func() *engine.Set { return f.set }, KyvernoNames: kyvernoNames, Version: "v1"})
	return f
}

func (f *fixture) add(text string) *engine.Policy {
	policies, diagnostics := engine.Load("policy.json", []byte(text))
	require.NoError(f.t, diagnostics.Err())
	f.set = f.set.With(policies[0])
	f.Tally.Replaced(nil, policies[0])
	return policies[0]
}

func (f *fixture) remove(policy *engine.Policy) {
	f.set = f.set.Without(policy.ID())
	f.Tally.Replaced(policy, nil)
}

type stage func(*engine.Set, context.Context, *engine.Request, engine.Options, *engine.Result)

func (f *fixture) evaluate(run stage, namespace, labels string) server.Decision {
	request, err := engine.NewRequest(engine.Attributes{Object: fmt.Appendf(nil, `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p","namespace":%q,"labels":{%s}}}`, namespace, labels)})
	require.NoError(f.t, err)
	d := server.Decision{Request: request, Result: new(engine.Result), Stopwatch: new(server.Stopwatch), Took: time.Millisecond, HasFailures: true}
	var options engine.Options
	d.Stopwatch.Attach(&options, d.Result, 1)
	run(f.set, f.t.Context(), request, options, d.Result)
	return d
}

func (f *fixture) review(namespace, labels string) {
	for phase, run := range []stage{(*engine.Set).Mutate, (*engine.Set).Validate} {
		d := f.evaluate(run, namespace, labels)
		d.Phase = server.Phase(phase)
		if !d.Result.Allowed() {
			d.Outcome = server.Denied
		}
		f.Tally.Decided(d)
		f.Decided(d)
	}
}

func (f *fixture) inBackground(run stage, namespace string) {
	d := f.evaluate(run, namespace, "")
	f.Tally.Evaluated(d.Request, d.Result, d.Stopwatch)
}

// scraped is the value of each series.
type scraped map[string]float64

func (f *fixture) scrape() scraped {
	reply := httptest.NewRecorder()
	promhttp.HandlerFor(f.registry, promhttp.HandlerOpts{}).ServeHTTP(reply, httptest.NewRequestWithContext(f.t.Context(), http.MethodGet, "/metrics", nil))
	require.Equal(f.t, http.StatusOK, reply.Code, reply.Body.String())
	all := scraped{}
	for line := range strings.Lines(reply.Body.String()) {
		if at := strings.LastIndex(line, " "); line[0] != '#' {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[at:]), 64)
			require.NoError(f.t, err)
			all[line[:at]] = value
		}
	}
	return all
}

func (s scraped) sum(name string, labels ...string) (sum int) {
	for text, value := range s {
		matches := strings.HasPrefix(text, name+"{")
		for _, label := range labels {
			matches = matches && strings.Contains(text, label)
		}
		if matches {
			sum += int(value)
		}
	}
	return sum
}

func TestEachSeriesHasItsLabels(t *testing.T) {
	f := newFixture(t, true)
	f.add(classic("", "labels", "Enforce"))
	f.add(inCEL("ValidatingPolicy", `"validationActions":["Audit"],"validations":[{"expression":"false"}]`))
	f.add(inCEL("MutatingPolicy", `"mutations":[{"patchType":"JSONPatch","jsonPatch":{"expression":"[JSONPatch{op:'add',path:'/metadata/labels/a',value:'b'}]"}}]`))
	f.add(inCEL("GeneratingPolicy", `"generate":[{"expression":"generator.Apply('shop', [{'apiVersion':dyn('v1'),'kind':dyn('ConfigMap'),'metadata':dyn({'name':'a'})}])"}]`))
	f.review("shop", `"team":"a"`)
	f.review("shop", "")
	f.inBackground((*engine.Set).Scan, "shop")
	f.inBackground((*engine.Set).Plan, "shop")

	got := f.scrape()
	for text, want := range (scraped{
		`stile_rule_evaluations_total{action="enforce",policy="labels",result="pass",rule="team"}`: 1,
		`stile_rule_evaluations_total{action="enforce",policy="labels",result="fail",rule="team"}`: 1,
		`stile_rule_evaluations_total{action="none",policy="labels",result="pass",rule="mark"}`:    2,
		`stile_rule_duration_seconds_count{type="validate"}`:                                       4,
		`stile_rule_duration_seconds_count{type="generate"}`:                                       1,
		`kyverno_info{version="v1"}`: 1,
		`kyverno_http_requests_total{http_method="POST",http_url="/validate"}`:                                                                                                                    2,
		`kyverno_admission_requests_total{request_allowed="false",request_webhook="ValidatingWebhookConfiguration",resource_kind="Pod",resource_request_operation="create"}`:                      1,
		`kyverno_admission_review_duration_seconds_bucket{request_allowed="true",request_webhook="MutatingWebhookConfiguration",resource_kind="Pod",resource_request_operation="create",le="30"}`: 2,
		`kyverno_policy_results_total{dry_run="false",policy_background_mode="true",policy_name="labels",policy_type="cluster",policy_validation_mode="enforce",` +
			`resource_kind="Pod",resource_request_operation="create",rule_execution_cause="background_scan",rule_name="team",rule_result="fail",rule_type="validate"}`: 1,
		`kyverno_policy_execution_duration_seconds_count{dry_run="false",policy_background_mode="true",policy_name="labels",policy_namespace="-",policy_type="cluster",` +
			`policy_validation_mode="enforce",resource_kind="Pod",rule_execution_cause="admission_request",rule_name="mark",rule_result="pass",rule_type="mutate"}`: 2,
		`kyverno_policy_rule_info_total{policy_background_mode="true",policy_name="labels",policy_type="cluster",policy_validation_mode="enforce",rule_name="team",rule_type="validate",status_ready="true"}`: 1,
		`kyverno_policy_changes_total{policy_background_mode="true",policy_change_type="created",policy_name="labels",policy_namespace="-",policy_type="cluster",policy_validation_mode="enforce"}`:           1,
		`kyverno_validating_policy_results_total{execution_cause="admission_request",policy_background_mode="true",policy_name="cel",policy_validation_mode="Audit",` +
			`resource_kind="Pod",resource_request_operation="create",result="fail"}`: 2,
		`kyverno_mutating_policy_results_total{execution_cause="admission_request",policy_background_mode="true",policy_name="cel",resource_kind="Pod",resource_request_operation="create",result="pass"}`: 2,
		`kyverno_generating_policy_execution_duration_seconds_count{execution_cause="background_scan",policy_name="cel",policy_namespace="",resource_kind="Pod",result="pass"}`:                            1,
	}) {
		assert.InDelta(t, want, got[text], 0, text)
	}
	assert.Equal(t, 2, got.sum("stile_rule_evaluations_total", `action="audit"`, `policy="cel"`, `result="fail"`))
	assert.Positive(t, got[`stile_policy_cpu_seconds_total{policy="labels"}`])
}

func TestKyvernosNamesCanBeLeftOut(t *testing.T) {
	f := newFixture(t, false)
	f.add(classic("", "labels", "Audit"))
	f.review("shop", "")
	f.Expired(kube.Resource{Version: "v1", Name: "pods"}, nil)
	got := f.scrape()
	assert.Equal(t, 2, got.sum("stile_rule_evaluations_total"))
	for text := range got {
		assert.NotContains(t, text, "kyverno_")
	}
}

func TestTenantsAddFewSeriesAndSumsStayRight(t *testing.T) {
	const tenants = 3500
	for title, nameOf := range map[string]func(int) string{"one name": func(int) string { return "shared" }, "many names": strconv.Itoa} {
		t.Run(title, func(t *testing.T) {
			f := newFixture(t, true)
			before := len(f.scrape())
			for i := range tenants {
				namespace := fmt.Sprint("tenant-", i)
				f.add(classic(namespace, nameOf(i), either(i%2 == 0, "Audit", "Enforce")))
				f.review(namespace, `"team":"a"`)
				f.review(namespace, "")
				f.inBackground((*engine.Set).Scan, namespace)
			}
			got := f.scrape()
			t.Log("series added:", len(got)-before)
			assert.LessOrEqual(t, len(got)-before, 2000)
			assert.Equal(t, 4*tenants, got.sum("stile_rule_evaluations_total"))
			assert.Equal(t, tenants/2, got.sum("stile_rule_evaluations_total", `action="enforce"`, `result="fail"`))
			assert.Equal(t, tenants, got.sum("stile_rule_results_total"))
			assert.Equal(t, 2*tenants, got.sum("kyverno_policy_results_total", `rule_result="fail"`))
			assert.Equal(t, 5*tenants, got.sum("kyverno_policy_execution_duration_seconds_count"))
			assert.Equal(t, tenants, got.sum("kyverno_policy_changes_total"))

			f.add(classic("", "late", "Enforce"))
			f.review("shop", "")
			got = f.scrape()
			for _, name := range []string{
				"stile_rule_evaluations_total", "stile_rule_results_total", "kyverno_policy_results_total",
				"kyverno_policy_execution_duration_seconds_count", "kyverno_policy_rule_info_total", "kyverno_policy_changes_total",
			} {
				assert.Positive(t, got.sum(name, `"late"`), "a cluster policy that comes last has its own %s", name)
			}
		})
	}
}

func TestFailuresHaveAtMost200Names(t *testing.T) {
	f := newFixture(t, false)
	for i := range 250 {
		f.add(classic("", strconv.Itoa(i), "Audit"))
	}
	f.review("shop", "")
	got := f.scrape()
	assert.Equal(t, 250, got.sum("stile_rule_results_total", `result="fail"`))
	assert.Equal(t, 50, got.sum("stile_rule_results_total", `policy="(other)"`))
	assert.Equal(t, 50, got.sum("stile_dropped_total", `what="policy_labels"`))
}

func TestASharedSeriesNeverFallsAndGoesWithItsLastPolicy(t *testing.T) {
	f := newFixture(t, true)
	first, second := f.add(classic("a", "shared", "Audit")), f.add(classic("b", "shared", "Audit"))
	f.review("a", "")
	f.review("b", "")
	f.remove(first)
	assert.Equal(t, 4, f.scrape().sum("stile_rule_evaluations_total", `"shared"`))
	f.remove(second)
	got := f.scrape()
	assert.Zero(t, got.sum("stile_rule_evaluations_total"))
	assert.Equal(t, 2, got.sum("kyverno_policy_changes_total", `"deleted"`))
}

func TestCallsAreCountedByKind(t *testing.T) {
	f := newFixture(t, true)
	pods := kube.Served{Resource: kube.Resource{Version: "v1", Name: "pods"}, Kind: "Pod"}
	catalog := &kube.Catalog{Served: []kube.Served{
		pods, {Resource: kube.Resource{Version: "v1", Name: "namespaces"}, Kind: "Namespace"}, {Resource: kube.Resource{Group: "batch", Version: "v1", Name: "jobs"}, Kind: "Job"},
	}}
	for call, want := range map[string]string{
		"GET /api/v1/pods":                               "list Pod",
		"GET /proxy/api/v1/pods?watch=true":              "watch Pod",
		"GET /api/v1/namespaces/a":                       "get Namespace",
		"PUT /api/v1/namespaces/a/status":                "update_status Namespace",
		"POST /apis/batch/v1/namespaces/a/jobs":          "create Job",
		"DELETE /apis/batch/v1/namespaces/a/jobs/b":      "delete Job",
		"PATCH /apis/example.com/v1/namespaces/a/jobs/b": "patch (other)",
		"GET /apis/batch/v1":                             "",
		"GET /":                                          "",
	} {
		method, path, _ := strings.Cut(call, " ")
		target, err := url.Parse(path)
		require.NoError(t, err)
		f.Queried(method, target, catalog)
		if operation, kind, isCounted := strings.Cut(want, " "); isCounted {
			assert.Equal(t, 1, f.scrape().sum("kyverno_client_queries_total", strconv.Quote(operation), strconv.Quote(kind)), call)
		}
	}
	for i := range 2 * maxTenantCallSeries {
		f.CleanedUp(engine.PolicyID{Group: "kyverno.io", Kind: "CleanupPolicy", Namespace: "a", Name: strconv.Itoa(i)}, &pods, "", nil)
	}
	f.CleanedUp(engine.PolicyID{Group: "policies.kyverno.io", Kind: "DeletingPolicy", Name: "old\xff"}, &pods, "Orphan", errors.New("forbidden"))
	f.Expired(pods.Resource, nil)
	got := f.scrape()
	assert.Equal(t, 7, got.sum("kyverno_client_queries_total"))
	assert.Equal(t, maxTenantCallSeries, got.sum("kyverno_cleanup_controller_deletedobjects_total", `resource_kind="Pod"`))
	assert.Equal(t, maxTenantCallSeries, got.sum("kyverno_cleanup_controller_deletedobjects_total", `policy_name="(other)"`))
	assert.Equal(t, 1, got.sum("kyverno_deleting_controller_errors_total", `policy_name="old?"`, `resource="pods"`))
	assert.Equal(t, 1, got.sum("kyverno_ttl_controller_deletedobjects_total", `resource_resource="pods"`))
}
