package registration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cluster/registration/narrow"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// addWithConditions adds a copy of the first policy, with match conditions of some size.
func (p *plan) addWithConditions(namespace string, created int64, size int) {
	own := *p.placements[0].Requirement
	own.Only, own.Created = engine.PolicyID{Namespace: namespace, Name: fmt.Sprint(len(p.placements))}, kube.Stamp{Second: created}
	own.Webhook.MatchConditions = []engine.MatchCondition{{Name: "c", Expression: "true" + strings.Repeat(" ", size)}}
	p.placements = append(p.placements, &store.Placement{Requirement: &own, Namespace: namespace})
}

func TestClusterPoliciesCannotFillTheConfiguration(t *testing.T) {
	p := planFor(t, "p", "CREATE", "Secret")
	add := func() []webhook {
		p.addWithConditions("", 0, 190<<10)
		p.ration()
		return p.resourceWebhooks(engine.RuleValidate, nil)
	}
	add()
	assert.Len(t, add(), 3, "with the rest of their webhooks, two come to just under 384 KiB")
	webhooks := add()
	require.Len(t, webhooks, 2)
	assert.Equal(t, "/validate/fail/kyverno.io/conditions/cluster", webhooks[1].ClientConfig.Service.Path)
	assert.Empty(t, webhooks[1].MatchConditions)
}

func TestPoliciesThatDoNotFitShareAWebhook(t *testing.T) {
	p := planFor(t, "p", "CREATE", "Secret")
	p.addWithConditions("old", 1, 10)
	p.addWithConditions("greedy", 2, namespaceWebhooksBytes/2)
	p.addWithConditions("greedy", 2, namespaceWebhooksBytes/2)
	for i := range 200 {
		p.addWithConditions(fmt.Sprint("a", i), 3, namespaceWebhooksBytes/2)
	}
	p.ration()
	assert.False(t, p.crowded["old"], "a newcomer must not take an older policy's place")
	assert.True(t, p.crowded["greedy"])
	assert.Less(t, sizeOf(p.resourceWebhooks(engine.RuleValidate, nil)), tenantWebhooksBytes+namespaceWebhooksBytes)

	for _, detail := range narrow.Details {
		var webhooks []webhook
		for _, d := range p.drafts(engine.RuleValidate, nil) {
			webhooks = append(webhooks, p.webhooksOf(d, detail)...)
		}
		// Only the webhooks that the policies share are ever widened.
		webhooks = slices.DeleteFunc(webhooks, func(hook webhook) bool { return !strings.Contains(hook.Name, "-conditions") })
		shared := register(t, webhooks)
		for _, placement := range p.placements[1:] {
			calls := called(t, shared, nil, creation("Secret", placement.Namespace, nil))
			require.Equal(t, p.crowded[placement.Namespace], len(calls) == 1, "%s: %s", placement.Namespace, namesOf(calls))
		}
	}
}
