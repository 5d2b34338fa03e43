package migrate

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/cluster/lookup"
	"github.com/stile-policy/stile/webhook/internal/cluster/policycheck"
	"github.com/stile-policy/stile/webhook/internal/k8s/kindmatch"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// ResultCounts says what came of comparing Stile's results with Kyverno's reports.
type ResultCounts struct {
	Objects        int `json:"objects"`
	Reports        int `json:"reports"`
	ReportsByStile int `json:"reportsByStile"`
	Same           int `json:"same"`
	Different      int `json:"different"`
	// Stale are older than their object or policy, or have lost it.
	Stale int `json:"stale"`
	// AdmissionOnly are Kyverno's results that no scan gives, and Unreported are Stile's that it has nothing to hold against.
	AdmissionOnly int `json:"admissionOnly"`
	Unreported    int `json:"unreported"`
}

type comparison struct {
	*check
	byName   map[policyKey]*policy
	byPolicy map[*offline.Policy]*policy
	evidence map[string]*evidence
	// held counts the results in evidence, and newest is the time of the last.
	held   int
	newest int64
	config offline.Config
	// awaited counts the results of Stile's that Kyverno would report, and has not.
	awaited int
	// refused has the policies whose calls were not made.
	refused map[engine.PolicyID]error
}

// object is one that is being judged.
type object struct {
	*offline.Resource
	changed int64
	// isScanned is set if Kyverno's scans reach it.
	isScanned bool
}

func (c *check) compareResults(ctx context.Context, exceptionNamespaces policycheck.Namespaces) {
	r := &comparison{check: c, byName: map[policyKey]*policy{}, byPolicy: map[*offline.Policy]*policy{}, evidence: map[string]*evidence{}}
	var triggers []engine.Trigger
	for _, p := range c.stored.policies {
		if !strings.HasSuffix(p.ID.Kind, "CleanupPolicy") { // It may share its name with a policy that has results.
			r.byName[p.key()] = p
		}
		switch {
		case p.Scanned() == nil:
		case p.ReadsImages() && c.Registry == nil:
			c.say(Unchecked, ofResults, p.String(), "it reads images: pass --registry")
		default:
			r.byPolicy[p.Policy] = p
			r.config.Policies = append(r.config.Policies, p.Policy)
			triggers = append(triggers, p.Scanned()...)
		}
	}
	for _, exception := range c.stored.exceptions {
		if exceptionNamespaces.Has(exception.ID.Namespace) {
			r.config.Exceptions = append(r.config.Exceptions, exception.Policy)
		}
	}
	if !r.readReports(ctx) {
		return
	}
	r.config.Scan = true
	r.config.Cluster.Live = lookup.ForCommand(ctx, c.Client, c.discovery, offline.QueriesOf(r.config.Policies))
	r.refused = map[engine.PolicyID]error{}
	if !c.MakesCalls {
		r.config.Cluster.Live = &readingHost{r.config.Cluster.Live, offline.CallGuard{Client: c.Client}, r.refused}
	}
	stop := r.config.Cluster.OpenRegistry(c.Registry, c.Client)
	defer stop()
	evaluator := offline.NewEvaluator(r.config)
	isListed := map[[2]string]bool{}
	judgeKinds := func(triggers []engine.Trigger, onlyReported bool) {
		for _, served := range kindmatch.Scanned(triggers, c.catalog) {
			err := r.judgeKind(ctx, evaluator, served, onlyReported)
			if err != nil {
				c.cannotRead(ofResults, served.FullName(), err)
			}
			isListed[[2]string{served.Group, served.Kind}] = err == nil
		}
	}
	judgeKinds(triggers, false)
	// Kyverno may have results for a kind that no policy names to Stile, as by a wildcard, or by a match that Stile lacks.
	var others []engine.Trigger
	for _, e := range r.evidence {
		other := engine.Trigger{Group: e.group, Version: "*", Kind: e.kind}
		if _, isTried := isListed[[2]string{e.group, e.kind}]; !isTried && !slices.Contains(others, other) {
			others = append(others, other)
		}
	}
	judgeKinds(others, true)
	for _, e := range r.evidence {
		if isWhole, isTried := isListed[[2]string{e.group, e.kind}]; isWhole || !isTried { // The object is gone, or its kind is.
			c.Results.Stale += len(e.results)
		}
	}
	r.weigh()
}

