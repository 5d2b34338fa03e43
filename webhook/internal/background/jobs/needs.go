package jobs

import (
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cluster/rbac"
)

// maxNeeds bounds what a policy whose expressions make up resources can have Stile remember.
const maxNeeds = 32

// refused notes a permission that only running a policy could show it to need.
func (c *Controller) refused(p *policy, need rbac.Need) {
	p.mu.Lock()
	isNew := len(p.needs) < maxNeeds && !slices.ContainsFunc(p.needs, need.Equal)
	if isNew {
		p.needs = append(p.needs, need)
	}
	p.mu.Unlock()
	if isNew {
		c.NeedsChanged(p.id)
	}
}

// Needs lists what the API server has refused to the current version of a policy.
func (c *Controller) Needs(id engine.PolicyID) []rbac.Need {
	p := c.table.get(id)
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.needs)
}
