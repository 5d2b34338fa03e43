package migrate

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unique"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/base/clip"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/policygroup"
)

// maxEvidence bounds the results of Kyverno's that are held, to some hundreds of MB.
const maxEvidence = 4_000_000

var reportKinds = [][2]string{
	{"wgpolicyk8s.io/*", "PolicyReport"}, {"wgpolicyk8s.io/*", "ClusterPolicyReport"}, {"openreports.io/*", "Report"}, {"openreports.io/*", "ClusterReport"},
}

// storedReport is a report of either API. Kyverno writes one for each object, which scope names.
type storedReport struct {
	Metadata history
	Scope    kube.Reference
	Results  []struct {
		Source, Policy, Rule, Message string
		Result                        engine.Status
		Timestamp                     struct{ Seconds int64 }
		Properties                    struct{ Process, Exceptions string }
	}
}

// isByStile goes by the field manager, since Stile labels its reports as Kyverno does.
func (r *storedReport) isByStile() bool {
	for _, entry := range r.Metadata.ManagedFields {
		if entry.Manager == kube.Manager {
			return true
		}
	}
	return false
}

// ruleKey names a rule. A policy in CEL has one result, whatever a report calls its rule.
type ruleKey struct {
	policy *policy
	rule   string
}

func keyOf(p *policy, rule string) ruleKey {
	if p.ID.Group == policygroup.CEL {
		rule = ""
	}
	return ruleKey{p, rule}
}

func (k ruleKey) String() string { return strings.TrimSuffix(k.policy.ID.String()+"/"+k.rule, "/") }

// claim is a result of Kyverno's, less its time. Most are shared by many objects.
type claim struct {
	ruleKey
	status              engine.Status
	message, exceptions string
}

type dated struct {
	claim unique.Handle[claim]
	time  int64
}

// evidence is what Kyverno's reports say of one object.
type evidence struct {
	group, kind string
	results     []dated
}

// readReports fills the evidence, by the uids of the objects. isWhole is false if some could not be read.
func (r *comparison) readReports(ctx context.Context) (isWhole bool) {
	isWhole = true
	for _, kind := range reportKinds {
		for _, served := range r.catalog.Find(kind[0], kind[1]) {
			selection := kube.Selection{Resource: served.Resource, LabelSelector: "app.kubernetes.io/managed-by=kyverno"}
			_, err := r.Client.List(ctx, selection, r.addReport)
			if err != nil {
				r.cannotRead(ofResults, served.FullName(), err)
				isWhole = false
			}
		}
	}
	return isWhole
}

func (r *comparison) addReport(text json.RawMessage) error {
	var report storedReport
	if err := json.Unmarshal(text, &report); err != nil {
		return fmt.Errorf("%s: %w", report.Metadata.Key(), err)
	}
	if report.isByStile() {
		r.Results.ReportsByStile++
		return nil
	}
	r.Results.Reports++
	for _, result := range report.Results {
		p, group := r.byName[policyKey{result.Source, result.Policy}], policygroup.Classic
		if result.Source != "kyverno" {
			group = policygroup.CEL
		}
		switch {
		case strings.HasSuffix(result.Source, "AdmissionPolicy"):
			r.say(Note, ofResults, result.Source, "Kyverno reports on these policies of Kubernetes' own, and Stile does not")
		case !r.moves(group):
		case p == nil || report.Scope.UID == "": // Kyverno 1.19 writes no report without a scope.
			r.Results.Stale++
		case result.Properties.Process == "admission review" || !p.scans(result.Rule):
			r.Results.AdmissionOnly++
		case r.held == maxEvidence:
			return fmt.Errorf("the reports have more than %d results", maxEvidence)
		default:
			said := claim{ruleKey: keyOf(p, result.Rule), status: result.Result, exceptions: result.Properties.Exceptions}
			if said.status != engine.StatusPass {
				said.message = clip.Message(result.Message)
			}
			r.hold(report.Scope, dated{unique.Make(said), result.Timestamp.Seconds})
		}
	}
	return nil
}

// hold keeps the newer of two results for a rule, as when a cluster has reports in both APIs.
func (r *comparison) hold(object kube.Reference, result dated) {
	e := r.evidence[object.UID]
	if e == nil {
		e = &evidence{group: object.Group(), kind: object.Kind}
		r.evidence[object.UID] = e
	}
	r.newest = max(r.newest, result.time)
	switch i := slices.IndexFunc(e.results, func(d dated) bool { return d.claim.Value().ruleKey == result.claim.Value().ruleKey }); {
	case i < 0:
		e.results = append(e.results, result)
		r.held++
	case e.results[i].time < result.time:
		e.results[i] = result
	}
}

// scans is false for a rule that only a request runs. Kyverno labels its results as a scan's all the same.
func (p *policy) scans(rule string) bool {
	if p.Scanned() == nil || p.ID.Group == policygroup.CEL {
		return p.Scanned() != nil
	}
	isKnown := slices.ContainsFunc(p.Rules, func(r engine.Rule) bool { return r.Name == rule })
	return !isKnown || slices.Contains(p.Rules, engine.Rule{Name: rule, Type: engine.RuleValidate})
}
