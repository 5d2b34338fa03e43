package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/events"
	"github.com/stile-policy/stile/webhook/internal/background/generate"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// run is one try at one policy's work for one trigger.
type run struct {
	*leader
	policy  *policy
	trigger kube.Reference
	// object is the stored trigger, if it has been read and is there.
	object []byte
	// isReported is set if the trigger is an object that can have a report.
	isReported bool
	generator  *generate.Generator
	// request gives the trigger as a request, and host notes what the rules read.
	request func(engine.Operation) (*engine.Request, error)
	host    readRecorder
	// results are those of all the policy's jobs, once it has been evaluated.
	results map[engine.Operation][]engine.RuleResult
	// done has the rules, and the targets of rules, that an earlier try has finished.
	done map[string]bool
}

func (l *leader) newGenerator() *generate.Generator {
	return &generate.Generator{Env: l.Env, Writer: l.Writer, Exists: l.table.exists, Index: l.index}
}

func (l *leader) newRun(p *policy, trigger kube.Reference, done map[string]bool) *run {
	return &run{
		leader: l, policy: p, trigger: trigger, generator: l.newGenerator(), done: done,
		host:    readRecorder{FailureRecorder: work.FailureRecorder{Host: l.Env.Host}, env: l.Env, followsCalls: p.id.Group == store.CELGroup, parents: map[string]*kube.Served{}},
		results: map[engine.Operation][]engine.RuleResult{},
	}
}

// errSuperseded keeps the results of one version of a policy from being carried out by the jobs of another.
var errSuperseded = &kube.StatusError{Code: http.StatusConflict, Message: "the policy has changed"}

// resultsOf evaluates the policy once for all its jobs.
func (r *run) resultsOf(ctx context.Context, j *job, operation engine.Operation) ([]engine.RuleResult, error) {
	results, isKnown := r.results[operation]
	if !isKnown {
		request, err := r.request(operation)
		if err != nil {
			return nil, err
		}
		if results, err = r.evaluate(ctx, request); err != nil {
			return nil, err
		}
		r.results[operation] = results
	}
	return j.among(results), ctx.Err()
}

func (r *run) evaluate(ctx context.Context, request *engine.Request) ([]engine.RuleResult, error) {
	results, err := r.Env.Evaluate(ctx, (*engine.Set).Plan, request, engine.Options{Only: r.policy.id, Host: &r.host})
	if err := cmp.Or(err, r.checkCurrent(), ctx.Err()); err != nil {
		return nil, err
	}
	for _, need := range r.host.refusals {
		r.refused(r.policy, need)
	}
	return results, nil
}

func (r *run) checkCurrent() error {
	if record, _ := r.Env.Policies.Record(r.policy.id); record.Policy != r.policy.compiled {
		return errSuperseded
	}
	return nil
}

// after gives the context for a job's writes, which something with that lineage has set off.
func (r *run) after(ctx context.Context, lineage *work.Lineage, j *job) context.Context {
	return lineage.Then(ctx, fmt.Sprint(r.policy.id.Kind, " ", r.policy.id, " ", j.Name))
}

// among gives a copy of the job's results.
func (j *job) among(results []engine.RuleResult) []engine.RuleResult {
	return slices.DeleteFunc(slices.Clone(results), func(result engine.RuleResult) bool { return !j.gave(&result) })
}

func (j *job) gave(result *engine.RuleResult) bool {
	return slices.Contains([]string{j.Name, "autogen-" + j.Name, "autogen-cronjob-" + j.Name}, result.Rule)
}

// ruleError is a rule's message with the failed look-up behind it, which decides whether to try again.
type ruleError struct {
	message string
	cause   error
}

func (e *ruleError) Error() string { return e.message }

func (e *ruleError) Unwrap() error { return e.cause }

// withoutSecret leaves only the code of a refusal that may quote a Secret's data, as one of an invalid value does.
func (r *run) withoutSecret(err error, kind string) error {
	status, isRefusal := errors.AsType[*kube.StatusError](err)
	mayQuoteSecret := kind == "Secret" || r.trigger.Kind == "Secret" || r.host.mayHaveSeenSecret
	if !isRefusal || !mayQuoteSecret || kube.IsUnauthorized(err) || kube.IsNotFound(err) || kube.IsConflict(err) || isNamespaceGone(err) {
		return err
	}
	message := fmt.Sprintf("a %s was refused with %d %s, in words that are left out because they may quote a Secret", kind, status.Code, status.Reason)
	return &kube.StatusError{Code: status.Code, Reason: status.Reason, Message: message}
}

func (r *run) topic(j *job, about kube.Reference, reason, action string) events.Topic {
	topic := events.Topic{About: about, Component: "generate", Reason: reason, Action: action, Rule: r.policy.id.String() + "/" + j.Name}
	if j.Type == engine.RuleMutateExisting {
		topic.Component = "mutate"
	}
	return topic
}

// warn tells the policy's author, since no request is there to be refused.
func (r *run) warn(j *job, err error) {
	message := fmt.Sprintf("policy %s, for %s: %v", strings.TrimSuffix(r.policy.id.String()+"/"+j.Name, "/"), r.trigger, err)
	if missing := r.Env.Granted().Missing(r.Needs(r.policy.id)); kube.IsUnauthorized(err) && missing.Work != nil {
		message += "; " + missing.Advice()
	}
	r.Env.Events.Record(r.topic(j, r.policy.reference, events.Failed, events.NoAction), r.trigger, message)
	r.warnings.Do(func() { r.Env.Log.Warn("a rule's work failed", "error", message) })
}

// finish notes how a job ended. Only a failure that may last is worth a warning.
func (r *run) finish(ctx context.Context, j *job, err error) error {
	// A kind that the rule names and the cluster lacks is in the policy's status, and was logged with that.
	isKnown := errors.Is(err, kube.ErrNotServed) && j.Writes != nil
	if err != nil && ctx.Err() == nil && !kube.IsConflict(err) && !isKnown {
		r.warn(j, err)
	}
	if errors.Is(err, work.ErrLoop) { // Another try would only go on with it.
		message := fmt.Sprintf("%s: %v", strings.TrimSuffix(r.policy.id.String()+"/"+j.Name, "/"), work.ErrLoop)
		r.noteFailure(r.policy.id.Namespace, loopKeyOf(r.policy.id), lastingFailures, failure{Message: message, Generation: r.policy.generation})
		err = nil
	}
	r.done[j.Name] = err == nil
	return err
}
