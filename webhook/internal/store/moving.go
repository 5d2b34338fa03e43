package store

import "github.com/stile-policy/stile/engine"

// An edit can move a policy to another webhook. Until the registration follows,
// the API server calls only the webhook that it has left. So there, its last
// version stays in force until its status shows that it is covered again.

// Sets are the policies that requests are judged by.
type Sets struct {
	All *engine.Set
	// ByFailurePolicy has, where it is not nil, the set for that shared webhook.
	ByFailurePolicy [engine.FailurePolicyIgnore + 1]*engine.Set
}

// moving are the policies that linger, with the webhook that each has left.
type moving map[engine.PolicyID]engine.FailurePolicy

// sharedWebhook is AnyFailurePolicy if a policy has none.
func sharedWebhook(demand *Demand) engine.FailurePolicy {
	if demand == nil || demand.Only.Name != "" {
		return engine.AnyFailurePolicy
	}
	return demand.Webhook.FailurePolicy
}

// noteMove comes before the new version is put in the sets.
func (s *Store) noteMove(id engine.PolicyID, old, next *Record) {
	left, isMoving := s.moving[id]
	switch {
	case next == nil, isMoving && sharedWebhook(next.Demand) == left:
		s.endMove(id, nil)
	case isMoving, old == nil, s.config.NoStatuses:
	case sharedWebhook(old.Demand) != engine.AnyFailurePolicy && sharedWebhook(old.Demand) != sharedWebhook(next.Demand):
		left = sharedWebhook(old.Demand)
		if s.moving[id] = left; s.sets.ByFailurePolicy[left] == nil {
			s.sets.ByFailurePolicy[left] = s.sets.All
		}
	}
}

// endMove gives the webhook that the policy had left its current version, which is for another.
func (s *Store) endMove(id engine.PolicyID, current *engine.Policy) {
	if _, isMoving := s.moving[id]; !isMoving {
		return
	}
	delete(s.moving, id)
	if s.put(id, current); len(s.moving) == 0 {
		s.sets = Sets{All: s.sets.All}
	}
}

// put sets or, with nil, removes a policy wherever its last version does not linger.
func (s *Store) put(id engine.PolicyID, policy *engine.Policy) {
	edited := func(set *engine.Set) *engine.Set {
		if policy == nil {
			return set.Without(id)
		}
		return set.With(policy)
	}
	s.sets.All = edited(s.sets.All)
	for webhook, set := range s.sets.ByFailurePolicy {
		if set != nil && s.moving[id] != engine.FailurePolicy(webhook) {
			s.sets.ByFailurePolicy[webhook] = edited(set)
		}
	}
}