func (r *comparison) judgeKind(ctx context.Context, evaluator *offline.Evaluator, served kube.Served, onlyReported bool) error {
	isScanned := !onlyReported && r.kyvernoScans(served)
	return r.Client.Pages(ctx, kube.Selection{Resource: served.Resource}, func(item json.RawMessage) error {
		var read struct{ Metadata history }
		if err := json.Unmarshal(item, &read); err != nil {
			return err
		}
		if onlyReported && r.evidence[read.Metadata.UID] == nil {
			return nil
		}
		typed, err := kube.WithType(item, served.APIVersion(), served.Kind)
		if err != nil {
			return err
		}
		var loader offline.Loader
		for _, resource := range loader.StoredResource(typed) {
			r.judge(ctx, evaluator, object{resource, read.Metadata.changed(), isScanned}, r.evidence[read.Metadata.UID])
		}
		delete(r.evidence, read.Metadata.UID)
		return loader.Diagnostics.Err()
	}, ctx.Err)
}

// kyvernoScans reports whether every violation in a resource would be in a report.
func (r *comparison) kyvernoScans(served kube.Served) bool {
	if r.kyverno == nil || r.roles == nil {
		return false
	}
	given := r.kyverno.flagsOf(reporting)
	return given.isOn("backgroundScan", true) && given.isOn("skipResourceFilters", true) &&
		!r.roles.granted(r.kyverno.accounts(reporting)...).Forbids(served.Resource, "list")
}

var bySeverity = []engine.Status{engine.StatusSkip, engine.StatusPass, offline.StatusWarn, engine.StatusError, engine.StatusFail}

func isTrouble(status engine.Status) bool { return slices.Index(bySeverity, status) > 1 }

func (r *comparison) judge(ctx context.Context, evaluator *offline.Evaluator, o object, e *evidence) {
	r.Results.Objects++
	outcome := evaluator.Evaluate(ctx, o.Resource, engine.Create)
	if outcome.Err != nil {
		r.say(Unchecked, ofResults, o.name(), "it cannot be judged: %v", outcome.Err)
		return
	}
	var order []ruleKey
	ours := map[ruleKey]offline.Result{}
	for _, result := range outcome.Results {
		key := keyOf(r.byPolicy[result.Policy], result.Rule)
		earlier, isSeen := ours[key]
		if !isSeen {
			order = append(order, key)
			key.policy.judged++
		}
		if slices.Index(bySeverity, result.Status) > slices.Index(bySeverity, earlier.Status) {
			ours[key] = result
		}
		if result.Status == engine.StatusError && strings.Contains(result.Message, " is forbidden: User ") {
			r.say(Unchecked, ofResults, key.String(), "you lack a right that its look-up needs: %s", result.Message)
		}
	}
	for _, result := range cmp.Or(e, new(evidence)).results {
		theirs := result.claim.Value()
		switch {
		case r.byPolicy[theirs.policy.Policy] == nil: // It has been named as unchecked.
		case max(o.changed, theirs.policy.changed) > result.time:
			r.Results.Stale++
		default:
			r.compare(ctx, o, theirs, ours[theirs.ruleKey])
		}
		delete(ours, theirs.ruleKey)
	}
	for _, key := range order {
		result, isLeft := ours[key]
		switch {
		case !isLeft:
		case isTrouble(result.Status) && o.isScanned && r.isReported(key.policy, result.Status) && max(o.changed, key.policy.changed) < r.newest:
			r.compare(ctx, o, claim{ruleKey: key}, result) // Kyverno has written reports since, and has found nothing here.
		default:
			r.Results.Unreported++
			if o.isScanned && r.isReported(key.policy, result.Status) {
				r.awaited++
			}
		}
	}
}

func (r *comparison) isReported(p *policy, status engine.Status) bool {
	allowed := r.kyverno.flagsOf(reporting).last("allowedResults", "fail,warn,error")
	return !p.isUnreported && slices.Contains(items(allowed), string(status))
}

