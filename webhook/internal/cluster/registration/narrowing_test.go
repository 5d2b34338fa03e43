package registration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cluster/registration/narrow"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

type labelSet = map[string]string

var labelled = namespaces{"prod": {"tier": "prod"}, "bank": {"pci": "true"}, "both": {"tier": "prod", "pci": "true"}}

// outcomes gives a function that tells each call for a request, as its failure policy and timeout.
func outcomes(t *testing.T, p *plan) func(request) string {
	p.ration()
	webhooks := register(t, append(p.resourceWebhooks(engine.RuleMutate, nil), p.resourceWebhooks(engine.RuleValidate, nil)...))
	return func(r request) string {
		var calls []string
		for _, call := range called(t, webhooks, labelled, r) {
			calls = append(calls, fmt.Sprint(*call.FailurePolicy, " ", *call.TimeoutSeconds))
		}
		return strings.Join(calls, ", ")
	}
}

func pod(namespace string) request { return creation("Pod", namespace, nil) }

func TestOnlyWhatAPolicyCanMatchIsSent(t *testing.T) {
	web, byBob := labelSet{"app": "web"}, pod("shop")
	byBob.user = "bob"
	for rule, c := range map[string]struct{ sent, spared request }{
		matching(`kinds: [Pod], namespaces: [shop]`):                                           {creation("Deployment", "shop", nil), pod("lab")},
		matching(`kinds: [Pod], namespaces: ["team-*"]`):                                       {pod("team-a"), pod("lab")},
		matching(`kinds: [Pod], namespaceSelector: {matchLabels: {tier: prod}}`):               {pod("prod"), pod("lab")},
		matching(`kinds: [Pod], selector: {matchLabels: {app: web}}`):                          {creation("Pod", "lab", web), pod("lab")},
		matching(`kinds: ["*"], namespaces: [shop]`):                                           {pod("shop"), creation("Node", "", nil)},
		matching(`kinds: [Pod, Secret], names: [db]`) + "exclude: {any: []}, ":                 {named(pod("lab"), "db"), pod("lab")},
		matching(`kinds: [Pod]`) + `exclude: {any: [{resources: {namespaces: [lab]}}]}, `:      {pod("shop"), pod("lab")},
		matching(`kinds: ["*"]`) + `exclude: {any: [{resources: {kinds: [Secret]}}]}, `:        {pod("shop"), creation("Secret", "shop", nil)},
		matching(`kinds: [Pod]`) + `exclude: {any: [{subjects: [{kind: User, name: bob}]}]}, `: {pod("shop"), byBob},
	} {
		outcome := outcomes(t, planOf(classic(t, "p", "", rule+enforces)))
		assert.Equal(t, "Fail 10", outcome(c.sent), rule)
		assert.Empty(t, outcome(c.spared), rule)
	}
}

func named(r request, name string) request {
	r.name, r.object["metadata"].(fields)["name"] = name, name
	return r
}

func TestConditionsInCELKeepRequestsAway(t *testing.T) {
	outcome := outcomes(t, planOf(compile(t, `{apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy, metadata: {name: p}, spec: {
		matchConstraints: {namespaceSelector: {matchLabels: {tier: prod}}, resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]},
		matchConditions: [{name: a, expression: "request.userInfo.username != 'bob'"}, {name: b, expression: "object.metadata.labels.app == 'web'"}],
		validations: [{expression: "false"}]}}`)))
	byBob := creation("Pod", "prod", labelSet{"app": "web"})
	assert.Equal(t, "Fail 10", outcome(byBob))
	byBob.user = "bob"
	assert.Empty(t, outcome(byBob))
	assert.Empty(t, outcome(creation("Pod", "lab", labelSet{"app": "web"})))
	assert.Empty(t, outcome(creation("Pod", "prod", labelSet{"app": "db"})))
	assert.Equal(t, "Fail 10", outcome(pod("prod")), "an error is Stile's to settle")
}

