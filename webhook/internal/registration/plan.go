package registration

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/kube"
	"github.com/stile-policy/stile/webhook/internal/store"
)

const (
	defaultTimeoutSeconds = 10
	namespaceNameLabel    = "kubernetes.io/metadata.name"
)

// Target is where the API server finds Stile, and what Stile is called.
type Target struct {
	// Name starts the names of the configurations, and is part of each webhook's.
	Name      string
	Namespace string
	// URL, if set, is used in place of the Service.
	URL         string
	Service     string
	ServicePort int
}

// Hosts are the names by which the API server calls.
func (t Target) Hosts() []string {
	if address, err := url.Parse(t.URL); err == nil && t.URL != "" {
		return []string{address.Hostname()}
	}
	return []string{t.Service + "." + t.Namespace + ".svc"}
}

// Scope narrows every webhook, as Kyverno's ConfigMap does.
type Scope struct {
	NamespaceSelector, ObjectSelector kube.LabelSelector
	MatchConditions                   []kube.Condition
	Annotations, Labels               map[string]string
	// No policy is to see these kinds, or anything in these namespaces.
	FilteredKinds, FilteredNamespaces []string
}

// plan is all that the webhooks follow from.
type plan struct {
	target   Target
	scope    Scope
	catalog  *kube.Catalog
	demands  []*store.Demand
	invalid  map[*store.Demand]error // match conditions that the API server refuses
	caBundle []byte
	shadow   bool
}

// alwaysAnError stands in for match conditions that do not compile. The API
// server then applies the failure policy to the requests that the rules match.
var alwaysAnError = []kube.Condition{{Name: "the-policy-has-invalid-match-conditions", Expression: "1 / 0 == 0"}}

// resourceWebhooks makes one webhook for each failure policy in use, and one
// for each policy with match conditions.
func (p *plan) resourceWebhooks(ruleType engine.RuleType, live []webhook) []webhook {
	hooks, intercepted := map[string]*webhook{}, map[string]endpoints{}
	for _, demand := range p.demands {
		if p.invalid[demand] != nil && demand.Webhook.OnlyAudits {
			continue
		}
		hook := p.webhookFor(ruleType, demand)
		for _, trigger := range demand.Webhook.Triggers {
			// The rules that write objects hear of a request once it is past mutation.
			if (trigger.Type == engine.RuleMutate) != (ruleType == engine.RuleMutate) {
				continue
			}
			if hooks[hook.Name] == nil {
				hooks[hook.Name], intercepted[hook.Name] = &hook, endpoints{}
			}
			// A shared webhook waits as long as its most patient policy.
			hooks[hook.Name].TimeoutSeconds = max(hooks[hook.Name].TimeoutSeconds, hook.TimeoutSeconds)
			intercepted[hook.Name].add(trigger, p.catalog, func(served *kube.Served, resource string) bool {
				return (served.Namespaced || !demand.Namespaced) && (resource != served.Name || !slices.Contains(p.scope.FilteredKinds, served.Kind))
			})
		}
	}
	var webhooks []webhook
	for _, name := range slices.Sorted(maps.Keys(hooks)) {
		if i := slices.IndexFunc(live, func(w webhook) bool { return w.Name == name }); i >= 0 {
			intercepted[name].keepFailed(live[i].Rules, p.catalog.FailedGroups)
		}
		if hooks[name].Rules = intercepted[name].rules(); hooks[name].Rules != nil {
			webhooks = append(webhooks, *hooks[name])
		}
	}
	return webhooks
}

func (p *plan) webhookFor(ruleType engine.RuleType, demand *store.Demand) webhook {
	failurePolicy := "Fail"
	if demand.Webhook.FailurePolicy == engine.FailurePolicyIgnore {
		failurePolicy = "Ignore"
	}
	suffix := strings.ToLower(failurePolicy)
	route, prefix := path.Join("/", string(ruleType), suffix, demand.Group), string(ruleType)
	if demand.Group == store.CELGroup {
		prefix = string(ruleType[0]) + "pol.validate" // Kyverno's name, which a denial shows.
	}
	if only := demand.Only; only.Name != "" {
		// A policy's name may be too long to be part of a webhook's.
		suffix += fmt.Sprintf("-%.8x", sha256.Sum256([]byte(only.String())))
		route = path.Join("/", string(ruleType), "policy", only.Namespace, only.Name)
	}
	hook := p.newWebhook(fmt.Sprintf("%s.%s.svc-%s", prefix, p.target.Name, suffix), route, failurePolicy)
	hook.TimeoutSeconds = cmp.Or(demand.Webhook.TimeoutSeconds, defaultTimeoutSeconds)
	hook.NamespaceSelector, hook.ObjectSelector = p.namespaceSelector(demand.Only.Namespace), p.scope.ObjectSelector
	hook.MatchConditions = slices.Concat(p.scope.MatchConditions, conditionsOf(demand.Webhook))
	if p.invalid[demand] != nil {
		hook.MatchConditions = slices.Concat(p.scope.MatchConditions, alwaysAnError)
	}
	if ruleType == engine.RuleMutate {
		hook.ReinvocationPolicy = "IfNeeded"
	}
	return hook
}

func conditionsOf(webhook engine.Webhook) (conditions []kube.Condition) {
	for _, condition := range webhook.MatchConditions {
		conditions = append(conditions, kube.Condition(condition))
	}
	return conditions
}

// namespaceSelector leaves out the namespaces that a dead webhook must not
// block: Stile's own, the one that the cluster's network runs in, and those that are filtered anyway.
func (p *plan) namespaceSelector(only string) kube.LabelSelector {
	selector := p.scope.NamespaceSelector
	spared := slices.Compact(slices.Sorted(slices.Values(append([]string{"kube-system", p.target.Namespace}, p.scope.FilteredNamespaces...))))
	selector.MatchExpressions = append(slices.Clip(selector.MatchExpressions), kube.Requirement{Key: namespaceNameLabel, Operator: "NotIn", Values: spared})
	if only != "" {
		selector.MatchExpressions = append(selector.MatchExpressions, kube.Requirement{Key: namespaceNameLabel, Operator: "In", Values: []string{only}})
	}
	return selector
}

// policyWebhooks also takes the kinds that Stile does not run, to refuse them by name.
func (p *plan) policyWebhooks() []webhook {
	hook := p.newWebhook("validate-policy."+p.target.Name+".svc", "/policyvalidate", "Fail")
	writes := []string{"CREATE", "UPDATE"}
	hook.Rules = []rule{
		{writes, []string{"kyverno.io"}, []string{"*"}, []string{
			"cleanuppolicies", "clustercleanuppolicies", "clusterpolicies", "globalcontextentries", "policies", "policyexceptions",
		}, "*"},
		{writes, []string{"policies.kyverno.io"}, []string{"*"}, []string{"*"}, "*"},
	}
	return []webhook{hook}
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
		hook.ClientConfig.URL = strings.TrimSuffix(p.target.URL, "/") + route
	} else {
		hook.ClientConfig.Service = &service{p.target.Namespace, p.target.Service, route, p.target.ServicePort}
	}
	return hook
}
