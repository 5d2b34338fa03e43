package consolidate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/offline"
)

// rival is a policy in force, with which a group may change places: one of the input, or a group that has been merged.
type rival struct {
	policy *engine.Policy
	// sample has its triggers.
	sample *offline.Policy
	// was has the input's policy that it stands for in each namespace, or under "" in all.
	was map[string]engine.PolicyID
}

func rivalOf(policy *offline.Policy) rival {
	return rival{policy.Compiled(), policy, map[string]engine.PolicyID{policy.ID.Namespace: policy.ID}}
}

func rivalOfGroup(merged *engine.Policy, members []*member) rival {
	r := rival{merged, members[0].Policy, map[string]engine.PolicyID{}}
	for _, m := range members {
		r.was[m.namespace] = m.ID
	}
	return r
}

// swapsWith reports whether r and a group run in another order than before, in some namespace of the group.
func (r rival) swapsWith(group rival) bool {
	isFirst := runsBefore(r.policy.ID(), group.policy.ID())
	for namespace, was := range r.was {
		if member, isShared := group.was[namespace]; isShared && runsBefore(was, member) != isFirst {
			return true
		}
	}
	if was, isEverywhere := r.was[""]; isEverywhere {
		for _, member := range group.was {
			if runsBefore(was, member) != isFirst {
				return true
			}
		}
	}
	return false
}

// requireOrderTried refuses a group that would change places with another mutation, unless the check has seen both at work.
func requireOrderTried(group rival, others []rival, fired map[firing]bool) error {
	for _, other := range others {
		if !other.swapsWith(group) || !mutateOneKind(other.sample, group.sample) {
			continue
		}
		if idleRules(group.policy, fired, engine.RuleMutate) != nil || idleRules(other.policy, fired, engine.RuleMutate) != nil {
			return fmt.Errorf("it would change places with the mutations of %s, and no resource of the check sets off all the rules of both; give some with --resource", other.policy.ID())
		}
	}
	return nil
}

func runsBefore(a, b engine.PolicyID) bool {
	if (a.Namespace == "") != (b.Namespace == "") {
		return a.Namespace == ""
	}
	return a.Name < b.Name
}

// mutateOneKind takes a policy that names its kinds by wildcards or plurals to mutate any.
func mutateOneKind(other, own *offline.Policy) bool {
	owns := own.Triggers()
	return slices.ContainsFunc(other.Triggers(), func(a engine.Trigger) bool {
		return a.Type == engine.RuleMutate && slices.ContainsFunc(owns, func(b engine.Trigger) bool {
			return b.Type == engine.RuleMutate && (a.Kind == b.Kind || a.Kind == "" || strings.ContainsAny(a.Kind, "*?"))
		})
	})
}
