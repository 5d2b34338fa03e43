package registration

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cluster/registration/narrow"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const (
	// derivedCondition names the match condition that Stile writes from the policies.
	derivedCondition = "stile-policy.io/some-policy-can-match"
	maxConditions    = 64
	// convertedTo comes before the versions in the name of a webhook that converts.
	convertedTo = ".as."
	// onlyNamespaced is the scope of the rules of a tenants' webhook.
	onlyNamespaced = "Namespaced"
)

// alwaysAnError stands in for match conditions that do not compile. The API
// server then applies the failure policy to the requests that the rules match.
var alwaysAnError = []kube.Condition{{Name: "the-policy-has-invalid-match-conditions", Expression: "1 / 0 == 0"}}

// webhooksOf gives a slot's webhooks. The first that blocks has the slot's name, and the others add to it.
func (p *plan) webhooksOf(d *draft, detail narrow.Detail) (webhooks []webhook) {
	d.input.Detail = detail
	d.input.Detail.Conditions = detail.Conditions && !p.derivesNoConditions
	counts := map[string]int{}
	for _, hook := range d.input.Hooks() {
		name := p.nameOf(d.slot)
		if hook.OnlyAudits {
			name += ".audit"
		}
		counts[name]++
		if counts[name] > 1 {
			name = fmt.Sprint(name, ".", counts[name])
		}
		scope := "*"
		if hook.OnlyNamespaced {
			scope = onlyNamespaced
		}
		for conversion, intercepted := range splitByVersion(hook.Endpoints, p.finder.catalog, d.unread) {
			if rules := intercepted.rules(scope); rules != nil {
				webhooks = append(webhooks, p.webhookFor(d, &hook, name, conversion))
				webhooks[len(webhooks)-1].Rules = rules
			}
		}
	}
	return webhooks
}

func (p *plan) webhookFor(d *draft, narrowed *narrow.Hook, name, conversion string) webhook {
	if conversion != "" {
		name += convertedTo + conversion
	}
	failurePolicy := d.failurePolicy()
	if narrowed.OnlyAudits || p.failsOpen {
		failurePolicy = "Ignore"
	}
	hook := p.newWebhook(name, p.routeOf(d.slot, conversion, narrowed.LeavesWork), failurePolicy)
	hook.TimeoutSeconds = narrowed.TimeoutSeconds
	hook.NamespaceSelector = p.namespaceSelector(d).And(narrowed.NamespaceSelector)
	hook.ObjectSelector = p.scope.ObjectSelector.And(narrowed.ObjectSelector)
	hook.MatchConditions = p.writtenConditions(d)
	isDerived := func(c kube.Condition) bool { return c.Name == derivedCondition }
	if narrowed.Condition != "" && len(hook.MatchConditions) < maxConditions && !slices.ContainsFunc(hook.MatchConditions, isDerived) {
		hook.MatchConditions = append(slices.Clip(hook.MatchConditions), kube.Condition{Name: derivedCondition, Expression: narrowed.Condition})
	}
	if d.reinvocation == "never" {
		hook.ReinvocationPolicy = "Never"
	} else if d.ruleType == engine.RuleMutate {
		hook.ReinvocationPolicy = "IfNeeded"
	}
	return hook
}

// writtenConditions are the user's. A policy's replace the settings', also where Stile evaluates them.
func (p *plan) writtenConditions(d *draft) []kube.Condition {
	switch {
	case d.conditions == "":
		return p.scope.MatchConditions
	case d.only.Name == "":
		return nil
	case p.invalid[d.first] != nil:
		return alwaysAnError
	}
	return conditionsOf(d.first.Webhook)
}

func conditionsOf(webhook engine.Webhook) (conditions []kube.Condition) {
	for _, condition := range webhook.MatchConditions {
		conditions = append(conditions, kube.Condition(condition))
	}
	return conditions
}

// namespaceSelector leaves out Stile's own namespace, which a dead webhook must not block, and those that are filtered anyway.
func (p *plan) namespaceSelector(d *draft) kube.LabelSelector {
	spared := append([]string{p.target.Namespace}, p.scope.FilteredNamespaces...)
	if d.conditions == "namespaced" && d.only.Name == "" && !d.input.Detail.Names {
		spared = append(spared, p.uncrowdedNamespaces()...)
	}
	slices.Sort(spared)
	return p.scope.NamespaceSelector.And([]kube.Requirement{{Key: narrow.NameLabel, Operator: "NotIn", Values: slices.Compact(spared)}})
}

func (p *plan) newWebhook(name, route, failurePolicy string) webhook {
	hook := webhook{
		Name: name, FailurePolicy: failurePolicy, MatchPolicy: "Equivalent", SideEffects: "NoneOnDryRun",
		TimeoutSeconds: defaultTimeoutSeconds, ReviewVersions: []string{"v1"}, ClientConfig: clientConfig{CABundle: p.caBundle},
	}
	if p.shadow {
		hook.FailurePolicy = "Ignore"
	}
	if p.target.URL != "" {
		hook.ClientConfig.URL = strings.TrimSuffix(p.target.URL, "/") + p.prefix + route
	} else {
		hook.ClientConfig.Service = &service{p.target.Namespace, p.target.Service, p.prefix + route, p.target.ServicePort}
	}
	return hook
}
