package registration

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const (
	defaultTimeoutSeconds = 10
	namespaceNameLabel    = "kubernetes.io/metadata.name"
)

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
	target       Target
	scope        Scope
	catalog      *kube.Catalog
	requirements []*store.Requirement
	invalid      map[*store.Requirement]error // match conditions that the API server refuses
	// crowded are the namespaces, and "" for the cluster, whose policies with match conditions share a webhook.
	crowded   map[string]bool
	seenMoves string
	// prefix starts each path, and is the secret.
	prefix   string
	caBundle []byte
	shadow   bool
}

// alwaysAnError stands in for match conditions that do not compile. The API
// server then applies the failure policy to the requests that the rules match.
var alwaysAnError = []kube.Condition{{Name: "the-policy-has-invalid-match-conditions", Expression: "1 / 0 == 0"}}

// slot is what the policies that share a webhook have in common.
type slot struct {
	ruleType engine.RuleType
	group    string
	ignores  bool
	// reinvocation is set for the kinds that can choose.
	reinvocation string
	// conditions is the scope of policies with match conditions, and only the one that has this webhook to itself.
	conditions string
	only       engine.PolicyID
}

func (p *plan) slotOf(ruleType engine.RuleType, requirement *store.Requirement) slot {
	s := slot{ruleType: ruleType, group: requirement.Group, ignores: requirement.Webhook.FailurePolicy == engine.FailurePolicyIgnore}
	if ruleType == engine.RuleMutate && requirement.Group == store.CELGroup {
		s.reinvocation = "if-needed"
		if requirement.Webhook.MutatesOnce {
			s.reinvocation = "never"
		}
	}
	if requirement.Only.Name == "" {
		return s
	}
	s.conditions = "cluster"
	if requirement.Only.Namespace != "" {
		s.conditions = "namespaced"
	}
	if !p.crowded[requirement.Only.Namespace] {
		s.only = requirement.Only
	}
	return s
}

// draft is a slot's webhook, while its rules are being collected.
type draft struct {
	slot
	first       *store.Requirement
	timeout     int
	intercepted endpoints
}

// resourceWebhooks makes a webhook for each slot in use, and more where its policies name different versions.
func (p *plan) resourceWebhooks(ruleType engine.RuleType, live []webhook) []webhook {
	drafts := map[slot]*draft{}
	for _, requirement := range p.requirements {
		if p.invalid[requirement] != nil && requirement.Webhook.OnlyAudits {
			continue
		}
		s := p.slotOf(ruleType, requirement)
		for _, trigger := range requirement.Webhook.Triggers {
			// The rules that write objects hear of a request once it is past mutation.
			if (trigger.Type == engine.RuleMutate) != (ruleType == engine.RuleMutate) {
				continue
			}
			if drafts[s] == nil {
				drafts[s] = &draft{slot: s, first: requirement, intercepted: endpoints{}}
			}
			// A shared webhook waits as long as its most patient policy.
			drafts[s].timeout = max(drafts[s].timeout, cmp.Or(requirement.Webhook.TimeoutSeconds, defaultTimeoutSeconds))
			drafts[s].intercepted.add(trigger, p.catalog, func(served *kube.Served, resource string) bool {
				return (served.Namespaced || !requirement.Namespaced) && (resource != served.Name || !slices.Contains(p.scope.FilteredKinds, served.Kind))
			})
		}
	}
	var webhooks []webhook
	for _, d := range drafts {
		webhooks = append(webhooks, p.webhooksOf(d, live)...)
	}
	// A mutation that asks to see later changes must come before them.
	slices.SortFunc(webhooks, func(a, b webhook) int { return strings.Compare(sortKey(a), sortKey(b)) })
	return webhooks
}

func sortKey(hook webhook) string {
	prefix, rest, _ := strings.Cut(hook.Name, ".")
	return prefix + " " + hook.ReinvocationPolicy + " " + rest
}

