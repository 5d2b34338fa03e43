package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/journal"
	"github.com/stile-policy/stile/webhook/internal/background/journal/followup"
	"github.com/stile-policy/stile/webhook/internal/background/ledger"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// errPolicyUnknown holds a request for a policy that does not compile, or that the replica which recorded it has seen before this one.
var errPolicyUnknown = &kube.StatusError{Code: http.StatusConflict, Message: "the policy cannot run yet"}

func (l *leader) newFollower() *followup.Follower {
	return followup.New(followup.Config{
		Env: l.Env, Writer: l.Writer, Reader: l.journal.NewReader(), Workers: workers,
		CarryOut: l.carryOutRequest, RetryDelay: l.retryDelay, BeforeSave: l.saveBooks,
		CannotTell: func(r *followup.Request, failures int, err error) {
			for _, id := range r.Policies {
				l.noteFailure(r.Tenant(), failureKeyOf(id, r), failures, failure{Message: r.Resource.Name + " " + r.Key.String() + " cannot be read: " + err.Error()})
			}
		},
		Ended: func(r *followup.Request) {
			for _, id := range r.Policies {
				l.failed.Delete(failureKeyOf(id, r))
			}
		},
	})
}

func failureKeyOf(id engine.PolicyID, r *followup.Request) ledger.Key {
	return ledger.Key{Policy: id, Trigger: r.ID(), Name: failedRequest}
}

// carryOutRequest runs the policies that a stored request sets off, as they are now.
func (l *leader) carryOutRequest(ctx context.Context, r *followup.Request, review []byte) error {
	unlock := l.lockTrigger(r.UID(), r.Policies...)
	defer unlock()
	ctx, release, err := l.Env.Limits.Hold(ctx, review)
	defer release()
	if err != nil {
		return err
	}
	request, err := parseRecorded(review)
	if err != nil {
		return err
	}
	if r.Done == nil {
		isDenied, err := l.hasDenied(ctx, r, request)
		if isDenied || err != nil {
			return err
		}
		r.Done = map[engine.PolicyID]map[string]bool{}
	}
	for _, id := range r.Policies {
		work.ForgetResults(ctx)
		why := l.followPolicy(ctx, id, r, request, review)
		if why == nil || ctx.Err() != nil || l.isPointless(ctx, r, why) {
			l.failed.Delete(failureKeyOf(id, r))
			continue
		}
		l.noteFailure(r.Tenant(), failureKeyOf(id, r), r.Failures+1, failure{Message: "for " + triggerOf(request.Summary()).String() + ": " + why.Error()})
		if err == nil || work.IsLasting(err) { // One that may pass decides how the request waits.
			err = why
		}
	}
	return cmp.Or(ctx.Err(), err)
}

// hasDenied is for a request that leaves no trace. Of that, only the verdict of Stile's other webhooks can be known.
func (l *leader) hasDenied(ctx context.Context, r *followup.Request, request *engine.Request) (bool, error) {
	if r.Proof != journal.NoProof {
		return false, nil
	}
	results, err := l.Env.Repeat(ctx, (*engine.Set).Validate, request, engine.Options{})
	return slices.ContainsFunc(results, func(r engine.RuleResult) bool { return r.Denies }), err
}

func (l *leader) followPolicy(ctx context.Context, id engine.PolicyID, r *followup.Request, request *engine.Request, review []byte) (err error) {
	p := l.table.get(id)
	if p == nil {
		return l.whyUnknown(ctx, id, r)
	}
	if r.Done[id] == nil {
		r.Done[id] = map[string]bool{}
	}
	summary := request.Summary()
	run := l.newRun(p, triggerOf(summary), r.Done[id])
	run.isReported = run.trigger.UID != ""
	run.trigger.UID = cmp.Or(run.trigger.UID, r.UID()) // An exec or an eviction does not name its Pod's.
	run.request = func(engine.Operation) (*engine.Request, error) { return request, nil }
	key := taskKey{id, run.trigger.UID}
	isSynchronized := false
	for i := range p.jobs {
		j := &p.jobs[i]
		if run.done[j.Name] || !j.isSetOffBy(summary) || (r.IsOwn && !j.SeesOwnWrites) {
			continue
		}
		isSynchronized = isSynchronized || j.Synchronize
		rule := followup.Part{Policy: id, Rule: j.Name}
		why := run.follow(run.after(ctx, r.Lineage, j), j, r, summary, review)
		if r.IsOvertaken(rule) && liesInRequest(why) && !run.host.sawAbsence {
			why = nil // The trigger has been mended, and this version of it never will be.
		}
		if why = run.finish(ctx, j, why); why != nil {
			r.Failed, err = append(r.Failed, rule), cmp.Or(err, why)
		}
	}
	// While the request waited, its trigger may have gone or changed. A full check also follows sources, and deletes what a policy in CEL no longer names.
	if isSynchronized && key.triggerUID != "" {
		if len(run.host.sources) > 0 || (id.Group == store.CELGroup && summary.Operation == engine.Update) {
			l.putBehind(ctx, key, task{trigger: run.trigger, causes: recheck | requested})
		} else if !l.triggers.IsUntouched(r.Resource, key.triggerUID) {
			l.putBehind(ctx, key, task{trigger: run.trigger, causes: requested})
		}
	}
	return err
}

