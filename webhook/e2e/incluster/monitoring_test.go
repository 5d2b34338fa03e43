//go:build e2e

package incluster

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/stile-policy/stile/webhook/internal/testenv/testregistry"
)

const monitoringFiles = root + "/webhook/chart/stile/monitoring/"

// kyvernoSelectors has each series that Kyverno's dashboard reads, with the labels that it selects or groups by.
var kyvernoSelectors = []string{
	`kyverno_admission_requests_total{resource_kind="ConfigMap", resource_request_operation="create"}`,
	`kyverno_admission_review_duration_seconds_sum{resource_kind="ConfigMap", resource_request_operation="create"}`,
	`kyverno_admission_review_duration_seconds_count{resource_kind="ConfigMap", resource_request_operation="create"}`,
	`kyverno_policy_changes_total{policy_change_type="created", policy_type="cluster"}`,
	`kyverno_policy_rule_info_total{policy_type="cluster", policy_name="audits", policy_background_mode="true", policy_validation_mode="audit"}`,
	`kyverno_policy_rule_info_total{policy_type="namespaced", policy_namespace!="-"}`,
	`kyverno_policy_rule_info_total{rule_type="validate", rule_name="r"}`,
	`kyverno_policy_rule_info_total{rule_type="mutate", rule_name="r"}`,
	`kyverno_policy_rule_info_total{rule_type="generate", rule_name="r"}`,
	`kyverno_policy_results_total{rule_execution_cause="admission_request", rule_result="fail", policy_name="audits", policy_type="cluster", policy_background_mode="true"}`,
	`kyverno_policy_results_total{rule_execution_cause="background_scan", rule_result="fail", policy_name="audits"}`,
	`kyverno_policy_execution_duration_seconds_sum{policy_name!="", policy_type="cluster", rule_type="validate"}`,
	`kyverno_policy_execution_duration_seconds_count{policy_name!="", policy_type="cluster", rule_type="validate"}`,
	`kyverno_validating_policy_results_total{execution_cause="admission_request", result="fail", policy_name="validates"}`,
	`kyverno_validating_policy_results_total{execution_cause="background_scan", result="fail", policy_name="validates"}`,
	`kyverno_mutating_policy_results_total{execution_cause="admission_request", result="pass", policy_name="mutates"}`,
	`kyverno_mutating_policy_results_total{execution_cause="background_scan", result="fail", policy_name="mutates"}`,
	// The dashboard asks for "fail", which neither engine gives.
	`kyverno_generating_policy_results_total{result="pass"}`,
	`kyverno_image_validating_policy_results_total{execution_cause="admission_request", result="fail", policy_name="images"}`,
	`kyverno_validating_policy_execution_duration_seconds_sum{policy_name="validates"}`,
	`kyverno_validating_policy_execution_duration_seconds_count{policy_name="validates"}`,
	`kyverno_mutating_policy_execution_duration_seconds_sum{policy_name="mutates"}`,
	`kyverno_mutating_policy_execution_duration_seconds_count{policy_name="mutates"}`,
	`kyverno_generating_policy_execution_duration_seconds_sum{policy_name="generates"}`,
	`kyverno_generating_policy_execution_duration_seconds_count{policy_name="generates"}`,
	`kyverno_image_validating_policy_execution_duration_seconds_sum{policy_name="images"}`,
	`kyverno_image_validating_policy_execution_duration_seconds_count{policy_name="images"}`,
}