// webhooksOf gives a slot's main webhook, and those that convert.
func (p *plan) webhooksOf(d *draft, live []webhook) (webhooks []webhook) {
	byConversion := d.intercepted.splitByVersion(p.catalog)
	name := p.nameOf(d.slot)
	for _, hook := range live {
		conversion, converts := strings.CutPrefix(hook.Name, name+convertedTo)
		if hook.Name == name {
			conversion = ""
		} else if !converts {
			continue
		}
		if byConversion[conversion] == nil {
			byConversion[conversion] = endpoints{}
		}
		byConversion[conversion].keepFailed(hook.Rules, p.catalog.FailedGroups)
	}
	for conversion, intercepted := range byConversion {
		if rules := intercepted.rules(); rules != nil {
			hook := p.webhookFor(d, conversion)
			hook.Rules = rules
			webhooks = append(webhooks, hook)
		}
	}
	return webhooks
}

// convertedTo comes before the versions in the name of a webhook that converts.
const convertedTo = ".as."

func (s slot) failurePolicy() string {
	if s.ignores {
		return "Ignore"
	}
	return "Fail"
}

func (p *plan) nameOf(s slot) string {
	prefix, suffix := string(s.ruleType), strings.ToLower(s.failurePolicy())
	if s.group == store.CELGroup {
		prefix = prefix[:1] + "pol.validate" // Kyverno's name, which a denial shows.
	}
	switch {
	case s.only.Name != "":
		// A policy's name may be too long to be part of a webhook's.
		suffix += fmt.Sprintf("-%.8x", sha256.Sum256([]byte(s.only.String())))
	case s.conditions != "":
		suffix += "-" + s.conditions + "-conditions"
	case s.reinvocation == "if-needed":
		suffix += "-reinvoked"
	}
	return fmt.Sprintf("%s.%s.svc-%s", prefix, p.target.Name, suffix)
}

// routeOf gives the path from which a replica learns what to run.
func (p *plan) routeOf(s slot, conversion string) string {
	route := path.Join("/", string(s.ruleType), strings.ToLower(s.failurePolicy()), s.group)
	add := func(key, value string) {
		if value != "" {
			route += "/" + key + "/" + value
		}
	}
	add("reinvocation", s.reinvocation)
	add("conditions", s.conditions)
	add("namespace", s.only.Namespace)
	add("policy", s.only.Name)
	add("converted", conversion)
	if s.ruleType == engine.RuleMutate {
		add("moves", p.seenMoves)
	}
	return route
}

func (p *plan) webhookFor(d *draft, conversion string) webhook {
	name := p.nameOf(d.slot)
	if conversion != "" {
		name += convertedTo + conversion
	}
	hook := p.newWebhook(name, p.routeOf(d.slot, conversion), d.failurePolicy())
	hook.TimeoutSeconds = d.timeout
	hook.NamespaceSelector, hook.ObjectSelector = p.namespaceSelector(d.slot), p.scope.ObjectSelector
	// A policy's conditions replace the settings', also where Stile evaluates them.
	switch {
	case d.conditions == "":
		hook.MatchConditions = p.scope.MatchConditions
	case d.only.Name != "" && p.invalid[d.first] != nil:
		hook.MatchConditions = alwaysAnError
	case d.only.Name != "":
		hook.MatchConditions = conditionsOf(d.first.Webhook)
	}
	if d.reinvocation == "never" {
		hook.ReinvocationPolicy = "Never"
	} else if d.ruleType == engine.RuleMutate {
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
func (p *plan) namespaceSelector(s slot) kube.LabelSelector {
	selector := p.scope.NamespaceSelector
	spared := slices.Compact(slices.Sorted(slices.Values(append([]string{"kube-system", p.target.Namespace}, p.scope.FilteredNamespaces...))))
	selector.MatchExpressions = append(slices.Clip(selector.MatchExpressions), kube.Requirement{Key: namespaceNameLabel, Operator: "NotIn", Values: spared})
	if s.only.Namespace != "" {
		selector.MatchExpressions = append(selector.MatchExpressions, kube.Requirement{Key: namespaceNameLabel, Operator: "In", Values: []string{s.only.Namespace}})
	} else if s.conditions == "namespaced" {
		selector.MatchExpressions = append(selector.MatchExpressions, p.crowdedNamespaces()...)
	}
	return selector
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
