//go:build e2e

package packaging

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

type alert struct {
	Alert, Expr         string
	Labels, Annotations map[string]string
}

// alertCase has series in promtool's notation, with a sample each minute for two hours.
// A, B and JOBS stand for the labels of two webhook Pods and a background one, and OTHER for those of another installation.
type alertCase struct {
	name   string
	series []string
	// labels are those of the one alert that fires at the end, beside its name, severity and namespace.
	labels string
}

var targets = strings.NewReplacer(
	"{A", `{namespace="guard",job="gate-metrics",pod="a"`, "{B", `{namespace="guard",job="gate-metrics",pod="b"`,
	"{JOBS", `{namespace="guard",job="gate-jobs",pod="jobs"`, "{OTHER", `{namespace="other",job="gate-metrics",pod="c"`,
)

func when(name string, series ...string) alertCase { return alertCase{name: name, series: series} }

func (c alertCase) with(labels string) alertCase {
	c.labels = labels
	return c
}

func reviewTimes(fast, all int) []string {
	const bucket = `stile_review_duration_seconds_bucket{A,le="%s"} 0+%dx120`
	return []string{fmt.Sprintf(bucket, "0.4096", fast), fmt.Sprintf(bucket, "1.6384", fast), fmt.Sprintf(bucket, "6.5536", all), fmt.Sprintf(bucket, "+Inf", all)}
}

var alertCases = map[string]struct{ fires, quiet []alertCase }{
	"StileDown": {
		fires: []alertCase{
			when("none answers", "up{A} 1x110 0x10", "up{B} 0x120", "up{JOBS} 1x120").with(`job="gate-metrics"`),
			when("there is no Pod", "up{OTHER} 1x120").with(`job="gate-metrics"`),
		},
		quiet: []alertCase{when("one is up", "up{A} 0x120", "up{B} 1x120"), when("a short gap", "up{A} 1x118 0 0")},
	},
	"StileBackgroundDown": {
		fires: []alertCase{when("none answers", "up{JOBS} 0x120").with(`job="gate-jobs"`), when("there is no Pod", "up{A} 1x120").with(`job="gate-jobs"`)},
		quiet: []alertCase{when("it is up", "up{JOBS} 1x120")},
	},
	"StileNotRegistered": {
		fires: []alertCase{when("nobody is", "stile_registered{A} 0x120", "stile_registered{OTHER} 1x120")},
		quiet: []alertCase{when("a follower", "stile_registered{A} 0x120", "stile_registered{B} 1x120"), when("a new leader is due", "stile_registered{A} 1x118 0 0")},
	},
	"StileReviewsRefused": {
		fires: []alertCase{
			when("a tenth", `stile_refused_reviews_total{A,code="503"} 0+10x120`, "stile_reviews_total{A} 0+90x120"),
			when("all", `stile_refused_reviews_total{A,code="503"} 0+10x120`, "stile_reviews_total{A} 0x120"),
		},
		quiet: []alertCase{
			when("a few", `stile_refused_reviews_total{A,code="413"} 0+1x120`, "stile_reviews_total{B} 0+100x120"),
			when("one burst", `stile_refused_reviews_total{A,code="503"} 0x117 900x3`, "stile_reviews_total{A} 0+10x120"),
			when("idle", `stile_refused_reviews_total{A,code="503"} 0x120`, "stile_reviews_total{A} 0x120"),
		},
	},
	"StileCallersRefused": {
		fires: []alertCase{when("by address", `stile_refused_callers_total{A,check="address"} 0+1x120`).with(`check="address"`)},
		quiet: []alertCase{when("a port scanner", `stile_refused_callers_total{A,check="path"} 0+9x120`)},
	},
	"StileReviewsSlow": {
		fires: []alertCase{when("a tenth", reviewTimes(90, 100)...)},
		quiet: []alertCase{when("a few", reviewTimes(98, 100)...), when("idle", reviewTimes(0, 0)...)},
	},
	"StileReplicaBehind": {
		fires: []alertCase{when("it stays behind", "stile_behind{A} 0x100 1x20", "stile_behind{B} 0x120").with(`pod="a"`)},
		quiet: []alertCase{when("for a moment", "stile_behind{A} 0x118 1 1")},
	},
	"StileWatchesStale": {
		fires: []alertCase{when("in the background", "stile_stale_policy_kinds{JOBS} 0x100 3x20").with(`pod="jobs"`)},
		quiet: []alertCase{when("the API server restarts", "stile_stale_policy_kinds{A} 0x116 9x4")},
	},
	"StilePoliciesBroken": {
		fires: []alertCase{when("once for all replicas", "stile_broken_policies{A} 1x120", "stile_broken_policies{B} 1x120")},
		quiet: []alertCase{when("mended", "stile_broken_policies{A} 1x100 0x20", "stile_broken_policies{OTHER} 1x120")},
	},
	"StileRuleErrors": {
		fires: []alertCase{when("they go on", `stile_rule_results_total{A,policy="p",result="error"} 0+1x120`).with(`policy="p"`)},
		quiet: []alertCase{
			when("failures", `stile_rule_results_total{A,policy="p",result="fail"} 0+9x120`),
			when("one burst", `stile_rule_results_total{A,policy="p",result="error"} 0x117 50x3`),
		},
	},
	"StileJobsFailing": {
		fires: []alertCase{when("for an hour", "stile_failing_jobs{JOBS} 0x60 2x60", "stile_failing_jobs{A} 0x120")},
		quiet: []alertCase{when("for ten minutes", "stile_failing_jobs{A} 0x110 2x10")},
	},
	"StileWorkDropped": {
		fires: []alertCase{when("one request", `stile_dropped_total{A,what="requests"} 0x110 1x10`).with(`what="requests"`)},
		quiet: []alertCase{
			when("a sweep finds them", `stile_dropped_total{A,what="triggers"} 0+9x120`),
			when("long ago", `stile_dropped_total{A,what="requests"} 0x10 5x110`),
		},
	},
	"StileCertificateExpiring": {
		fires: []alertCase{when("a week is left", "stile_certificate_expiry_timestamp_seconds{A} 604800x120")},
		quiet: []alertCase{when("cert-manager is about to renew", "stile_certificate_expiry_timestamp_seconds{A} 2592000x120")},
	},
	"StileVerifierRestarting": {
		fires: []alertCase{when("three times", "stile_verifier_restarts_total{A} 0x100 1x5 2x5 3x10").with(`pod="a"`)},
		quiet: []alertCase{when("twice", "stile_verifier_restarts_total{A} 0x100 1x5 2x15")},
	},
	"StileTenantMemoryHigh": {
		fires: []alertCase{when("nine tenths", "stile_tenant_policy_bytes{A} 90x120", "stile_tenant_policy_limit_bytes{A} 100x120")},
		quiet: []alertCase{when("the bound was raised", "stile_tenant_policy_bytes{A} 90x120", "stile_tenant_policy_limit_bytes{A} 100x100 200x20")},
	},
}