// The background work has a process of its own, as with background.separate.
func TestPrometheusScrapesStile(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "CONTROLLERS=clusterrole-aggregation") // A scan needs the role `view`.
	webhook := c.newService().start("--role", "webhook")
	worker := c.newService().start(slices.Concat(backgroundFlags, []string{"--role", "background", "--scan-interval", "5s"})...)
	p := c.startPrometheus(map[string]*replica{"stile-metrics": webhook, "stile-jobs": worker})
	registry := testregistry.Start(t, testregistry.Options{})
	c.mustApply(bad)
	c.mustApply(grant("stile-cleanup", "configmaps", "list, watch, delete"))
	c.applyPoliciesOfEachKind()
	c.leaveThingsToDelete()

	queries := slices.Concat(dashboardQueries(t), alertSelectors(t))
	for _, selector := range kyvernoSelectors {
		queries = append(queries, selector+" > 0")
	}
	documented, round := documentedMetrics(t), 0
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		round++
		c.sendTraffic(round, registry.Host+"/app:1")
		var empty []string
		for _, query := range queries {
			if why := p.lacks(query); why != "" {
				empty = append(empty, query+": "+why)
			}
		}
		assert.Empty(collect, strings.Join(empty, "\n"))
		assert.Equal(collect, documented, exposedMetrics(collect, webhook, worker), "docs/metrics.md differs from what is served")
	}, patience, 250*time.Millisecond)
}

func (c cluster) applyPoliciesOfEachKind() {
	inCEL := func(kind, name, spec string) string {
		return celPolicyFor(kind, name, "", "v1", "configmaps", spec)
	}
	var paths []string
	for _, text := range []string{
		`{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: audits}, spec: {rules: [{name: r, ` + forKind("ConfigMap") + noBadNames + `}]}}`,
		`{apiVersion: kyverno.io/v1, kind: Policy, metadata: {namespace: shop, name: tenant}, spec: {rules: [{name: r, ` + forKind("ConfigMap") + noBadNames + `}]}}`,
		policy("enforces", "", forKind("ConfigMap")+`validate: {pattern: {metadata: {name: "!denied*"}}}`),
		policy("labels", "", forKind("ConfigMap")+`mutate: {patchStrategicMerge: {metadata: {labels: {seen: "yes"}}}}`),
		generating("settles", "", "", "one"),
		inCEL("ValidatingPolicy", "validates", `validationActions: [Audit], validations: [{expression: "!object.metadata.name.startsWith('bad')"}]`),
		inCEL("MutatingPolicy", "mutates", `mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{data: {'a': 'b'}}"}}]`),
		inCEL("GeneratingPolicy", "generates", `matchConditions: [{name: trigger, expression: "object.metadata.name.startsWith('bad-')"}],
			generate: [{expression: 'generator.Apply("default", [{"apiVersion": dyn("v1"), "kind": dyn("ConfigMap"), "metadata": dyn({"name": "for-" + object.metadata.name})}])'}]`),
		// It verifies nothing, so it needs no stile-verifier.
		celPolicyFor("ImageValidatingPolicy", "images", "", "v1", "pods", `validationActions: [Deny], matchImageReferences: [{glob: "*"}],
			validationConfigurations: {mutateDigest: false, verifyDigest: false, required: false},
			attestors: [{name: unused, notary: {certs: {value: none}}}], validations: [{expression: "images.containers.size() == 0"}]`),
	} {
		paths = append(paths, c.mustApply(text))
	}
	for _, path := range paths {
		c.awaitIn(path, `"reason":"Succeeded"`)
	}
}

