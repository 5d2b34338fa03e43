// Package consolidate merges the policies of many namespaces that differ only in their constants.
package consolidate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/k8s/kindmatch"
)

// Input is what to merge.
type Input struct {
	offline.Holdings
	// Resources are checked beside those that are generated.
	Resources []*offline.Resource
	// Namespace is where the constants go.
	Namespace string
}

// Plan is what can be merged, and what cannot.
type Plan struct {
	Groups []*Group
	Kept   []Kept
}

// Kept is a policy that stays as it is.
type Kept struct {
	Policy engine.PolicyID
	Reason string
}

// Group is one ClusterPolicy, and the policies that it replaces.
type Group struct {
	Name     string
	Replaces []engine.PolicyID
	// Constants names what differs between them.
	Constants []string
	// Policy and ConfigMaps are JSON.
	Policy     []byte
	ConfigMaps [][]byte
	// Values has the constants again, as a values file: the kyverno command reads no ConfigMap.
	Values []byte
	// Scope is what the policy's match has for namespaces: nothing, one wildcard, or each name.
	Scope []string
	// Checked counts the requests on which the old and the new agree.
	Checked Tally
	// Idle are the rules that none of those requests broke or was mutated by.
	Idle []string
	// CanOverlap is set if those requests come out the same while both are in force.
	CanOverlap bool
}

// Run leaves out a group that does not pass the check.
func Run(ctx context.Context, input Input) (plan Plan, err error) {
	excepted, taken := exceptedNames(input.Policies), map[string]bool{}
	candidates := plan.gather(input.Policies, excepted)
	for _, name := range excepted {
		taken[name] = true // An exception that names no policy today must not come to name the new one.
	}
	for _, policy := range input.Policies {
		taken[policy.ID.Name] = taken[policy.ID.Name] || policy.ID.Namespace == ""
	}
	c := newChecker(input)
	for _, members := range candidates {
		if slices.ContainsFunc(members, func(m *member) bool { return m.namespace == input.Namespace }) {
			return Plan{}, fmt.Errorf("the constants cannot go in %s, which is a tenant's namespace: choose another with --constants-namespace", input.Namespace)
		}
		group, err := merge(members, freeName(commonName(members, func(m *member) string { return m.ID.Name }, "tenants"), taken), input.Namespace)
		if err == nil && slices.ContainsFunc(excepted, func(name string) bool { return kindmatch.Glob(name, group.Name) }) {
			err = fmt.Errorf("an exception would apply to the merged policy %s", group.Name)
		}
		if err == nil {
			err = c.check(ctx, group, members)
		}
		if ctx.Err() != nil {
			return Plan{}, ctx.Err()
		}
		if err == nil {
			plan.Groups, taken[group.Name] = append(plan.Groups, group), true
			continue
		}
		for _, m := range members {
			plan.Kept = append(plan.Kept, Kept{m.ID, err.Error()})
		}
	}
	slices.SortStableFunc(plan.Kept, func(a, b Kept) int { return cmp.Compare(a.Reason, b.Reason) })
	return plan, nil
}

// gather returns the sets of policies that have one shape, each in a namespace of its own, and notes the others as kept.
func (p *Plan) gather(policies []*offline.Policy, excepted []string) (candidates [][]*member) {
	policies = slices.SortedFunc(slices.Values(policies), func(a, b *offline.Policy) int {
		return cmp.Or(cmp.Compare(a.ID.Namespace, b.ID.Namespace), cmp.Compare(a.ID.Name, b.ID.Name))
	})
	// A namespace's second policy of a shape goes with the other namespaces' second.
	type layer struct {
		shape string
		depth int
	}
	shapes, indexes, depths := map[string]string{}, map[layer]int{}, map[[2]string]int{}
	for _, policy := range policies {
		if policy.IsException() {
			continue
		}
		m, err := newMember(policy, excepted)
		if err != nil {
			p.Kept = append(p.Kept, Kept{policy.ID, err.Error()})
			continue
		}
		shape := cmp.Or(shapes[m.shape], m.shape) // One copy serves all.
		at := layer{shape, depths[[2]string{shape, m.namespace}]}
		shapes[shape], depths[[2]string{shape, m.namespace}], m.shape = shape, at.depth+1, shape
		if _, isKnown := indexes[at]; !isKnown {
			indexes[at], candidates = len(candidates), append(candidates, nil)
		} else {
			m.spec = nil // The first member's stands for all.
		}
		candidates[indexes[at]] = append(candidates[indexes[at]], m)
	}
	return slices.DeleteFunc(candidates, func(members []*member) bool {
		if len(members) == 1 {
			p.Kept = append(p.Kept, Kept{members[0].ID, "no policy of another namespace differs from it only in constants (a null, a \"*\" and a value with a variable are none)"})
		}
		return len(members) == 1
	})
}
