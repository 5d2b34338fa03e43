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
	"github.com/stile-policy/stile/webhook/internal/input/spool"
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
	Results    []reportResult `json:"results,omitzero"`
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

type policyReports struct {
	encoding Encoding
	layout   listLayout
	now      time.Time
	policies policyCache
	results  *spool.Groups[engine.PolicyID]
	counts   map[engine.PolicyID]offline.Counts
}

// PolicyReports returns what `kyverno apply --policy-report` writes: one report for
// all the cluster policies, then one for each namespaced policy.
func PolicyReports(file *spool.File, encoding Encoding, now time.Time) Report {
	return &policyReports{
		encoding: encoding, layout: objectList("results", encoding), now: now, policies: policyCache{},
		results: spool.NewGroups[engine.PolicyID](file), counts: map[engine.PolicyID]offline.Counts{},
	}
}

func (r *policyReports) Add(outcome *offline.Outcome) error {
	subject := referenceTo(outcome.Resource)
	for i := range outcome.Results {
		from := &outcome.Results[i]
		result := newReportResult(outcome, from, r.policies.of(from.Policy))
		result.Resources[0], result.Timestamp.Seconds = subject, r.now.Unix()
		id := engine.PolicyID{Kind: "PolicyReport", Namespace: from.Policy.ID.Namespace, Name: from.Policy.ID.Name}
		if id.Namespace == "" {
			id = mergedReport
		}
		if r.counts[id] == nil {
			r.counts[id] = offline.Counts{}
		}
		text, err := r.layout.next(result, total(r.counts[id]))
		if err == nil {
			err = r.results.Append(id, text)
		}
		if err != nil {
			return err
		}
		r.counts[id][result.Result]++
	}
	return nil
}

func (r *policyReports) Write(out io.Writer, _ Run) error {
	ids := slices.SortedFunc(maps.Keys(r.counts), func(a, b engine.PolicyID) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	if len(ids) == 0 { // A reader always gets a report.
		return r.encoding.write(out, newPolicyReport(mergedReport, nil))
	}
	for i, id := range ids {
		if i > 0 {
			_, err := io.WriteString(out, r.encoding.separator())
			if err != nil {
				return err
			}
		}
		report := newPolicyReport(id, r.counts[id])
		report.Results = []reportResult{}
		err := r.layout.write(out, report, r.results.Reader(id), total(r.counts[id]))
		if err != nil {
			return err
		}
	}
	return nil
}

func newPolicyReport(id engine.PolicyID, counts offline.Counts) policyReport {
	return policyReport{
		Kind: id.Kind, APIVersion: "openreports.io/v1alpha1", Metadata: objectMeta{Name: id.Name, Namespace: id.Namespace}, Summary: summarize(counts),
	}
}

func total(counts offline.Counts) (sum int) {
	for _, count := range counts {
		sum += count
	}
	return sum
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