func TestPoliciesDoNotLendEachOtherTheirSelectors(t *testing.T) {
	outcome := outcomes(t, planOf(
		classic(t, "a", "", matching(`kinds: [Pod], namespaceSelector: {matchLabels: {tier: prod}}`)+enforces),
		classic(t, "b", "", matching(`kinds: [Pod], namespaceSelector: {matchLabels: {pci: "true"}}`)+enforces),
		classic(t, "c", "", matching(`kinds: [Secret], namespaces: [shop], selector: {matchLabels: {app: web}}`)+enforces),
		classic(t, "d", "", matching(`kinds: [Secret], namespaces: [lab], selector: {matchLabels: {app: db}}`)+enforces),
	))
	assert.Equal(t, "Fail 10", outcome(pod("prod")))
	assert.Equal(t, "Fail 10", outcome(pod("bank")))
	assert.Equal(t, "Fail 10, Fail 10", outcome(pod("both")), "a label that changes between two webhooks must not lose the request")
	assert.Empty(t, outcome(pod("shop"))+outcome(creation("Secret", "prod", nil)))
	assert.Equal(t, "Fail 10", outcome(creation("Secret", "shop", labelSet{"app": "web"})))
	assert.Empty(t, outcome(creation("Secret", "shop", labelSet{"app": "db"})))
}

func TestManyPoliciesMakeOneCall(t *testing.T) {
	var policies []*engine.Policy
	for i := range 500 {
		for j, resources := range []string{`namespaces: [team-%d]`, `selector: {matchLabels: {team: t%d}}`, `selector: {matchLabels: {key%d: a}}`} {
			policies = append(policies, classic(t, fmt.Sprint("p", i, "-", j), "", matching("kinds: [Secret], "+fmt.Sprintf(resources, i))+enforces))
		}
	}
	p := planOf(policies...)
	assert.Len(t, p.resourceWebhooks(engine.RuleValidate, nil), 1)
	assert.Equal(t, "Fail 10", outcomes(t, p)(creation("Secret", "team-7", labelSet{"team": "t8", "key9": "a"})))
}

func TestWhatOnlyAuditsNeverBlocks(t *testing.T) {
	outcome := outcomes(t, planOf(
		classic(t, "a", "webhookTimeoutSeconds: 30,", matching(`kinds: ["*"]`)+audits),
		classic(t, "b", "", matching(`kinds: [Pod]`)+enforces),
		classic(t, "c", "", matching(`kinds: [ConfigMap], selector: {matchLabels: {app: web}}`)+enforces),
		classic(t, "d", "", matching(`kinds: [Secret]`)+`validate: {failureActionOverrides: [{action: Enforce, namespaceSelector: {matchLabels: {tier: prod}}}], deny: {}}`),
	))
	assert.Equal(t, "Fail 10", outcome(pod("shop")), "it needs no call of its own where there is one")
	assert.Equal(t, "Fail 10", outcome(creation("ConfigMap", "shop", labelSet{"app": "web"})))
	assert.Equal(t, "Ignore 30", outcome(creation("ConfigMap", "shop", nil)))
	assert.Equal(t, "Fail 10", outcome(creation("Secret", "prod", nil)))
	assert.Equal(t, "Ignore 30", outcome(creation("Secret", "shop", nil)))
}

func TestAMutationIsSentWhatALaterWebhookMayLabel(t *testing.T) {
	outcome := outcomes(t, planOf(classic(t, "p", "", matching(`kinds: [Pod], namespaces: [shop], selector: {matchLabels: {app: web}}`)+mutates)))
	assert.Equal(t, "Fail 10", outcome(pod("shop")))
	assert.Empty(t, outcome(pod("lab")))
}

func TestTenantsAreFeltOnlyAtHome(t *testing.T) {
	policies := []*engine.Policy{
		classic(t, "all", "", matching(`kinds: [ConfigMap]`)+enforces),
		classic(t, "slow/p", "webhookTimeoutSeconds: 30,", matching(`kinds: ["*"]`)+enforces),
		classic(t, "watchful/p", "webhookTimeoutSeconds: 30,", matching(`kinds: ["*"]`)+audits),
	}
	// These are too many to get a webhook each.
	for i := range 100 {
		kind := []string{"Pod", "Secret"}[i%2]
		policies = append(policies, classic(t, fmt.Sprintf("team-%d/p", i), "", matching(fmt.Sprintf(`kinds: [%s], selector: {matchLabels: {team: t%d}}`, kind, i))+enforces))
	}
	outcome := outcomes(t, planOf(policies...))
	assert.Equal(t, "Fail 30", outcome(creation("ConfigMap", "slow", nil)))
	assert.Equal(t, "Ignore 30", outcome(creation("Secret", "watchful", nil)))
	assert.Equal(t, "Fail 10", outcome(creation("ConfigMap", "shop", nil)))
	assert.Empty(t, outcome(creation("Secret", "shop", nil))+outcome(creation("Node", "", nil))+outcome(named(creation("Namespace", "slow", nil), "slow")))
	for i := 0; i < 100; i += 2 {
		namespace, own, others := fmt.Sprint("team-", i), labelSet{"team": fmt.Sprint("t", i)}, labelSet{"team": fmt.Sprint("t", (i+2)%100)}
		assert.Equal(t, "Fail 10", outcome(creation("Pod", namespace, own)))
		assert.Equal(t, "Fail 10", outcome(creation("ConfigMap", namespace, nil)))
		assert.Empty(t, outcome(creation("Pod", namespace, others))+outcome(creation("Secret", namespace, own)))
	}
}

