package celpolicy

import (
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine/internal/data/prefetch"
	"github.com/stile-policy/stile/engine/internal/input/cursor"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/compile"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/match"
	"github.com/stile-policy/stile/engine/internal/run/eval"
)

// constraints are Kubernetes' MatchResources.
type constraints struct {
	rules, excluded                   []resourceRule
	namespaceSelector, objectSelector *match.Selector
	// exact is set if a request that was made in another version does not count.
	exact bool
	// hasNames is set if some rule has resourceNames.
	hasNames bool
	// podOperations are those on a Pod that the rules admit, whatever else the request says.
	podOperations admission.Operation
}

type resourceRule struct {
	groups, versions, resources, names []string
	operations                         admission.Operation
	hasSubresources                    bool
	scope                              string
}

// target is what constraints are compared with.
type target struct {
	resource    admission.GroupVersionResource
	subresource string
	name        string
	operation   admission.Operation
	namespaced  bool
	// generateName is set if the name is generated, and the policy matches by that.
	generateName string
	// isGuessed is set if nothing says what the kind's plural is.
	isGuessed bool
}

func compileConstraints(n cursor.Node, more ...string) (c constraints) {
	n.Allow(append(more, "resourceRules", "excludeResourceRules", "namespaceSelector", "objectSelector", "matchPolicy")...)
	c.exact = n.Field("matchPolicy").OneOf("Exact", "Equivalent") == "Exact"
	c.rules, c.excluded = compileResourceRules(n.Field("resourceRules")), compileResourceRules(n.Field("excludeResourceRules"))
	c.hasNames = slices.ContainsFunc(slices.Concat(c.rules, c.excluded), func(r resourceRule) bool { return r.names != nil })
	for key, selector := range map[string]**match.Selector{"namespaceSelector": &c.namespaceSelector, "objectSelector": &c.objectSelector} {
		if written := n.Field(key); written.Value.Get("matchLabels").Len()+written.Value.Get("matchExpressions").Len() > 0 {
			*selector = match.CompileSelector(written)
		} else {
			written.Allow("matchLabels", "matchExpressions")
		}
	}
	return c
}

func compileResourceRules(n cursor.Node) (rules []resourceRule) {
	for _, item := range n.Items() {
		item.Allow("apiGroups", "apiVersions", "resources", "resourceNames", "operations", "scope")
		rule := resourceRule{
			groups: item.Field("apiGroups").Strings(), versions: item.Field("apiVersions").Strings(), resources: item.Field("resources").Strings(),
			names: item.Field("resourceNames").Strings(), scope: item.Field("scope").OneOf("*", "Namespaced", "Cluster"),
		}
		for _, written := range item.Field("operations").Items() {
			if name := written.OneOf(append([]string{"*"}, admission.OperationNames...)...); name == "*" {
				rule.operations = admission.AnyOperation
			} else {
				rule.operations |= admission.ParseOperation(name)
			}
		}
		rule.hasSubresources = slices.ContainsFunc(rule.resources, func(written string) bool { return strings.Contains(written, "/") })
		if item.Field("operations").Value.Len() == 0 {
			rule.operations = admission.AnyOperation
		}
		if rule.groups == nil || rule.versions == nil || rule.resources == nil {
			item.Warnf("a resource rule matches nothing unless it has apiGroups, apiVersions and resources")
		}
		for _, names := range [][]string{rule.groups, rule.versions, rule.resources} {
			prefetch.AddSlice(&n.Report().Own, names)
		}
		rules = append(rules, rule)
	}
	prefetch.AddSlice(&n.Report().Own, rules)
	return rules
}

func listed(names []string, name string) bool {
	for _, listed := range names {
		if listed == name || listed == "*" {
			return true
		}
	}
	return false
}

func (r *resourceRule) covers(t *target) bool {
	return r.operations&t.operation != 0 && r.coversResource(t.resource.Resource, t.subresource, t.isGuessed) &&
		listed(r.groups, t.resource.Group) && listed(r.versions, t.resource.Version) &&
		r.coversName(t) && (r.scope != "Cluster" || !t.namespaced) && (r.scope != "Namespaced" || t.namespaced)
}

func (r *resourceRule) coversName(t *target) bool {
	return r.names == nil || slices.ContainsFunc(r.names, func(name string) bool {
		return name == t.name || (t.generateName != "" && strings.HasPrefix(t.generateName, name))
	})
}

