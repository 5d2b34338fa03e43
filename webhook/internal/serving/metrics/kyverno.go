package metrics

import (
	"slices"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/serving/tally"
)

// The names, labels and buckets here are those that Kyverno's chart gives by default, so that what was built on them goes on working.

var (
	kyvernoInfo = gaugeFamily("kyverno_info", "Always 1. The version is Stile's.", "version")

	requestLabels    = []string{"resource_kind", "resource_request_operation", "request_allowed", "request_webhook"}
	requests         = counterFamily("kyverno_admission_requests_total", "Reviews that were decided.", requestLabels...)
	requestDurations = histogramFamily("kyverno_admission_review_duration_seconds", "Time to decide a review.", tally.CoarseBounds[:], requestLabels...)
	httpRequests     = counterFamily("kyverno_http_requests_total", "Reviews that were decided, by phase.", "http_method", "http_url")
	httpDurations    = histogramFamily("kyverno_http_requests_duration_seconds", "Time to decide a review, by phase.", tally.CoarseBounds[:], "http_method", "http_url")

	policyChanges = counterFamily("kyverno_policy_changes_total", "Policies that this replica saw created, updated or deleted.",
		"policy_name", "policy_namespace", "policy_type", "policy_validation_mode", "policy_background_mode", "policy_change_type")

	classicResults = newResultFamilies("kyverno_policy",
		"policy_name", "resource_kind", "rule_execution_cause", "rule_result", "policy_background_mode", "policy_validation_mode", "policy_type", "rule_name", "rule_type", "dry_run")

	celLabels = []string{"policy_name", "resource_kind", "execution_cause", "result", "policy_background_mode", "policy_validation_mode"}
	// celResults is by the kind of a cluster policy. Each takes as many of the labels as Kyverno gives it.
	celResults = map[string]*resultFamilies{
		"ValidatingPolicy":      newResultFamilies("kyverno_validating_policy", celLabels...),
		"ImageValidatingPolicy": newResultFamilies("kyverno_image_validating_policy", celLabels...),
		"MutatingPolicy":        newResultFamilies("kyverno_mutating_policy", celLabels[:5]...),
		"GeneratingPolicy":      newResultFamilies("kyverno_generating_policy", celLabels[:4]...),
	}
)

// resultFamilies share labels, and each has one more.
type resultFamilies struct {
	results, durations *family
	shared             int
}

func newResultFamilies(prefix string, labels ...string) *resultFamilies {
	labels = slices.Clip(labels)
	return &resultFamilies{
		results: counterFamily(prefix+"_results_total", "Results of rules.", append(labels, "resource_request_operation")...),
		durations: histogramFamily(prefix+"_execution_duration_seconds", "Time of a rule, estimated from samples.",
			tally.CoarseBounds[:], append(labels, "policy_namespace")...),
		shared: len(labels),
	}
}

func isClassic(group, kind string) bool {
	return group == "kyverno.io" && (kind == "ClusterPolicy" || kind == "Policy")
}

// The places of some labels, in both sorts of family.
const resultLabel, backgroundLabel, modeLabel = 3, 4, 5

// labelsOf gives nil for a kind of policy that Kyverno does not count.
func labelsOf(o *tally.Outcome) (families *resultFamilies, labels []string) {
	labels = []string{o.Policy, o.ObjectKind, either(o.InBackground, "background_scan", "admission_request"), string(o.Status), strconv.FormatBool(o.Background)}
	if isClassic(o.Group, o.Kind) {
		return classicResults, append(labels, modeOf(o.PolicyEnforces), scopeOf(o.Namespaced), o.Name, ruleTypeOf(o.Type, o.VerifiesImages), strconv.FormatBool(o.DryRun))
	}
	return celResults[strings.TrimPrefix(o.Kind, "Namespaced")], append(labels, either(o.PolicyEnforces, "Deny", "Audit"))
}

func modeOf(enforces bool) string { return either(enforces, "enforce", "audit") }

func scopeOf(isNamespaced bool) string { return either(isNamespaced, "namespaced", "cluster") }

func ruleTypeOf(ruleType engine.RuleType, verifiesImages bool) string {
	switch {
	case verifiesImages:
		return "imageVerify"
	case ruleType == engine.RuleMutateExisting:
		return string(engine.RuleMutate)
	}
	return string(ruleType)
}

func (p *page) addKyverno(details *tally.Details) {
	for i := range details.Counts {
		c := &details.Counts[i]
		if families, labels := labelsOf(&c.Outcome); families != nil {
			p.add(families.results.series(append(labels[:families.shared], c.Operation)...), float64(c.Count))
		}
	}
	for i := range details.Timings {
		p.addTiming(&details.Timings[i])
	}
	for i := range details.Requests {
		r := &details.Requests[i]
		labels := []string{r.ObjectKind, r.Operation, strconv.FormatBool(r.Allowed), either(r.Validating, "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration")}
		p.add(requests.series(labels...), float64(r.Histogram.Count))
		p.merge(requestDurations.series(labels...), &r.Histogram)
		url := either(r.Validating, "/validate", "/mutate") // The real path has a secret.
		p.add(httpRequests.series("POST", url), float64(r.Histogram.Count))
		p.merge(httpDurations.series("POST", url), &r.Histogram)
	}
	for c, count := range details.Changes {
		isNamespaced := c.Namespace != ""
		p.add(policyChanges.series(c.Name, either(isNamespaced, c.Namespace, "-"), scopeOf(isNamespaced), modeOf(c.Enforces), strconv.FormatBool(c.Background), c.Type), float64(count))
	}
}

func (p *page) addTiming(t *tally.Timing) {
	families, labels := labelsOf(&t.Outcome)
	if families == nil {
		return
	}
	// Each combination of these would be 18 more series.
	if t.Policy == tally.Other {
		labels[resultLabel], labels[backgroundLabel], labels[modeLabel] = tally.Other, tally.Other, tally.Other
	}
	namespace := either(t.Namespaced, tally.Other, either(families == classicResults, "-", ""))
	p.merge(families.durations.series(append(labels[:families.shared], namespace)...), &t.Histogram)
}
