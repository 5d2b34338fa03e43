package store

import (
	"slices"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// An edit can move a policy to another webhook, which the API server calls only
// once the registration has followed. So until the policy's status shows that it
// is covered again, its earlier version is kept, and so is that version's webhook.
//
// A validation may run twice, so each webhook runs the version that is its own.
// A mutation may not. So the path of a mutating webhook says which moves its
// configuration has seen, and all the calls for one request run the same version.

// Sets are the policies that requests are judged by.
type Sets struct {
	All *engine.Set
	// OnRoute is nil unless a policy is moving. It gives the set for one webhook,
	// whose path may have the text that [Store.Registration] gave.
	OnRoute func(options engine.Options, seenMoves string) *engine.Set
}

// mutatingKinds give [seenMoves] its order.
var mutatingKinds = [...]string{"ClusterPolicy", "Policy", "MutatingPolicy", "NamespacedMutatingPolicy"}

// seenMoves has the resourceVersion of each kind's last move. Each kind has a watch of its own, which may lag.
type seenMoves [len(mutatingKinds)]uint64

func (m seenMoves) String() string {
	var parts []string
	for _, version := range m {
		parts = append(parts, strconv.FormatUint(version, 10))
	}
	return strings.Join(parts, "-")
}

func parseSeenMoves(text string) (m seenMoves) {
	for i := range m {
		var part string
		part, text, _ = strings.Cut(text, "-")
		m[i], _ = strconv.ParseUint(part, 10, 64) // What cannot be read has seen nothing.
	}
	return m
}

// earlier is a version of a policy that an edit has moved.
type earlier struct {
	policy      *engine.Policy
	requirement *Requirement
	// until is the resourceVersion of that edit.
	until uint64
}

// maxEarlier bounds the versions that are kept of a policy that moves faster than it is registered.
const maxEarlier = 4

// moves has the earlier versions of each moving policy, the oldest first.
type moves map[engine.PolicyID][]earlier

// isMove reports whether the webhooks for one requirement would not serve the other.
func isMove(old, next *Requirement) bool {
	a, b := &old.Webhook, &next.Webhook
	if a.FailurePolicy != b.FailurePolicy || a.MutatesOnce != b.MutatesOnce || old.Only != next.Only {
		return true
	}
	// The API server converts objects to the old version until it is told otherwise.
	return slices.ContainsFunc(a.Triggers, func(was engine.Trigger) bool {
		isInOtherVersion := func(t engine.Trigger) bool {
			t.Version = was.Version
			return t == was
		}
		return slices.ContainsFunc(b.Triggers, isInOtherVersion) && !slices.Contains(b.Triggers, was)
	})
}

func mutates(requirement *Requirement) bool {
	return slices.ContainsFunc(requirement.Webhook.Triggers, func(t engine.Trigger) bool { return t.Type == engine.RuleMutate })
}

// noteMove keeps old, if the edit that replaces it is a move.
func (s *Store) noteMove(id engine.PolicyID, old *Record, next *Requirement, meta *kube.Meta) {
	if old == nil || old.Requirement == nil || old.UID != meta.UID || s.config.NoStatuses || !isMove(old.Requirement, next) {
		return
	}
	version := kube.VersionNumber(meta.ResourceVersion) // With 0, the new version runs at once.
	kept := s.moves[id]
	if len(kept) == maxEarlier {
		kept = kept[:maxEarlier-1]
	}
	s.moves[id] = append(kept, earlier{old.Policy, old.Requirement, version})
	if kind := slices.Index(mutatingKinds[:], id.Kind); kind >= 0 && (mutates(old.Requirement) || mutates(next)) {
		s.seenMoves[kind] = version
	}
}

// endMove forgets a policy's earlier versions, and lets it share its requirement again.
func (s *Store) endMove(id engine.PolicyID, record *Record) {
	delete(s.moves, id)
	s.requirements.remove(record.Requirement)
	record.Requirement, _ = s.requirements.add(requirementOf(record.Policy, record.Created))
}

// Registration returns the requirements that the webhooks must serve, and the text for the mutating ones' paths.
func (s *Store) Registration() (requirements []*Requirement, seenMoves string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var left []*Requirement
	for _, versions := range s.moves {
		for _, version := range versions {
			left = append(left, version.requirement)
		}
	}
	slices.SortFunc(left, byKey)
	return slices.Concat(s.requirements.list(), slices.Compact(left)), s.seenMoves.String()
}

// view is all that chooses among the versions of a moving policy.
type view struct {
	failurePolicy engine.FailurePolicy
	hasConditions bool
	seenMoves     string
}

// maxViews is several times the webhooks that can differ in their view.
const maxViews = 32

func (s *Store) onRoute(options engine.Options, seenMoves string) *engine.Set {
	v := view{options.FailurePolicy, options.Route.ClusterConditions || options.Route.NamespaceConditions, seenMoves}
	s.mu.Lock()
	defer s.mu.Unlock()
	if set := s.views[v]; set != nil {
		return set
	}
	set, seen := s.all, parseSeenMoves(seenMoves)
	for id, versions := range s.moves {
		kind := slices.Index(mutatingKinds[:], id.Kind)
		isInForce := func(e earlier) bool {
			if seenMoves != "" {
				return kind >= 0 && e.until > seen[kind]
			}
			return e.requirement.Webhook.FailurePolicy == v.failurePolicy && (e.requirement.Only.Name != "") == v.hasConditions
		}
		if i := slices.IndexFunc(versions, isInForce); i >= 0 {
			set = set.With(versions[i].policy)
		}
	}
	if len(s.views) == maxViews {
		clear(s.views)
	}
	s.views[v] = set
	return set
}