func (r *resourceRule) coversResource(resource, subresource string, isGuessed bool) bool {
	if subresource == "" && !r.hasSubresources && !isGuessed {
		return listed(r.resources, resource)
	}
	for _, written := range r.resources {
		name, sub, _ := strings.Cut(written, "/")
		isNamed := name == resource || name == "*" || (isGuessed && admission.SameStem(name, resource))
		if isNamed && (sub == subresource || sub == "*") {
			return true
		}
	}
	return false
}

func anyCovers(rules []resourceRule, t *target) bool {
	for i := range rules {
		if rules[i].covers(t) {
			return true
		}
	}
	return false
}

func (c *constraints) targetOf(s eval.Session) target {
	request := s.Request()
	t := target{
		resource: request.Resource, subresource: request.Subresource, isGuessed: request.ResourceIsGuessed,
		name: request.Name, operation: request.Operation, namespaced: request.ObjectNamespace() != "",
	}
	// Kubernetes' own policies compare the name alone.
	if c.hasNames && s.Policy().ID.Group != kubernetesGroup {
		t.generateName = request.GenerateName()
	}
	if c.exact && request.Value.Get("requestResource").Len() > 0 {
		t.resource = admission.ResourceOf(request.Value.Get("requestResource"))
	}
	return t
}

// findPodOperations answers, in advance, the question that most requests ask.
func (c *constraints) findPodOperations() {
	for _, name := range admission.OperationNames {
		pod := target{resource: admission.Pods, operation: admission.ParseOperation(name), namespaced: true}
		if c.rules != nil && !c.hasNames && !c.exact && c.admits(&pod) {
			c.podOperations |= pod.operation
		}
	}
}

func (c *constraints) hasRuleFor(s eval.Session) bool {
	t := c.targetOf(s)
	return c.rules != nil && c.admits(&t)
}

// admits takes no rules for any resource, as a binding does.
func (c *constraints) admits(t *target) bool {
	return (c.rules == nil || anyCovers(c.rules, t)) && !anyCovers(c.excluded, t)
}

// selects is true, with an error, if the namespace's labels cannot be had.
func (c *constraints) selects(s eval.Session) (bool, error) {
	subject, request := s.Subject(), s.Request()
	if c.objectSelector != nil && !c.objectSelector.Matches(subject.Object.At("metadata", "labels"), s.Meter()) &&
		(request.OldObject.IsNil() || !c.objectSelector.Matches(request.OldObject.At("metadata", "labels"), s.Meter())) {
		return false, nil
	}
	// Any other cluster-scoped object passes a namespace selector.
	if c.namespaceSelector == nil || (request.Namespace == "" && !request.IsNamespace()) {
		return true, nil
	}
	selected, err := subject.InNamespace(c.namespaceSelector)
	return selected || err != nil, err
}

func (c *constraints) triggers() (triggers []program.Trigger) {
	for i := range c.rules {
		triggers = append(triggers, c.rules[i].triggers()...)
	}
	return triggers
}

func (r *resourceRule) triggers() (triggers []program.Trigger) {
	for _, group := range r.groups {
		for _, version := range r.versions {
			for _, written := range r.resources {
				resource, subresource, _ := strings.Cut(written, "/")
				triggers = append(triggers, program.Trigger{
					Kind: match.Kind{Group: group, Version: version, Subresource: subresource}, Resource: resource, Operations: r.operations,
				})
			}
		}
	}
	return triggers
}

// namesOnlyPods is what Kyverno asks of a policy before it applies it to Pod controllers.
func (c *constraints) namesOnlyPods() bool {
	if len(c.rules) != 1 || c.excluded != nil || c.objectSelector != nil {
		return false
	}
	rule := c.rules[0]
	return rule.names == nil && slices.Equal(rule.groups, []string{""}) && slices.Equal(rule.versions, []string{"v1"}) && slices.Equal(rule.resources, []string{"pods"})
}

// spendOnTriggers charges for the product of each rule's groups, versions and resources.
// A rule for which there is no room matches any resource, in what is then a stand-in.
func (c *constraints) spendOnTriggers(n cursor.Node, p *program.Policy) {
	const most = 1 << 30
	for i := range c.rules {
		rule := &c.rules[i]
		count := min(int64(len(rule.groups))*int64(len(rule.versions))*int64(len(rule.resources)), most)
		if !n.Spend(int(min(count*int64(compile.TriggerBytes(p)), most))) {
			rule.groups, rule.versions, rule.resources = []string{"*"}, []string{"*"}, []string{"*/*"}
			rule.hasSubresources = true
		}
	}
}