const withRules = "stile manifests --name gate --namespace guard --set metrics.prometheusRule.enabled=true "

// alerts renders the PrometheusRule, and writes its spec to rules.yaml.
func (s *shell) alerts(flags string) []alert {
	rule, ok := objects(s.t, s.run(withRules+flags))["PrometheusRule gate"].(map[string]any)
	require.True(s.t, ok)
	var spec struct{ Groups []struct{ Rules []alert } }
	require.NoError(s.t, yaml.Unmarshal(s.writeYAML("rules.yaml", rule["spec"]), &spec))
	require.Len(s.t, spec.Groups, 1)
	return spec.Groups[0].Rules
}

func (s *shell) writeYAML(name string, value any) []byte {
	text, err := yaml.Marshal(value)
	require.NoError(s.t, err)
	require.NoError(s.t, os.WriteFile(filepath.Join(s.dir, name), text, 0o600))
	return text
}

// promtoolTest expects the alert to be firing at the end with these labels, or not at all if there are none.
func (c alertCase) promtoolTest(name string, labels ...string) map[string]any {
	var input, samples []map[string]any
	for _, line := range c.series {
		series, values, _ := strings.Cut(line, " ")
		input = append(input, map[string]any{"series": targets.Replace(series), "values": values})
	}
	firing := fmt.Sprintf(`alertname=%q,alertstate="firing"`, name)
	if labels != nil {
		samples = append(samples, map[string]any{"labels": "ALERTS{" + firing + "," + strings.Join(labels, ",") + "}", "value": 1})
	}
	return map[string]any{"name": name + ": " + c.name, "interval": "1m", "input_series": input, "promql_expr_test": []any{
		map[string]any{"expr": "ALERTS{" + firing + "} # " + c.name, "eval_time": "2h", "exp_samples": samples},
	}}
}

func TestMonitoring(t *testing.T) {
	s := newShell(t)
	for name, test := range map[string]func(*shell, *testing.T){
		"each alert fires, and keeps quiet":            eachAlertFiresAndKeepsQuiet,
		"each alert has a remedy":                      eachAlertHasARemedy,
		"the alerts follow the values":                 alertsFollowTheValues,
		"the dashboard is shipped as it is":            dashboardIsShipped,
		"the ServiceMonitor finds all the Deployments": monitorFindsAllDeployments,
	} {
		t.Run(name, func(t *testing.T) { test(&shell{t, s.dir, s.env}, t) })
	}
}

