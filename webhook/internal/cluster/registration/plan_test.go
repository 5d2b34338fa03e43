package registration

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

func served(group, name, kind string, namespaced bool, subresources ...kube.Subresource) kube.Served {
	return kube.Served{
		Resource: kube.Resource{Group: group, Version: "v1", Name: name}, Kind: kind, Namespaced: namespaced, Verbs: []string{"create", "update"}, Subresources: subresources,
	}
}

func planFor(operation engine.Operation, kind, subresource string) *plan {
	trigger := engine.Trigger{Type: engine.RuleValidate, Operation: operation, Group: "*", Version: "*", Kind: kind, Subresource: subresource}
	return &plan{
		target:       Target{Name: "stile", Namespace: "stile-system", Service: "stile", ServicePort: 443},
		requirements: []*store.Requirement{{Webhook: engine.Webhook{Triggers: []engine.Trigger{trigger}}}},
		catalog: &kube.Catalog{Served: []kube.Served{
			served("", "pods", "Pod", true, kube.Subresource{Name: "ephemeralcontainers", Kind: "Pod"}, kube.Subresource{Name: "exec", Kind: "PodExecOptions"}),
			served("", "nodes", "Node", false), served("", "events", "Event", true), served("coordination.k8s.io", "leases", "Lease", true),
			served("apps", "deployments", "Deployment", true, kube.Subresource{Name: "scale", Kind: "Scale"}),
		}},
	}
}

func resources(p *plan, live ...webhook) (all []string) {
	for _, hook := range p.resourceWebhooks(engine.RuleValidate, live) {
		for _, r := range hook.Rules {
			all = append(all, r.Resources...)
		}
	}
	return all
}

func TestRulesAreAsNarrowAsTheKinds(t *testing.T) {
	assert.Equal(t, []string{"pods"}, resources(planFor(engine.Create, "Pod", "")))
	assert.Equal(t, []string{"pods", "pods/ephemeralcontainers"}, resources(planFor(engine.Update, "Pod", "")))
	assert.Equal(t, []string{"pods/exec"}, resources(planFor(engine.Connect, "Pod", "exec")))
	assert.Equal(t, []string{"deployments/scale"}, resources(planFor(engine.Update, "Scale", "")))
	assert.Equal(t, []string{"leases"}, resources(planFor(engine.Create, "Lease", "")))
	assert.Empty(t, resources(planFor(engine.Create, "Widget", "")))

	wildcard := planFor(engine.Create, "*", "")
	assert.Equal(t, []string{"nodes", "pods", "deployments"}, resources(wildcard))
	wildcard.requirements[0].Namespaced, wildcard.scope.FilteredKinds = true, []string{"Deployment"}
	assert.Equal(t, []string{"pods"}, resources(wildcard))
}

func TestPoliciesThatDoNotFitShareAWebhook(t *testing.T) {
	p := planFor(engine.Create, "Pod", "")
	shared := *p.requirements[0]
	add := func(namespace string, created int64, size int) {
		own := shared
		own.Only, own.Created = engine.PolicyID{Namespace: namespace, Name: fmt.Sprint(len(p.requirements))}, kube.Stamp{Second: created}
		own.Webhook.MatchConditions = []engine.MatchCondition{{Name: "c", Expression: strings.Repeat(" ", size)}}
		p.requirements = append(p.requirements, &own)
	}
	// calls counts the webhooks for match conditions that select a namespace.
	calls := func(namespace string) (own, crowded int) {
		for _, hook := range p.resourceWebhooks(engine.RuleValidate, nil) {
			last := hook.NamespaceSelector.MatchExpressions[len(hook.NamespaceSelector.MatchExpressions)-1]
			switch {
			case slices.Contains(last.Values, namespace) != (last.Operator == "In"):
			case hook.MatchConditions != nil:
				own++
			case strings.HasSuffix(hook.Name, "-conditions"):
				crowded++
			}
		}
		return own, crowded
	}
	add("old", 1, 10)
	add("greedy", 2, namespaceWebhooksBytes/2)
	add("greedy", 2, namespaceWebhooksBytes/2)
	for _, newcomers := range []int{20, maxCrowdedNames} {
		for range newcomers {
			add(fmt.Sprint("a", len(p.requirements)), 3, namespaceWebhooksBytes/2)
		}
		p.ration()
		for _, requirement := range p.requirements[1:] {
			own, crowded := calls(requirement.Only.Namespace)
			require.Equal(t, 1, own+crowded, requirement.Only)
		}
		own, _ := calls("old")
		assert.Equal(t, 1, own, "a newcomer must not take an older policy's place")
		text, err := json.Marshal(p.resourceWebhooks(engine.RuleValidate, nil))
		require.NoError(t, err)
		assert.Less(t, len(text), tenantWebhooksBytes+namespaceWebhooksBytes)
	}
}

