package jobs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/journal"
	"github.com/stile-policy/stile/webhook/internal/background/journal/followup"
	"github.com/stile-policy/stile/webhook/internal/background/ledger"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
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
	results, err := l.Env.Evaluate(ctx, (*engine.Set).Validate, request, engine.Options{})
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
		err = cmp.Or(err, run.finish(ctx, j, run.follow(run.after(ctx, r.Lineage, j), j, r, summary, review)))
	}
	// While the request waited, its trigger may have gone or changed. And a source is followed from the first check.
	if isSynchronized && key.triggerUID != "" {
		if len(run.host.sources) > 0 {
			l.putBehind(ctx, key, task{trigger: run.trigger, causes: recheck})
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
	case j.Type == engine.RuleMutateExisting && recorded.IsOvertaken:
		return nil
	case j.Type == engine.RuleMutateExisting:
		return r.mutate(ctx, j, results)
	case !applies(results[0]):
		return nil
	}
	options := r.optionsFor(j, written, true)
	options.Update = options.Update && !recorded.IsOvertaken
	wanted, err := r.generate(ctx, j, &results[0], options)
	if !j.Synchronize || len(wanted) == 0 || r.trigger.UID == "" {
		return err
	}
	if !j.ReadsRequest && summary.Operation != engine.Delete && summary.Subresource == "" {
		r.noteMade(j, wanted) // The stored trigger can stand in for the request.
		return err
	}
	return cmp.Or(r.remember(ctx, j, wanted, recorded.Order, review), err)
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
	return r.Namespace != "" && isNamespaceGone(why) && isGone(kube.Namespaces, kube.Key{Name: r.Namespace}, "")
}

// parseRecorded names the object of an exec or an attach after its Pod, as rules written for Kyverno expect.
func parseRecorded(review []byte) (*engine.Request, error) {
	request := new(engine.Request)
	if err := request.ParseReview(review); err != nil {
		return nil, err
	}
	summary := request.Summary()
	if summary.Operation != engine.Connect {
		return request, nil
	}
	named, err := editReview(review, func(members map[string]any) {
		if object, _ := members["object"].(map[string]any); object != nil && object["metadata"] == nil {
			object["metadata"] = kube.Meta{Namespace: summary.Namespace, Name: summary.Name}
		}
	})
	request = new(engine.Request)
	return request, errors.Join(err, request.ParseReview(named))
}

// editReview returns a copy of a review, whose request edit has changed.
func editReview(review []byte, edit func(request map[string]any)) ([]byte, error) {
	var whole map[string]any
	if err := decode.JSON(review, &whole); err != nil {
		return nil, err
	}
	if request, isObject := whole["request"].(map[string]any); isObject {
		edit(request)
	}
	return json.Marshal(whole)
}

func triggerOf(request engine.RequestSummary) kube.Reference {
	object := request.Object
	trigger := kube.Reference{APIVersion: object.APIVersion, Kind: request.Kind, Namespace: request.Namespace, Name: cmp.Or(object.Name, request.Name), UID: object.UID}
	if trigger.APIVersion == "v1" && trigger.Kind == "Namespace" {
		trigger.Namespace = ""
	}
	return trigger
}
