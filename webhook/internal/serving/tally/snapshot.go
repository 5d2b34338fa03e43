package tally

import (
	"cmp"
	"slices"
	"time"

	"github.com/stile-policy/stile/engine"
)

// Snapshot is the totals of each policy.
type Snapshot struct {
	// Since is when counting began.
	Since time.Time
	// Policies are in the order of their namespaces and names.
	Policies []Policy
}

// Policy is the totals of one policy, through all its versions.
type Policy struct {
	ID engine.PolicyID
	// Matches counts the reviews in which it had a result, and the runs of its rules that write objects.
	// Failures and Errors count those of them with such a result. WouldDeny counts those that
	// it let through only because it audits, or because the server is a shadow.
	Matches, Failures, Errors, WouldDeny uint64
	// LastMatch is zero if there was none.
	LastMatch time.Time
	// CPU is estimated from samples. It leaves out the time spent waiting.
	CPU time.Duration
}

// Snapshot gives the totals of each policy in set, which may be nil. Exceptions and bindings are left out.
func (t *Tally) Snapshot(set *engine.Set) Snapshot {
	snapshot := Snapshot{Since: t.since}
	if set == nil {
		return snapshot
	}
	snapshot.Policies = make([]Policy, 0, set.Len())
	for policy := range set.All() {
		if !policy.Traits().IsAttachment {
			snapshot.Policies = append(snapshot.Policies, t.totalsOf(policy.ID()))
		}
	}
	slices.SortFunc(snapshot.Policies, func(a, b Policy) int {
		return cmp.Or(cmp.Compare(a.ID.Namespace, b.ID.Namespace), cmp.Compare(a.ID.Name, b.ID.Name), cmp.Compare(a.ID.Kind, b.ID.Kind), cmp.Compare(a.ID.Group, b.ID.Group))
	})
	return snapshot
}

// totalsOf takes the lock for one policy, so that no review waits for them all.
func (t *Tally) totalsOf(id engine.PolicyID) Policy {
	t.mu.Lock()
	defer t.mu.Unlock()
	a := t.accounts[id]
	if a == nil {
		return Policy{ID: id}
	}
	totals := Policy{ID: id, Matches: a.matches, Failures: a.failures, Errors: a.errors, WouldDeny: a.wouldDeny, CPU: a.cpu}
	if a.matches > 0 {
		totals.LastMatch = time.Unix(0, a.lastMatch)
	}
	return totals
}
