package why

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/policygroup"
)

// webhookTimeout is the longest that the API server waits for a webhook.
const webhookTimeout = 30 * time.Second

// webhook is one call of the API server's. Those that differ only in their selectors count as one.
type webhook struct {
	mutates       bool
	group         string
	failurePolicy engine.FailurePolicy
	route         engine.Route
}

// webhooks lists a phase's in the order in which they are registered.
func webhooks(mutates bool) (list []webhook) {
	failurePolicies := []engine.FailurePolicy{engine.FailurePolicyFail, engine.FailurePolicyIgnore}
	inCEL := []engine.Route{{}}
	if mutates {
		inCEL = []engine.Route{{Reinvoked: true}, {Once: true}}
	}
	for _, route := range inCEL {
		for _, failurePolicy := range failurePolicies {
			list = append(list, webhook{mutates, policygroup.CEL, failurePolicy, route})
		}
	}
	for _, failurePolicy := range failurePolicies {
		for _, route := range []engine.Route{{}, {ClusterConditions: true}, {NamespaceConditions: true}} {
			list = append(list, webhook{mutates, policygroup.Classic, failurePolicy, route})
		}
	}
	return list
}

// admission takes a request through all the webhooks, where the API server stops at the first that denies.
type admission struct {
	*inquiry
	*request
	set *engine.Set
	// current is the object after the mutations so far.
	current []byte
	results []result
	trace   []engine.Step
	// exemption is why a webhook was not called, or let the request by.
	exemption string
	// unjudged says why a policy could not be judged. The zero ID stands for any policy.
	unjudged map[engine.PolicyID]error
}

// result is a rule's, and the call that gave it.
type result struct {
	engine.RuleResult
	hook   webhook
	object []byte
	// blind, if set, is why the result says nothing of Stile's.
	blind error
}

func (r *result) denies() bool { return r.Denies && r.blind == nil }

// admitAll judges a request, and then those by which a controller would make Pods of it.
func (q *inquiry) admitAll(ctx context.Context, set *engine.Set, r *request) (chain []*admission, _ error) {
	for r != nil {
		a := &admission{inquiry: q, request: r, set: set, current: r.object, unjudged: map[engine.PolicyID]error{}}
		if err := a.run(ctx); err != nil {
			return nil, err
		}
		chain, r = append(chain, a), madeBy(r, a.current)
	}
	return chain, nil
}

func (a *admission) run(ctx context.Context) error {
	// The API server calls a mutating webhook a second time if the object has changed since its first.
	left := map[webhook][]byte{}
	for _, hook := range slices.Concat(webhooks(true), webhooks(true)) {
		if last, wasCalled := left[hook]; wasCalled && (hook.route.Once || bytes.Equal(last, a.current)) {
			continue
		}
		if err := a.call(ctx, hook); err != nil {
			return err
		}
		left[hook] = a.current
	}
	if o := parse(a.current); o != nil && textOf(child(o, "metadata"), "name") == "" {
		metadata := ensure(o, "metadata")
		metadata["name"] = namePrefix(textOf(metadata, "generateName")) + generatedSuffix
		a.current = encode(o)
	}
	for _, hook := range webhooks(false) {
		if err := a.call(ctx, hook); err != nil {
			return err
		}
	}
	return nil
}

func (a *admission) review(object []byte) (*engine.Request, error) {
	return engine.NewRequest(engine.Attributes{Operation: a.operation, Object: object, OldObject: a.old, Resource: a.plural, User: a.request.user})
}

func (a *admission) options(hook webhook) engine.Options {
	options := a.installation.settings.Options
	options.Host, options.Exemptions, options.IgnoresErrors = a.host, a.installation.settings.Exemptions, a.installation.failsOpen
	options.Group, options.FailurePolicy, options.Route, options.Explain = hook.group, hook.failurePolicy, hook.route, a.Explain
	return options
}

func (a *admission) call(ctx context.Context, hook webhook) error {
	ctx, cancel := context.WithTimeout(ctx, webhookTimeout)
	defer cancel()
	review, err := a.review(a.current)
	if err != nil {
		return err
	}
	if reason := a.keptFrom(ctx, hook, review); reason != "" {
		a.exemption = reason
		return nil
	}
	clear(a.host.blind)
	var verdict engine.Result
	if hook.mutates {
		a.set.Mutate(ctx, review, a.options(hook), &verdict)
	} else {
		a.set.Validate(ctx, review, a.options(hook), &verdict)
	}
	if verdict.Exempt() {
		a.exemption = fmt.Sprintf("the settings exclude the user %s, or a group or a role of theirs", a.request.user.Username)
		if a.installation.settings.Exemptions.CoverObject(review) {
			a.exemption = "the settings' resourceFilters cover it"
		}
	}
	a.record(hook, &verdict)
	if verdict.HasPatch() && a.operation != engine.Delete {
		mutated := parse(verdict.Object())
		setDefaults(mutated) // The API server sets them after each patch.
		a.current = encode(mutated)
	}
	return nil
}

func (a *admission) record(hook webhook, verdict *engine.Result) {
	maps.Copy(a.unjudged, a.host.blind)
	a.trace = append(a.trace, traceOf(verdict, a.resource.ID.Kind == "Secret")...)
	for _, rule := range verdict.Rules() {
		found := result{RuleResult: rule, hook: hook, object: a.current, blind: a.host.blind[rule.Policy.ID()]}
		if rule.Status == engine.StatusError && found.blind == nil {
			found.blind = a.host.blind[engine.PolicyID{}]
		}
		isRepeat := func(r result) bool {
			return r.Policy == rule.Policy && r.Rule == rule.Rule && r.Status == rule.Status && r.Message == rule.Message && r.Denies == rule.Denies
		}
		if !slices.ContainsFunc(a.results, isRepeat) {
			a.results = append(a.results, found)
		}
	}
}

func (a *admission) denials() []result {
	return slices.DeleteFunc(slices.Clone(a.results), func(r result) bool { return !r.denies() })
}

// doubts are the reasons why a policy that could deny or change the request was not judged.
func (a *admission) doubts() (reasons []string) {
	for id, err := range a.unjudged {
		if policy := a.policies[id]; policy == nil || !policy.Compiled().Webhook().OnlyAudits {
			reasons = append(reasons, err.Error())
		}
	}
	slices.Sort(reasons)
	return slices.Compact(reasons)
}