func TestTenantsThatAskForNothingNewAreNotNamed(t *testing.T) {
	p := planOf(classic(t, "all", "", matching(`kinds: [Pod]`)+enforces), classic(t, "shop/p", "", matching(`kinds: [Pod]`)+audits))
	alone := planOf(classic(t, "all", "", matching(`kinds: [Pod]`)+enforces))
	assert.Equal(t, alone.resourceWebhooks(engine.RuleValidate, nil), p.resourceWebhooks(engine.RuleValidate, nil))
}

func TestPastItsSizeTheConfigurationWidens(t *testing.T) {
	tenants := func(count int) *plan {
		p := planOf(classic(t, "shop/p", "", matching(`kinds: [Pod]`)+enforces))
		for i := range count {
			placement := *p.placements[0]
			placement.Namespace = fmt.Sprintf("%040d", i)
			p.placements = append(p.placements, &placement)
		}
		require.LessOrEqual(t, sizeOf(p.resourceWebhooks(engine.RuleValidate, nil)), sharedWebhooksBytes)
		return p
	}
	assert.Empty(t, outcomes(t, tenants(10_000))(pod("lab")))
	outcome := outcomes(t, tenants(20_000))
	assert.Equal(t, "Fail 10", outcome(pod("lab")))
	assert.Empty(t, outcome(creation("Node", "", nil)))
}

func TestTheSettingsDecideAboutKubeSystem(t *testing.T) {
	p := planOf(classic(t, "p", "", matching(`kinds: [Pod, Pod/status]`)+enforces))
	status := pod("kube-system")
	status.operation, status.subresource, status.oldObject = "UPDATE", "status", status.object
	assert.Equal(t, "Fail 10", outcomes(t, p)(pod("kube-system")))
	assert.Empty(t, outcomes(t, p)(pod("stile-system")))

	p.scope = Scope{FilteredObjectsIn: []string{"kube-system"}}
	assert.Empty(t, outcomes(t, p)(pod("kube-system")))
	assert.Equal(t, "Fail 10", outcomes(t, p)(status))

	selector := kube.LabelSelector{}.And([]kube.Requirement{{Key: "kubernetes.io/metadata.name", Operator: "NotIn", Values: []string{"kube-system"}}})
	for _, p.scope = range []Scope{{FilteredNamespaces: []string{"kube-system"}}, {NamespaceSelector: selector}} {
		assert.Empty(t, outcomes(t, p)(pod("kube-system"))+outcomes(t, p)(status))
	}
}

func TestForcedIgnoreSparesOnlyThePolicyWebhook(t *testing.T) {
	p := planOf(classic(t, "a", "", matching(`kinds: [Pod]`)+enforces), classic(t, "b", "", matching(`kinds: [Pod]`)+mutates))
	p.failsOpen = true
	assert.Equal(t, "Ignore 10, Ignore 10", outcomes(t, p)(pod("shop")))
	assert.Equal(t, "Fail", p.policyWebhook().FailurePolicy)
}

func withCondition(t *testing.T, expression string) *engine.Policy {
	return compile(t, fmt.Sprintf(`{apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy, metadata: {name: p}, spec: {
		matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]},
		matchConditions: [{name: a, expression: %q}], validations: [{expression: "false"}]}}`, expression))
}