// leaveThingsToDelete gives each way of cleaning up an object that goes, and one whose deletion is refused.
func (c cluster) leaveThingsToDelete() {
	c.enforce(policy("keeps", "", `match: {any: [{resources: {kinds: [ConfigMap], names: ["*-kept"], operations: [DELETE]}}]}, validate: {deny: {}}`))
	for _, fate := range []string{"gone", "kept"} {
		c.mustApply(configMap("default", "cleanup-"+fate))
		c.mustApply(configMap("default", "deleting-"+fate))
		c.mustApply(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: ttl-` + fate + `, labels: {cleanup.kyverno.io/ttl: "2020-01-01"}}}`)
	}
	c.mustApply(`{apiVersion: kyverno.io/v2, kind: ClusterCleanupPolicy, metadata: {name: cleans}, spec: {schedule: "@every 2s",
		match: {any: [{resources: {kinds: [ConfigMap], names: ["cleanup-*"]}}]}}}`)
	c.mustApply(`{apiVersion: policies.kyverno.io/v1, kind: DeletingPolicy, metadata: {name: deletes}, spec: {schedule: "@every 2s",
		matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]},
		conditions: [{name: named, expression: "object.metadata.name.startsWith('deleting-')"}]}}`)
}

// sendTraffic leaves the answers alone: the series show what became of the requests.
func (c cluster) sendTraffic(round int, image string) {
	_, _, _ = c.send(configMap("shop", fmt.Sprint("bad-", round)), "")
	for range 4 {
		c.try(good)
		c.try(configMap("shop", "denied"))
		c.try(`{apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: web}, spec: {containers: [{name: app, image: "` + image + `"}]}}`)
	}
}

func readText(t *testing.T, file string) string {
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	return string(text)
}

// dashboardQueries has those of the panels and of the variables, as Grafana would send them.
func dashboardQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	variables := strings.NewReplacer("$namespace", "stile-system", "$job", "(stile-metrics|stile-jobs)", "$__rate_interval", "1m", "$__range", "1h")
	require.NoError(t, json.Unmarshal([]byte(variables.Replace(readText(t, monitoringFiles+"dashboard.json"))), &dashboard))
	require.NotEmpty(t, dashboard.Panels)
	for _, panel := range dashboard.Panels {
		require.NotEmpty(t, panel.Targets, panel.Title)
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	labelValues := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`)
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			queries = append(queries, labelValues.ReplaceAllString(variable.Query, `count by ($2) ($1) unless on ($2) vector(1)`))
		}
	}
	return queries
}

// alertSelectors has the series that the alerts read. promtool's cases make theirs up, so they cannot show that Stile has them.
func alertSelectors(t *testing.T) (selectors []string) {
	var alerts []struct{ Expr string }
	require.NoError(t, yaml.Unmarshal([]byte(readText(t, monitoringFiles+"alerts.yaml")), &alerts))
	selector := regexp.MustCompile(`\w+\{.*?\}`)
	for _, alert := range alerts {
		// No policy here ends in an error.
		found := selector.FindAllString(strings.ReplaceAll(alert.Expr, `result="error"`, `result="fail"`), -1)
		require.NotEmpty(t, found, alert.Expr)
		selectors = append(selectors, found...)
	}
	return selectors
}

// documentedMetrics gives the sorted labels of each metric that has a row in docs/metrics.md.
func documentedMetrics(t *testing.T) map[string]string {
	metrics := map[string]string{}
	row := regexp.MustCompile("(?m)^\\| `((?:stile|kyverno)_\\w+)` \\|([^|]*)\\|")
	for _, found := range row.FindAllStringSubmatch(readText(t, root+"/docs/metrics.md"), -1) {
		labels := strings.FieldsFunc(found[2], func(r rune) bool { return strings.ContainsRune("`, ", r) })
		slices.Sort(labels)
		metrics[found[1]] = strings.Join(labels, " ")
	}
	return metrics
}

// exposedMetrics gives the same for what the replicas serve, apart from Go's and the process's own.
func exposedMetrics(t require.TestingT, replicas ...*replica) map[string]string {
	labels := map[string]map[string]bool{}
	label := regexp.MustCompile(`[{,](\w+)="`)
	for _, r := range replicas {
		response, err := http.Get("http://" + r.metrics + "/metrics")
		require.NoError(t, err)
		page, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		for _, family := range strings.Split(string(page), "# TYPE ")[1:] {
			name, _, _ := strings.Cut(family, " ")
			if strings.HasPrefix(name, "go_") || strings.HasPrefix(name, "process_") {
				continue
			}
			if labels[name] == nil {
				labels[name] = map[string]bool{}
			}
			for _, found := range label.FindAllStringSubmatch(family, -1) {
				labels[name][found[1]] = true
			}
			delete(labels[name], "le")
		}
	}
	metrics := map[string]string{}
	for name, set := range labels {
		metrics[name] = strings.Join(slices.Sorted(maps.Keys(set)), " ")
	}
	return metrics
}
