package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/events"
	"github.com/stile-policy/stile/webhook/internal/background/generate"
	"github.com/stile-policy/stile/webhook/internal/background/policyreport"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/base/clip"
	"github.com/stile-policy/stile/webhook/internal/cluster/rbac"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// run is one try at one policy's work for one trigger.
type run struct {
	*Controller
	policy    *policy
	trigger   kube.Reference
	generator *generate.Generator
	// request gives the trigger as a request, and host notes what the rules read.
	request func(engine.Operation) (*engine.Request, error)
	host    readRecorder
	// results are those of all the policy's jobs, once it has been evaluated.
	results map[engine.Operation][]engine.RuleResult
	// done has the rules, and the targets of rules, that an earlier try has finished.
	done map[string]bool
}

func (c *Controller) newRun(p *policy, trigger kube.Reference, done map[string]bool) *run {
	generator := &generate.Generator{Env: c.Env, Writer: c.Writer, Exists: c.table.exists}
	if l := c.leader.Load(); l != nil {
		generator.Index = l.index
	}
	return &run{
		Controller: c, policy: p, trigger: trigger, generator: generator, done: done,
		host:    readRecorder{FailureRecorder: work.FailureRecorder{Host: c.Env.Host}, env: c.Env, followsCalls: p.id.Group == store.CELGroup, parents: map[string]*kube.Served{}},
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
		results, err = r.Env.Evaluate(ctx, (*engine.Set).Plan, request, engine.Options{Only: r.policy.id, Host: &r.host})
		if err != nil {
			return nil, err
		}
		if record, _ := r.Env.Policies.Record(r.policy.id); record.Policy != r.policy.compiled {
			return nil, errSuperseded
		}
		for _, need := range r.host.refusals {
			r.refused(r.policy, need)
		}
		r.results[operation] = results
	}
	return slices.DeleteFunc(slices.Clone(results), func(result engine.RuleResult) bool { return !j.gave(&result) }), ctx.Err()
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

// generate carries out a generate rule's result, and returns the objects that it asks for.
// An object that fails does not hold up the others.
func (r *run) generate(ctx context.Context, j *job, result *engine.RuleResult, causes cause, isFired bool) (wanted []generate.Wanted, err error) {
	options := generate.Options{
		Owner: j.owner, Trigger: r.trigger, Synchronize: j.Synchronize, ServerSideApply: j.ServerSideApply,
		Update: fateOf(situation{job: j, outcome: stillWanted, causes: causes, isFired: isFired}) == rewrite,
		Claim:  isFired && causes.has(written),
		// Only a request could show that this trigger is one that the rule is for.
		OnlyKnown: !isFired && j.watched == nil,
	}
	entry := policyreport.EntryOf(result)
	if result.Status == engine.StatusError {
		err = &ruleError{result.PublicMessage(), r.host.Failure}
	}
	var described []string
	for i, text := range result.Generated {
		object, failure := r.generator.Ensure(ctx, &options, text, result.Origins[i])
		wanted = append(wanted, object)
		switch {
		case errors.Is(failure, generate.ErrNotOwned):
			r.warn(j, failure)
			entry.Result, entry.Message = engine.StatusSkip, failure.Error()
		case failure != nil:
			err = cmp.Or(err, failure)
		default:
			described = append(described, describe(object.Reference))
		}
		if kube.IsUnauthorized(failure) && j.Writes == nil {
			r.refused(r.policy, rbac.Need{Group: object.Place.Group, Resource: object.Place.Resource, Verbs: rbac.VerbsToGenerate(j.Job)})
		}
		if object.IsNew && r.Env.Events.Wants(events.Generated) {
			r.Env.Events.Record(r.topic(j, r.policy.reference, events.Applied, events.Generated), object.Reference, "resource generated")
			r.Env.Events.Record(r.topic(j, object.Reference, events.Applied, events.NoAction), kube.Reference{}, "generated by the policy "+r.policy.id.String())
		}
	}
	if described != nil {
		entry.Properties["generated-resources"] = clip.Message(strings.Join(described, "; "))
	}
	if err != nil {
		entry.Result, entry.Message = engine.StatusError, clip.Message(err.Error())
	}
	if !kube.IsTransient(err) && !kube.IsConflict(err) && r.trigger.UID != "" {
		r.Reports.Note(r.trigger, "", []policyreport.Entry{entry})
	}
	return wanted, err
}

// describe names an object as Kyverno's reports do.
func describe(object kube.Reference) string {
	text := fmt.Sprintf("%s/%s, Kind=%s Name=%s", object.Group(), path.Base(object.APIVersion), object.Kind, object.Name)
	if object.Namespace != "" {
		text += " Namespace=" + object.Namespace
	}
	return text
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
	r.done[j.Name] = err == nil
	if err != nil && ctx.Err() == nil && !kube.IsConflict(err) {
		r.warn(j, err)
	}
	return err
}