func eachAlertFiresAndKeepsQuiet(s *shell, t *testing.T) {
	alerts := s.alerts("--set background.separate=true")
	assert.Len(t, alertCases, len(alerts))
	var tests []any
	for _, a := range alerts {
		cases := alertCases[a.Alert]
		assert.NotEmpty(t, cases.fires, "%s needs a case in which it fires", a.Alert)
		assert.NotEmpty(t, cases.quiet, "%s needs a case in which it keeps quiet", a.Alert)
		for _, c := range cases.fires {
			tests = append(tests, c.promtoolTest(a.Alert, `namespace="guard"`, fmt.Sprintf("severity=%q", a.Labels["severity"]), c.labels))
			for _, used := range regexp.MustCompile(`\$labels\.(\w+)`).FindAllStringSubmatch(a.Annotations["description"], -1) {
				assert.Contains(t, c.labels, used[1]+"=", "%s names a label that it lacks", a.Alert)
			}
		}
		for _, c := range cases.quiet {
			tests = append(tests, c.promtoolTest(a.Alert))
		}
	}
	s.writeYAML("cases.yaml", map[string]any{"rule_files": []string{"rules.yaml"}, "evaluation_interval": "1m", "tests": tests})
	s.run("promtool check rules rules.yaml; promtool test rules cases.yaml")
}

func eachAlertHasARemedy(s *shell, t *testing.T) {
	page, err := os.ReadFile(root + "/docs/metrics.md")
	require.NoError(t, err)
	alerts := s.alerts("--set background.separate=true")
	assert.Equal(t, len(alerts), strings.Count(string(page), "\n### Stile"), "the page has other alerts than the chart")
	for _, a := range alerts {
		assert.Contains(t, []string{"critical", "warning"}, a.Labels["severity"], a.Alert)
		assert.NotEmpty(t, a.Annotations["summary"], a.Alert)
		assert.Equal(t, "docs/metrics.md#"+strings.ToLower(a.Alert), a.Annotations["runbook"])
		section := regexp.MustCompile("\n### " + a.Alert + "\n\n`" + a.Labels["severity"] + "`.+\n\n[^#\n]")
		assert.True(t, section.Match(page), "docs/metrics.md needs a section %s: its severity and cause, then its remedy", a.Alert)
	}
}

func alertsFollowTheValues(s *shell, t *testing.T) {
	alerts := s.alerts("--set shadow=true --set 'metrics.prometheusRule.without={StileJobsFailing}'")
	assert.Len(t, alerts, len(alertCases)-2)
	for _, a := range alerts {
		assert.NotContains(t, []string{"StileJobsFailing", "StileBackgroundDown"}, a.Alert)
		assert.Equal(t, "warning", a.Labels["severity"], "a shadow wakes nobody")
		assert.NotContains(t, a.Expr, `"stile-`)
	}
	_, complaint, err := s.try(withRules + "--set 'metrics.prometheusRule.without={Stile}'")
	require.Error(t, err)
	assert.Contains(t, complaint, "there is no alert Stile")
	assert.NotRegexp(t, "PrometheusRule|dashboard", s.run("stile manifests"))
}

func dashboardIsShipped(s *shell, t *testing.T) {
	want, err := os.ReadFile(root + "/webhook/chart/stile/monitoring/dashboard.json")
	require.NoError(t, err)
	found := objects(t, s.run("stile manifests --set metrics.dashboard.enabled=true"))["ConfigMap stile-dashboard"]
	assert.JSONEq(t, string(want), fmt.Sprint(field(found, "data", "stile.json")))
	assert.Equal(t, "1", field(found, "metadata", "labels", "grafana_dashboard"))
}

// The Services' names are the label "job", which the alerts select by.
func monitorFindsAllDeployments(s *shell, t *testing.T) {
	found := objects(t, s.run("stile manifests --set metrics.serviceMonitor.enabled=true --set background.separate=true"))
	for service, deployment := range map[string]string{"Service stile-metrics": "Deployment stile", "Service stile-jobs": "Deployment stile-background"} {
		assert.Subset(t, field(found[service], "metadata", "labels"), field(found["ServiceMonitor stile"], "spec", "selector", "matchLabels"))
		assert.Subset(t, field(found[deployment], "spec", "template", "metadata", "labels"), field(found[service], "spec", "selector"))
		assert.Contains(t, fmt.Sprint(field(found[service], "spec", "ports")), "name:metrics")
	}
}

func field(object any, path ...string) any {
	for _, key := range path {
		object = object.(map[string]any)[key]
	}
	return object
}
