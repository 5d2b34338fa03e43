package store

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// A move is an edit that puts a policy on another webhook, as a change from Fail to Ignore does. The API
// server calls the new webhook only once the leader has registered it, and until then the old one. So the
// store keeps the old version, and its webhook stays registered, until the status has caught up with the edit.
//
// A validation may run twice, so each validating webhook runs the version that belongs to it.
// A mutation may not. So a mutating webhook's path says which moves its configuration was written
// after, and all the calls for one request, which come from one configuration, run the same version.

// Sets are the policies that requests are judged by.
type Sets struct {
	All *engine.Set
	// OnRoute is nil unless a move is under way. It gives the set for one webhook,
	// whose path may have the text that [Store.Registration] gave.
	OnRoute func(options engine.Options, seenMoves string) *engine.Set
}

// mutatingKinds are the kinds of policy that can mutate, in the order that [seenMoves] has.
var mutatingKinds = [...]string{"ClusterPolicy", "Policy", "MutatingPolicy", "NamespacedMutatingPolicy"}

// seenMoves has the resourceVersion of each kind's last move. In a webhook's path it reads as "812-0-790-0".
// One number would not do: each kind has a watch of its own, which may lag.
type seenMoves [len(mutatingKinds)]uint64

func (m seenMoves) String() string {
	var parts []string
	for _, version := range m {
		parts = append(parts, strconv.FormatUint(version, 10))
	}
	return strings.Join(parts, "-")
}

// parseSeenMoves undoes String. A number that is missing or malformed is 0, which is before every move.
func parseSeenMoves(text string) (m seenMoves) {
	parts := strings.Split(text, "-")
	for i := range min(len(m), len(parts)) {
		m[i], _ = strconv.ParseUint(parts[i], 10, 64)
	}
	return m
}

// oldVersion is a policy as it was before a move.
type oldVersion struct {
	policy    *engine.Policy
	placement *Placement
	// until is the resourceVersion of the move.
	until uint64
}

// maxOldVersions bounds the versions that are kept of a policy that moves faster than it is registered.
const maxOldVersions = 4

// moves has the old versions of each policy whose move is not over, the oldest first.
type moves map[engine.PolicyID][]oldVersion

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
	if len(kept) == maxOldVersions {
		kept = kept[:maxOldVersions-1]
	}
	s.moves[id] = append(kept, oldVersion{old.Policy, old.Placement, version})
	if kind := slices.Index(mutatingKinds[:], id.Kind); kind >= 0 && (mutates(old.Requirement) || mutates(next)) {
		s.seenMoves[kind] = version
	}
}

// endMove forgets a policy's old versions, and lets it share its requirement again.
func (s *Store) endMove(id engine.PolicyID, record *Record) {
	delete(s.moves, id)
	s.requirements.remove(record.Placement)
	s.requirements.add(record, requirementOf(record.Policy, record.Created))
}

// Registration returns the placements that the webhooks must serve, and the text for the mutating ones' paths.
func (s *Store) Registration() (placements []*Placement, seenMoves string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	isServed := map[*Placement]bool{}
	for _, requirement := range s.requirements {
		for _, placement := range requirement.placements {
			isServed[placement] = true
		}
	}
	for _, versions := range s.moves {
		for _, version := range versions {
			isServed[version.placement] = true
		}
	}
	return slices.SortedFunc(maps.Keys(isServed), func(a, b *Placement) int {
		return cmp.Or(byKey(a.Requirement, b.Requirement), strings.Compare(a.Namespace, b.Namespace))
	}), s.seenMoves.String()
}

// route is all of a webhook that chooses among the versions of a policy.
type route struct {
	failurePolicy engine.FailurePolicy
	hasConditions bool
	seenMoves     string
}

// maxRoutes is several times the routes that can be in use at once.
const maxRoutes = 32

// onRoute gives all the policies, with an old version in place of each one that the webhook does not know to have moved.
func (s *Store) onRoute(options engine.Options, seenMoves string) *engine.Set {
	r := route{options.FailurePolicy, options.Route.ClusterConditions || options.Route.NamespaceConditions, seenMoves}
	s.mu.Lock()
	defer s.mu.Unlock()
	if set := s.setsByRoute[r]; set != nil {
		return set
	}
	set, seen := s.all, parseSeenMoves(seenMoves)
	for id, versions := range s.moves {
		kind := slices.Index(mutatingKinds[:], id.Kind)
		isInForce := func(e oldVersion) bool {
			if seenMoves != "" {
				return kind >= 0 && e.until > seen[kind]
			}
			return e.placement.Webhook.FailurePolicy == r.failurePolicy && (e.placement.Only.Name != "") == r.hasConditions
		}
		if i := slices.IndexFunc(versions, isInForce); i >= 0 {
			set = set.With(versions[i].policy)
		}
	}
	if len(s.setsByRoute) == maxRoutes {
		clear(s.setsByRoute)
	}
	s.setsByRoute[r] = set
	return set
}
