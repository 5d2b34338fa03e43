package formats

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/k8s/reportfields"
)

type objectMeta struct {
	Name      string            `json:"name"`
	Namespace string            `json:"namespace,omitempty"`
	Labels    map[string]string `json:"labels,omitempty"`
}

type policyReport struct {
	Kind       string         `json:"kind"`
	APIVersion string         `json:"apiVersion"`
	Metadata   objectMeta     `json:"metadata"`
	Source     string         `json:"source"`
	Summary    summary        `json:"summary"`
	Results    []reportResult `json:"results,omitempty"`
}

type reportResult struct {
	Source    string `json:"source"`
	Policy    string `json:"policy"`
	Rule      string `json:"rule"`
	Category  string `json:"category,omitempty"`
	Severity  string `json:"severity,omitempty"`
	Timestamp struct {
		Seconds int64 `json:"seconds"`
		Nanos   int32 `json:"nanos"`
	} `json:"timestamp"`
	Result     engine.Status      `json:"result"`
	Scored     bool               `json:"scored,omitempty"`
	Resources  [1]objectReference `json:"resources"`
	Message    string             `json:"message,omitempty"`
	Properties map[string]string  `json:"properties,omitempty"`
}

type objectReference struct {
	Kind            string `json:"kind"`
	Namespace       string `json:"namespace,omitempty"`
	Name            string `json:"name,omitempty"`
	UID             string `json:"uid,omitempty"`
	APIVersion      string `json:"apiVersion"`
	ResourceVersion string `json:"resourceVersion,omitempty"`
}

// PolicyReports writes what `kyverno apply --policy-report` does: one report for
// all the cluster policies, then one for each namespaced policy.
func PolicyReports(out io.Writer, run Run, encoding Encoding, now time.Time) error {
	policies := policyCache{}
	groups := map[engine.PolicyID][]reportResult{}
	for _, outcome := range run.Outcomes {
		subject := referenceTo(outcome.Resource)
		for i := range outcome.Results {
			from := &outcome.Results[i]
			result := newReportResult(outcome, from, policies.of(from.Policy))
			result.Resources[0], result.Timestamp.Seconds = subject, now.Unix()
			group := engine.PolicyID{Kind: "PolicyReport", Namespace: from.Policy.ID.Namespace, Name: from.Policy.ID.Name}
			if group.Namespace == "" {
				group = mergedReport
			}
			groups[group] = append(groups[group], result)
		}
	}
	if len(groups) == 0 { // A reader always gets a report.
		groups[mergedReport] = nil
	}
	var reports []policyReport
	for _, id := range slices.SortedFunc(maps.Keys(groups), func(a, b engine.PolicyID) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	}) {
		counts := offline.Counts{}
		for _, result := range groups[id] {
			counts[result.Result]++
		}
		reports = append(reports, policyReport{
			Kind: id.Kind, APIVersion: "openreports.io/v1alpha1", Metadata: objectMeta{Name: id.Name, Namespace: id.Namespace},
			Summary: summarize(counts), Results: groups[id],
		})
	}
	return writeObjects(out, encoding, reports)
}

var mergedReport = engine.PolicyID{Kind: "ClusterReport", Name: "merged"}

func referenceTo(resource *offline.Resource) objectReference {
	var object struct {
		Metadata struct{ UID, ResourceVersion string }
	}
	_ = json.Unmarshal(resource.JSON, &object) // What is not a string is left out.
	id := resource.ID
	return objectReference{id.Kind, id.Namespace, id.Name, object.Metadata.UID, id.APIVersion, object.Metadata.ResourceVersion}
}

func newReportResult(outcome *offline.Outcome, from *offline.Result, policy *policyFacts) reportResult {
	properties := map[string]string{}
	maps.Copy(properties, from.Properties)
	if process := policy.process(); process != "" {
		properties["process"] = process
	}
	var exceptions []string
	for _, exception := range from.Exceptions {
		exceptions = append(exceptions, exception.Name)
	}
	if len(exceptions) > 0 {
		properties["exceptions"] = strings.Join(exceptions, ",")
	}
	maps.Copy(properties, reportfields.PodSecurityProperties(outcome.Object, from.Message, from.Violations))
	status := from.Status
	if status == offline.StatusWarn { // The rule itself failed.
		status = engine.StatusFail
	}
	return reportResult{
		Source: "kyverno", // Dashboards select results by it.
		Policy: from.Policy.ID.String(), Rule: from.Rule, Result: from.Status,
		Category: policy.annotation("category"), Severity: policy.severity(), Scored: policy.annotation("scored") != "false",
		Message:    cmp.Or(properties["message"], properties[string(status)+"Message"], from.Message),
		Properties: properties,
	}
}