// One condition that the API server refuses would cost every policy its own.
func TestTheAPIServerTakesConditionsThatMixTypes(t *testing.T) {
	for _, expression := range []string{
		`object.?spec.?a.orValue('') != true`, `object.?spec.orValue(1) != 'a'`, `!(object.?spec.?a.orValue(false) in ['a'])`,
		`!(object.?spec.?a.orValue(1) in [])`, `object.metadata.name != 1`, `object.metadata.?labels.a.orValue(0) != 'a'`,
	} {
		t.Run(expression, func(t *testing.T) {
			assert.Equal(t, "Fail 10", outcomes(t, planOf(withCondition(t, expression)))(pod("shop")))
		})
	}
}

func TestTenantsWithManyTimeoutsStayAtHome(t *testing.T) {
	policies := []*engine.Policy{classic(t, "all", "", matching(`kinds: [ConfigMap], namespaceSelector: {matchLabels: {tier: prod}}`)+enforces)}
	for seconds := 1; seconds <= 30; seconds++ {
		spec := fmt.Sprintf("webhookTimeoutSeconds: %d,", seconds)
		policies = append(policies,
			classic(t, fmt.Sprintf("team-%d/a", seconds), spec, matching(`kinds: [Secret]`)+enforces),
			classic(t, fmt.Sprintf("team-%d/b", seconds), spec, matching(`kinds: [Pod]`)+audits),
			classic(t, fmt.Sprintf("team-%d/c", seconds), spec+"failurePolicy: Ignore,", matching(`kinds: [Pod]`)+audits))
	}
	outcome := outcomes(t, planOf(policies...))
	assert.Empty(t, outcome(creation("Secret", "shop", nil))+outcome(creation("ConfigMap", "shop", nil)))
	assert.Equal(t, "Fail 10", outcome(creation("ConfigMap", "prod", nil)))
	assert.Equal(t, "Fail 27", outcome(creation("Secret", "team-27", nil)))
}

// A condition sees the group and version that were sent, and Stile those after conversion.
func TestNoConditionTellsEquivalentResourcesApart(t *testing.T) {
	for _, field := range []string{"group", "version"} {
		assert.Equal(t, "Fail 10", outcomes(t, planOf(withCondition(t, "request.resource."+field+" == 'other'")))(pod("shop")), field)
	}
	p := planOf(
		classic(t, "a", "", matching(`kinds: [v1/Event], names: [a]`)+enforces),
		classic(t, "b", "", matching(`kinds: [Secret], names: [b]`)+enforces),
		classic(t, "c", "", matching(`kinds: [ConfigMap], names: [c]`)+enforces),
	)
	merged := p.webhooksOf(p.drafts(engine.RuleValidate, nil)[0], narrow.Detail{Hooks: 1, Conditions: true})
	require.Len(t, merged, 1)
	assert.Contains(t, merged[0].MatchConditions[0].Expression, `"CREATE events.k8s.io/events"`)
}

func TestRationingPlansNoMoreThanFits(t *testing.T) {
	const conditions = `webhookConfiguration: {matchConditions: [{name: a, expression: "true"}]},`
	for _, id := range []string{"shop/p%d", "team-%d/p"} {
		var policies []*engine.Policy
		for i := range 1200 {
			policies = append(policies, classic(t, fmt.Sprintf(id, i), conditions, matching(`kinds: ["*"]`)+enforces))
		}
		work := func(count int) float64 { return testing.AllocsPerRun(1, planOf(policies[:count]...).ration) }
		assert.Less(t, work(1200), 1.2*work(600), id)
	}
}

func TestAnEmptyLabelIsNotAnAbsentOne(t *testing.T) {
	selecting := func(id, expressions string) *engine.Policy {
		return classic(t, id, "", matching(`kinds: [Secret], selector: {matchExpressions: [`+expressions+`]}`)+enforces)
	}
	absent, empty, web := creation("Secret", "shop", nil), creation("Secret", "shop", labelSet{"app": ""}), creation("Secret", "shop", labelSet{"app": "web"})
	outcome := outcomes(t, planOf(selecting("shop/p", `{key: app, operator: Exists}, {key: app, operator: NotIn, values: [""]}`)))
	assert.Equal(t, []string{"", "", "Fail 10"}, []string{outcome(absent), outcome(empty), outcome(web)})
	outcome = outcomes(t, planOf(selecting("a", `{key: app, operator: DoesNotExist}`), selecting("b", `{key: app, operator: In, values: [""]}`)))
	assert.Equal(t, []string{"Fail 10", "Fail 10", ""}, []string{outcome(absent), outcome(empty), outcome(web)})
}