func TestVersionsGetWebhooksOnlyWhereTheyDiffer(t *testing.T) {
	registered := func(p *plan, live ...webhook) (all []string) {
		for _, hook := range p.resourceWebhooks(engine.RuleValidate, live) {
			for _, r := range hook.Rules {
				all = append(all, strings.TrimPrefix(hook.ClientConfig.Service.Path, "/validate/fail")+" "+r.APIGroups[0]+"/"+r.APIVersions[0])
			}
		}
		return all
	}
	naming := func(kind string, apiVersions ...string) *plan {
		p := planFor(engine.Create, kind, "")
		for _, version := range []string{"v2", "v1", "v1beta1"} {
			widgets := served("shop", "widgets", "Widget", true)
			widgets.Version = version
			p.catalog.Served = append(p.catalog.Served, widgets)
		}
		p.catalog.Served = append(p.catalog.Served, served("events.k8s.io", "events", "Event", true))
		trigger := p.requirements[0].Webhook.Triggers[0]
		p.requirements = nil
		for _, apiVersion := range apiVersions {
			trigger.Group, trigger.Version, _ = strings.Cut(apiVersion, "/")
			p.requirements = append(p.requirements, &store.Requirement{Webhook: engine.Webhook{Triggers: []engine.Trigger{trigger}}})
		}
		return p
	}
	assert.Equal(t, []string{" /*"}, registered(naming("Pod", "/v1", "*/*")))
	assert.Equal(t, []string{" shop/v1"}, registered(naming("Widget", "shop/v1", "shop/v1")))
	assert.Equal(t, []string{" shop/*", "/converted/v1 shop/v1"}, registered(naming("Widget", "shop/v1", "*/*")))
	assert.Equal(t, []string{" /*", " events.k8s.io/*", "/converted/events-k8s-io-v1 events.k8s.io/v1", "/converted/v1 /v1"},
		registered(naming("Event", "/v1", "events.k8s.io/v1")))

	both := naming("Widget", "shop/v1", "shop/v2")
	want := []string{" shop/*", "/converted/v1.v2 shop/v1", "/converted/v2 shop/v2"}
	assert.Equal(t, want, registered(both))
	live := both.resourceWebhooks(engine.RuleValidate, nil)
	both.catalog = &kube.Catalog{FailedGroups: []string{"shop"}}
	assert.Equal(t, want, registered(both, live...))
}

func TestAGroupThatDoesNotAnswerKeepsItsRules(t *testing.T) {
	p := planFor(engine.Create, "Deployment", "")
	live := p.resourceWebhooks(engine.RuleValidate, nil)
	require.Equal(t, &service{"stile-system", "stile", "/validate/fail", 443}, live[0].ClientConfig.Service)
	p.catalog = &kube.Catalog{FailedGroups: []string{"apps"}}
	assert.Equal(t, []string{"deployments"}, resources(p, live...))
	p.catalog = &kube.Catalog{}
	assert.Empty(t, resources(p, live...))
}