// whyUnknown gives nil once it is sure that the policy has no work to do.
func (l *leader) whyUnknown(ctx context.Context, id engine.PolicyID, r *followup.Request) error {
	const longestLag = 10 * time.Second
	if record, _ := l.Env.Policies.Record(id); record.Problem != nil || time.Since(r.Came) < longestLag {
		return errPolicyUnknown
	}
	if l.Env.Policies.StaleKinds() == 0 {
		return nil
	}
	isCurrent, err := l.Env.Policies.IsCurrent(ctx, id)
	if !isCurrent {
		return cmp.Or[error](err, errPolicyUnknown)
	}
	return nil
}

// follow runs one job for a request.
func (r *run) follow(ctx context.Context, j *job, recorded *followup.Request, summary engine.RequestSummary, review []byte) error {
	results, err := r.resultsOf(ctx, j, summary.Operation)
	switch {
	case err != nil || len(results) == 0:
		return err
	case j.Type == engine.RuleMutateExisting:
		return r.mutateFor(ctx, j, recorded, results)
	case !applies(results[0]):
		return nil
	}
	options := r.optionsFor(j, written, true)
	rule := followup.Part{Policy: r.policy.id, Rule: j.Name}
	options.Update = options.Update && !recorded.IsOvertaken(rule)
	wanted, err := r.generate(ctx, j, &results[0], options)
	if err == nil {
		recorded.Applied = append(recorded.Applied, rule)
	}
	if !j.Synchronize || len(wanted) == 0 || r.trigger.UID == "" {
		return err
	}
	if !j.ReadsRequest && summary.Operation != engine.Delete && summary.Subresource == "" {
		r.noteMade(j, wanted) // The stored trigger can stand in for the request.
		return err
	}
	return cmp.Or(r.remember(ctx, j, wanted, recorded.Order, review), err)
}

// mutateFor leaves alone the targets that a later request has been to.
func (r *run) mutateFor(ctx context.Context, j *job, recorded *followup.Request, results []engine.RuleResult) error {
	var parts []followup.Part
	results = slices.DeleteFunc(results, func(result engine.RuleResult) bool {
		if result.Status != engine.StatusPass || result.Origins == nil {
			return false
		}
		part := followup.Part{Policy: r.policy.id, Rule: j.Name, Target: fmt.Sprint(result.Origins[0])}
		parts = append(parts, part)
		return recorded.IsOvertaken(part)
	})
	err := r.mutate(ctx, j, results)
	if err == nil && parts != nil {
		recorded.Applied = append(append(recorded.Applied, parts...), followup.Part{Policy: r.policy.id, Rule: j.Name})
	}
	return err
}

// liesInRequest reports whether a rule has failed on what it was given, and not on anything in the cluster.
func liesInRequest(err error) bool {
	rule, isOfRule := errors.AsType[*ruleError](err)
	return (isOfRule && rule.cause == nil) || kube.HasCode(err, http.StatusUnprocessableEntity) || kube.HasCode(err, http.StatusBadRequest)
}

// isPointless reports whether work that cannot succeed as it is was for an object, or a namespace, that is gone by now.
func (l *leader) isPointless(ctx context.Context, r *followup.Request, why error) bool {
	isGone := func(resource kube.Resource, key kube.Key, uid string) bool {
		meta, err := l.Env.Client.GetMeta(ctx, resource, key)
		return kube.IsAbsent(err) || (err == nil && (meta.DeletionTimestamp != "" || (uid != "" && meta.UID != uid)))
	}
	switch {
	case !work.IsLasting(why):
		return false
	case r.Proof == journal.ByUID || r.Proof == journal.ByMark || r.Proof == journal.ByContent:
		return r.Failures+1 >= lastingFailures && isGone(r.Resource, r.Key, r.UID())
	}
	return r.Namespace != "" && (isNamespaceGone(why) || r.Failures+1 >= lastingFailures) && isGone(kube.Namespaces, kube.Key{Name: r.Namespace}, "")
}
