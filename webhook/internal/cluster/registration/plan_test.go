package registration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

func planFor(t *testing.T, id, operation, kind string) *plan {
	return planOf(classic(t, id, "", matching(fmt.Sprintf(`kinds: [%q], operations: [%s]`, kind, operation))+`validate: {failureAction: Enforce, deny: {}}`))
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
	assert.Equal(t, []string{"pods"}, resources(planFor(t, "p", "CREATE", "v1/Pod")))
	assert.Equal(t, []string{"pods", "pods/ephemeralcontainers"}, resources(planFor(t, "p", "UPDATE", "v1/Pod")))
	assert.Equal(t, []string{"pods/exec"}, resources(planFor(t, "p", "CONNECT", "Pod/exec")))
	assert.Equal(t, []string{"deployments/scale"}, resources(planFor(t, "p", "UPDATE", "Scale")))
	assert.Equal(t, []string{"deployments/scale"}, resources(planFor(t, "p", "UPDATE", "autoscaling/v1/Scale")))
	assert.Equal(t, []string{"leases"}, resources(planFor(t, "p", "CREATE", "Lease")))
	assert.Empty(t, resources(planFor(t, "p", "CREATE", "Widget")))

	assert.Equal(t, []string{"configmaps", "namespaces", "nodes", "pods", "secrets", "deployments", "cronjobs"}, resources(planFor(t, "p", "CREATE", "*")))
	tenants := planFor(t, "shop/p", "CREATE", "*")
	tenants.scope.FilteredKinds = []string{"Deployment"}
	assert.Equal(t, []string{"configmaps", "pods", "secrets", "cronjobs"}, resources(tenants))
}

func TestVersionsGetWebhooksOnlyWhereTheyDiffer(t *testing.T) {
	registered := func(p *plan, live ...webhook) (all []string) {
		for _, hook := range p.resourceWebhooks(engine.RuleValidate, live) {
			for _, r := range hook.Rules {
				all = append(all, strings.TrimPrefix(hook.ClientConfig.Service.Path, "/validate/fail/kyverno.io")+" "+r.APIGroups[0]+"/"+r.APIVersions[0])
			}
		}
		return all
	}
	naming := func(kind string, apiVersions ...string) *plan {
		var policies []*engine.Policy
		for _, apiVersion := range apiVersions {
			policies = append(policies, classic(t, "p", "", matching(fmt.Sprintf(`kinds: ["%s%s"], operations: [CREATE]`, apiVersion, kind))+enforces))
		}
		p := planOf(policies...)
		for _, version := range []string{"v2", "v1", "v1beta1"} {
			widgets := served("shop", "widgets", "Widget", true)
			widgets.Version = version
			p.finder.catalog.Served = append(p.finder.catalog.Served, widgets)
		}
		p.finder.catalog.Served = append(p.finder.catalog.Served, served("events.k8s.io", "events", "Event", true))
		return p
	}
	assert.Equal(t, []string{" /*"}, registered(naming("Secret", "v1/", "")))
	assert.Equal(t, []string{" shop/v1"}, registered(naming("Widget", "shop/v1/", "shop/v1/")))
	assert.Equal(t, []string{" /*", " events.k8s.io/*", "/converted/events-k8s-io-v1 events.k8s.io/v1", "/converted/v1 /v1"},
		registered(naming("Event", "/v1/", "events.k8s.io/v1/")))

	for other, want := range map[string][]string{
		"shop/v2/": {" shop/*", "/converted/v1.v2 shop/v1", "/converted/v2 shop/v2"},
		"":         {" shop/*", "/converted/v1 shop/v1"},
	} {
		p := naming("Widget", "shop/v1/", other)
		assert.Equal(t, want, registered(p))
		live := p.resourceWebhooks(engine.RuleValidate, nil)
		p.finder = newFinder(&kube.Catalog{FailedGroups: []string{"shop"}})
		assert.Equal(t, want, registered(p, live...))
	}
}

func TestAGroupThatDoesNotAnswerKeepsItsRules(t *testing.T) {
	p := planFor(t, "p", "CREATE", "Deployment")
	live := p.resourceWebhooks(engine.RuleValidate, nil)
	require.Equal(t, &service{"stile-system", "stile", "/validate/fail/kyverno.io", 443}, live[0].ClientConfig.Service)
	p.finder = newFinder(&kube.Catalog{FailedGroups: []string{"apps"}})
	assert.Equal(t, []string{"deployments"}, resources(p, live...))
	p.finder = newFinder(&kube.Catalog{})
	assert.Empty(t, resources(p, live...))
}