func (o object) name() string {
	return kube.Reference{Kind: o.ID.Kind, Namespace: o.ID.Namespace, Name: o.ID.Name}.String()
}

// compare takes two fresh results, either of which may be missing.
func (r *comparison) compare(ctx context.Context, o object, theirs claim, ours offline.Result) {
	switch {
	case r.refused[theirs.policy.ID] != nil: // It is named as unchecked.
		return
	case theirs.status == cmp.Or(ours.Status, engine.StatusSkip):
		r.Results.Same++
	case ours.Status == "" && r.runsOnUpdate(ctx, o, theirs.ruleKey):
		r.Results.AdmissionOnly++
		return
	default:
		r.Results.Different++
		f := Finding{Level: Different, Area: ofResults, Subject: o.name() + ", " + theirs.String()}
		f.Message = fmt.Sprintf("Kyverno: %s, Stile: %s", cmp.Or(theirs.status, "no result"), cmp.Or(ours.Status, "no result"))
		if r.hasRoom(f.Level, f.Area) {
			f.Explanation, f.Named = r.explain(ctx, o, theirs, ours), r.namedDifference(o, theirs, ours)
		}
		r.add(f)
	}
	theirs.policy.compared++
}

// alone judges an object by one policy.
func (r *comparison) alone(ctx context.Context, o object, p *policy, operation engine.Operation, explain bool) *offline.Outcome {
	config := r.config
	config.Policies, config.Scan, config.Explain = []*offline.Policy{p.Policy}, operation == engine.Create, explain
	return offline.NewEvaluator(config).Evaluate(ctx, o.Resource, operation)
}

// runsOnUpdate tells a rule that matches no creation, and so no scan, from one that Stile does not match at all.
func (r *comparison) runsOnUpdate(ctx context.Context, o object, key ruleKey) bool {
	return slices.ContainsFunc(r.alone(ctx, o, key.policy, engine.Update, false).Results, func(result offline.Result) bool {
		return keyOf(key.policy, result.Rule) == key
	})
}

// weigh says whether the evidence is enough for a go.
func (r *comparison) weigh() {
	for _, p := range r.stored.policies {
		if err := r.refused[p.ID]; err != nil {
			r.say(Unchecked, ofResults, p.String(), "%v", err)
		}
	}
	counts := r.Results
	fresh, hasRequests := counts.Same+counts.Different, r.Requests != nil && r.Requests.Same > 0
	switch {
	case counts.Reports == 0 && counts.ReportsByStile > 0:
		r.say(Unchecked, ofResults, "reports", "Stile wrote all %d of them, so they are no evidence of what Kyverno does", counts.ReportsByStile)
		return
	case counts.Reports == 0:
		r.say(Unchecked, ofResults, "reports", "the cluster has none of Kyverno's: turn on its reports controller and its background scan, and wait for a scan")
		return
	case counts.Stale > fresh:
		r.say(Unchecked, ofResults, "reports", "%d of %d results are stale: wait for Kyverno's next scan", counts.Stale, counts.Stale+fresh)
		return
	case r.awaited > fresh && fresh > 0:
		r.say(Unchecked, ofResults, "reports", "they have only %d of the %d results that Kyverno would report: wait for its next scan", fresh, fresh+r.awaited)
		return
	case fresh == 0 && !hasRequests:
		r.say(Unchecked, ofResults, "reports", "none of their results can be compared with a scan: compare requests, with --decision-log and --audit-log")
	}
	var unscanned []string
	for _, p := range r.stored.policies {
		switch {
		case r.refused[p.ID] != nil:
		case p.judged > 0 && p.compared == 0 && !p.isUnreported:
			r.say(Unchecked, ofResults, p.String(), "Stile has %d results for it, and Kyverno's reports have no fresh one", p.judged)
		case p.compared == 0:
			unscanned = append(unscanned, p.String())
		case slices.ContainsFunc(p.Rules, func(rule engine.Rule) bool { return !p.scans(rule.Name) }):
			unscanned = append(unscanned, "some rules of "+p.String())
		}
	}
	if unscanned != nil {
		r.say(Note, ofResults, "policies without results", "no report shows what these do, as they are not for scans or match no object: %s", some(unscanned))
	}
}
