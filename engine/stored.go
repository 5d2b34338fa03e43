package engine

import (
	"slices"

	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/compile"
	"github.com/stile-policy/stile/engine/internal/policy/program"
)

// CompileStored is [Compile] for a policy that a cluster holds, and differs in
// two ways.
//
// It accepts webhookConfiguration.matchConditions. Such a policy runs when
// [Options.Only] names it, for which the caller must have the API server evaluate
// them, or on a [Route] that has the engine evaluate them.
//
// A stored policy cannot be turned away, and must not be forgotten. So with an
// error, it still returns a policy if it can tell what the rules match: one
// whose every rule gives that error, which follows the failure policy.
func CompileStored(doc Document) (*Policy, Diagnostics) {
	compiled, found := compile.Stored(doc.doc)
	return newPolicy(compiled), exportDiagnostics(found)
}

// Webhook is what a policy asks of the webhook that serves it.
type Webhook struct {
	FailurePolicy FailurePolicy
	// TimeoutSeconds is 0 if the policy sets none.
	TimeoutSeconds  int
	MatchConditions []MatchCondition
	// Triggers cover every request that a mutate or validate rule can judge, or that a [Job] needs.
	Triggers []Trigger
	// OnlyAudits is true if the policy can neither deny nor change a request.
	OnlyAudits bool
	// MutatesOnce is true if the policy must not run again after another webhook has changed the object.
	MutatesOnce bool
}

// Route says which webhook of a cluster a review came by, so that each rule
// runs on just one of them. The zero Route leaves nothing out.
type Route struct {
	// Once keeps only the policies with [Webhook.MutatesOnce], and Reinvoked only the others.
	Once, Reinvoked bool
	// ClusterConditions keeps only the cluster policies that have [Webhook.MatchConditions], and
	// NamespaceConditions only the namespaced ones. The engine evaluates them, unless [Options.Only] is set.
	ClusterConditions, NamespaceConditions bool
	// Converted is for a webhook that has the API server convert objects. It keeps only
	// the rules that match neither the version that the client sent nor one of PreferredVersions.
	Converted bool
	// PreferredVersions have webhooks of their own. Dots separate them.
	PreferredVersions string
}

// MatchCondition is a CEL expression that the API server evaluates.
type MatchCondition struct {
	Name       string
	Expression string
}

// Trigger is an operation on a kind. Group, Version, Kind and Subresource may
// have the wildcards * and ?. Kind may be a subresource's own, such as Scale.
type Trigger struct {
	Type      RuleType
	Operation Operation
	Group     string
	Version   string
	Kind      string
	// Resource, if set, is a plural or * that stands in for Kind.
	Resource    string
	Subresource string
}

// Webhook describes the requests that must be sent to the policy.
func (p *Policy) Webhook() Webhook {
	compiled := p.program
	webhook := Webhook{FailurePolicy: FailurePolicyFail, TimeoutSeconds: int(compiled.TimeoutSeconds), OnlyAudits: compiled.OnlyAudits()}
	webhook.MutatesOnce = compiled.MutatesOnce
	if compiled.FailurePolicy == program.FailOpen {
		webhook.FailurePolicy = FailurePolicyIgnore
	}
	for _, condition := range compiled.MatchConditions {
		webhook.MatchConditions = append(webhook.MatchConditions, MatchCondition(condition))
	}
	var triggers []program.Trigger
	for i := range compiled.Rules {
		rule := &compiled.Rules[i]
		triggers = append(triggers, compiled.RequestsOf(rule, rule.Phases)...)
	}
	webhook.Triggers = exportTriggers(triggers, admission.AnyOperation)
	return webhook
}

// exportTriggers gives one trigger for each of some operations, each once.
func exportTriggers(triggers []program.Trigger, operations admission.Operation) (list []Trigger) {
	seen := map[program.Trigger]admission.Operation{}
	for _, trigger := range triggers {
		kind := program.Trigger{Phase: trigger.Phase, Kind: trigger.Kind, Resource: trigger.Resource}
		fresh := trigger.Operations & operations &^ seen[kind]
		seen[kind] |= fresh
		for i, name := range admission.OperationNames {
			if k := trigger.Kind; fresh&(1<<i) != 0 {
				list = append(list, Trigger{ruleTypes[trigger.Phase], Operation(name), k.Group, k.Version, k.Kind, trigger.Resource, k.Subresource})
			}
		}
	}
	return list
}

// Queries lists the look-ups of namespace labels, roles, images and context entries
// that the policy can make, so that a host can prepare for them. Only Type is
// set, and the Name of a [QueryGlobalContext] that has no variables.
func (p *Policy) Queries() []Query {
	var queries []Query
	add := func(needed bool, queryType QueryType, name string) {
		isListed := func(q Query) bool { return q.Type == queryType && q.Name == name }
		if needed && !slices.ContainsFunc(queries, isListed) {
			queries = append(queries, Query{Type: queryType, Name: name})
		}
	}
	needs := p.program.ScriptNeeds()
	add(p.program.NeedsNamespaceLabels() || needs&program.NeedsNamespaceLabels != 0, QueryNamespaceLabels, "")
	add(needs&program.NeedsNamespace != 0, QueryNamespace, "")
	add(needs&program.NeedsAPI != 0, QueryAPICall, "")
	add(needs&program.NeedsService != 0, QueryService, "")
	add(needs&program.NeedsGlobalContext != 0, QueryGlobalContext, "")
	add(needs&program.NeedsImages != 0, QueryImages, "")
	add(p.program.NeedsRoles(), QueryRoles, "")
	for _, entry := range p.program.Entries() {
		name, _ := entry.Global.Constant()
		add(entry.Global != nil, QueryGlobalContext, name)
		add(entry.ConfigMap != nil, QueryConfigMap, "")
		add(entry.Call != nil && !entry.Call.IsService, QueryAPICall, "")
		add(entry.Call != nil && entry.Call.IsService, QueryService, "")
	}
	return queries
}
