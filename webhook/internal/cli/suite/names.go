package suite

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/input/decode"
)

// mention is one place where a row names resources.
type mention struct {
	written   string
	pointer   string
	resources []*offline.Resource
}

// mentions resolves the resources of a row. A row that names none is about all.
func (c *caseRun) mentions(r row, pointer string) []mention {
	var all []mention
	for i, written := range r.Resources {
		all = append(all, mention{written, decode.Item(pointer+"/resources", i), c.named(r, written)})
	}
	if r.Resource != "" {
		all = append(all, mention{r.Resource, pointer + "/resource", c.named(r, r.Resource)})
	}
	for i, spec := range r.ResourceSpecs {
		all = append(all, mention{spec.Name, decode.Item(pointer+"/resourceSpecs", i), filter(c.byName[spec.Name], spec.matches)})
	}
	if len(all) == 0 {
		return c.mentionAll(ofKind(slices.Concat(c.triggers, c.targets), r.Kind), pointer)
	}
	// When no name is right, Kyverno holds every resource to the row.
	if c.Lenient && !slices.ContainsFunc(all, func(m mention) bool { return len(m.resources) > 0 }) {
		return append(all, c.mentionAll(slices.Concat(c.triggers, c.targets), pointer)...)
	}
	return all
}

func (c *caseRun) mentionAll(resources []*offline.Resource, pointer string) []mention {
	if len(resources) == 0 {
		return []mention{{written: "*", pointer: pointer}}
	}
	all := make([]mention, len(resources))
	for i, resource := range resources {
		all[i] = mention{resource.ID.Name, pointer, []*offline.Resource{resource}}
	}
	return all
}

func (c *caseRun) named(r row, written string) []*offline.Resource {
	namespace, name := splitName(written)
	namespace = cmp.Or(namespace, r.Namespace)
	return ofKind(filter(c.byName[name], func(id offline.ResourceID) bool { return inNamespace(id, namespace) }), r.Kind)
}

// inNamespace lets "default/name" name a cluster-scoped resource, as Kyverno
// did before 1.19.
func inNamespace(id offline.ResourceID, namespace string) bool {
	return namespace == "" || namespace == cmp.Or(id.Namespace, "default")
}

func (s resourceSpec) matches(id offline.ResourceID) bool {
	return inNamespace(id, s.Namespace) && (s.Kind == "" || s.Kind == id.Kind) &&
		(s.Version == "" || offline.APIVersion(s.Group, s.Version) == id.APIVersion)
}

// ofKind uses a row's kind only to tell namesakes apart. Kyverno never reads
// it, so suites list resources of several kinds in one row.
func ofKind(resources []*offline.Resource, kind string) []*offline.Resource {
	if chosen := filter(resources, func(id offline.ResourceID) bool { return id.Kind == kind }); len(chosen) > 0 {
		return chosen
	}
	return resources
}

func filter(resources []*offline.Resource, keep func(offline.ResourceID) bool) []*offline.Resource {
	return slices.DeleteFunc(slices.Clone(resources), func(resource *offline.Resource) bool { return !keep(resource.ID) })
}

func (c *caseRun) noSuchResource(written string) string {
	_, name := splitName(written)
	if namesakes := c.byName[name]; len(namesakes) > 0 {
		return fmt.Sprintf("the test has no such resource (it has %s)", namesakes[0].ID)
	}
	return offline.WithSuggestion("the test has no such resource", name, slices.Sorted(maps.Keys(c.byName)))
}

// policiesOf returns the policies that a row is about, and why it cannot be met
// if it names a policy or a rule that does not exist.
func (c *caseRun) policiesOf(r row) (policies []*offline.Policy, failure string) {
	namespace, name := splitName(r.Policy)
	var policyNames, ruleNames []string
	for _, policy := range c.policies {
		policyNames = append(policyNames, policy.ID.String())
		// A cluster policy applies in the namespace too, and suites name it so.
		if id := policy.ID; id.Name == name && (namespace == "" || id.Namespace == "" || id.Namespace == namespace) {
			policies = append(policies, policy)
		}
	}
	if len(policies) == 0 {
		return nil, offline.WithSuggestion("the test has no such policy", r.Policy, policyNames)
	}
	if i := slices.IndexFunc(policies, func(p *offline.Policy) bool { return p.ID.String() == r.Policy }); i >= 0 && namespace != "" {
		policies = policies[i : i+1]
	}
	for _, policy := range policies {
		for _, rule := range policy.Rules {
			if r.covers(rule.Name) {
				return policies, ""
			}
			ruleNames = append(ruleNames, rule.Name)
		}
	}
	return policies, offline.WithSuggestion("the policy has no such rule", r.Rule, ruleNames)
}

// covers reports whether the row is about a rule: a Pod rule's name stands for
// its controller rules too, and no name stands for every rule. A policy in CEL
// has one rule without a name, which any name stands for.
func (r row) covers(rule string) bool {
	return r.Rule == "" || rule == "" || rule == r.Rule ||
		rule == offline.ControllerRuleName(r.Rule, false) || rule == offline.ControllerRuleName(r.Rule, true)
}
