package registration

import (
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
)

const (
	// marking is the slot of the mutating webhook that marks the updates which set work off. Its name sorts
	// before the mutations', so that no mutation runs again because of a mark.
	marking engine.RuleType = "mark"
	// markTimeoutSeconds is short, and the webhook fails open: an update without a mark is known by its content.
	markTimeoutSeconds = 2
)

// markedPlacements has, for each placement that needs some, the selections of the updates to mark.
func (p *plan) markedPlacements() (marked []*store.Placement) {
	// Namespaces share a webhook if they have the very same selections.
	byRequirement := map[*store.Requirement]*store.Requirement{}
	for _, placement := range p.placements {
		if placement.Jobs == nil || p.shadow || p.invalid[placement.Requirement] != nil {
			continue
		}
		if byRequirement[placement.Requirement] == nil {
			byRequirement[placement.Requirement] = updatesOf(placement.Requirement)
		}
		if updates := byRequirement[placement.Requirement]; updates.Selections != nil {
			marked = append(marked, &store.Placement{Requirement: updates, Namespace: placement.Namespace})
		}
	}
	return marked
}

func updatesOf(requirement *store.Requirement) *store.Requirement {
	updates := &store.Requirement{Webhook: engine.Webhook{TimeoutSeconds: markTimeoutSeconds}}
	needsNoMark := func(t engine.Trigger) bool {
		return t.Operation != engine.Update || (t.Type != engine.RuleGenerate && t.Type != engine.RuleMutateExisting)
	}
	for _, selection := range requirement.Selections {
		selection.Triggers = slices.DeleteFunc(slices.Clone(selection.Triggers), needsNoMark)
		if len(selection.Triggers) > 0 {
			updates.Selections = append(updates.Selections, selection)
		}
	}
	return updates
}
