package registration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/kube"
	"github.com/stile-policy/stile/webhook/internal/store"
)

func served(group, name, kind string, namespaced bool, subresources ...kube.Subresource) kube.Served {
	return kube.Served{
		Resource: kube.Resource{Group: group, Version: "v1", Name: name}, Kind: kind, Namespaced: namespaced, Verbs: []string{"create", "update"}, Subresources: subresources,
	}
}

func planFor(operation engine.Operation, kind, subresource string) *plan {
	trigger := engine.Trigger{Type: engine.RuleValidate, Operation: operation, Group: "*", Version: "*", Kind: kind, Subresource: subresource}
	return &plan{
		target:  Target{Name: "stile", Namespace: "stile-system", Service: "stile", ServicePort: 443},
		demands: []*store.Demand{{Webhook: engine.Webhook{Triggers: []engine.Trigger{trigger}}}},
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
	wildcard.demands[0].Namespaced, wildcard.scope.FilteredKinds = true, []string{"Deployment"}
	assert.Equal(t, []string{"pods"}, resources(wildcard))
}

func TestOneTenantCannotFillTheConfiguration(t *testing.T) {
	p := planFor(engine.Create, "Pod", "")
	shared := p.demands[0]
	for i, namespace := range []string{"greedy", "greedy", "modest", ""} {
		own := *shared
		own.Only = engine.PolicyID{Namespace: namespace, Name: fmt.Sprint(i)}
		own.Webhook.MatchConditions = []engine.MatchCondition{{Name: "c", Expression: strings.Repeat(" ", ownWebhooksNamespaceBytes/2)}}
		p.demands = append(p.demands, &own)
	}
	second := p.demands[2]
	leftOut := p.ration()
	assert.Len(t, leftOut, 1)
	assert.ErrorContains(t, leftOut[second], "not enforced")
	assert.Len(t, p.resourceWebhooks(engine.RuleValidate, nil), 4)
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
