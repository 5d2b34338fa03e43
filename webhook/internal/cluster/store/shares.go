package store

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/cluster/policycheck"
	"github.com/stile-policy/stile/webhook/internal/cluster/share"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// A namespaced policy runs if there is room when it arrives, and otherwise gets a stand-in, so the limits hold at
// every moment. Then [Store.rebalance] gives the room to the oldest, and reads again those that may now run.

const (
	// recordBytes is for a policy's record, its claim, its placement, and its entries in the set and the watch.
	recordBytes = 1536
	// partBytes is for the entries of one shared part.
	partBytes = 96
)

func claimOf(policy *engine.Policy, requirement *Requirement, created kube.Stamp) *share.Claim {
	digest := sha256.Sum256([]byte(requirement.key))
	own := engine.SharedPart{Key: [16]byte(digest[:]), Bytes: requirement.bytes}
	parts := append(policy.SharedParts(), own)
	bytes := policy.Size() + own.Bytes + recordBytes + len(parts)*partBytes
	return &share.Claim{ID: policy.ID(), Created: created.Second, Bytes: int64(bytes), Parts: parts}
}

// CheckShare says why there is no room for a policy that is being written.
func (s *Store) CheckShare(policy *engine.Policy) error {
	if policy.ID().Namespace == "" {
		return nil
	}
	// A requirement's key may have the time of creation, which the claim must match when it is stored.
	record, isStored := s.Record(policy.ID())
	if !isStored {
		record.Created = kube.StampAt(time.Now())
	}
	claim := claimOf(policy, new(requirementOf(policy, record.Created)), record.Created)
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ledger.Check(claim)
}

// TenantBytes is what the namespaced policies that run are charged.
func (s *Store) TenantBytes() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return int(s.ledger.Granted())
}

// lockTenants makes changes to namespaced policies one at a time, which also bounds the memory of compiling them.
func (s *Store) lockTenants(id engine.PolicyID) (unlock func()) {
	if id.Namespace == "" {
		return func() {}
	}
	s.tenantsMu.Lock()
	return s.tenantsMu.Unlock
}

// compile fills in a record's policy, or a stand-in if there is no room for it.
func (s *Store) compile(id engine.PolicyID, record *Record, object json.RawMessage) {
	checked := policycheck.Compile(object)
	record.Policy, record.Problem, record.Requirement = checked.Policy, checked.Problem(), nil
	if id.Namespace == "" {
		return
	}
	if record.Policy == nil {
		s.release(id)
		return
	}
	record.Requirement = new(requirementOf(record.Policy, record.Created))
	claim := claimOf(record.Policy, record.Requirement, record.Created)
	s.mu.Lock()
	refusal := s.ledger.Put(claim)
	s.mu.Unlock()
	if refusal != (share.Refusal{}) {
		record.standIn(refusal)
	}
	s.unbalanced.Raise()
}

func (r *Record) standIn(refusal share.Refusal) {
	r.Problem, r.Requirement = &policycheck.Problem{Reason: "Failed", Message: refusal.Message}, nil
	switch {
	case r.Policy == nil:
	case refusal.IsWide:
		r.Policy = r.Policy.WideStandIn(refusal.Message)
	default:
		r.Policy = r.Policy.StandIn(refusal.Message)
	}
}

func (s *Store) release(id engine.PolicyID) {
	s.mu.Lock()
	s.ledger.Remove(id)
	s.mu.Unlock()
	s.unbalanced.Raise()
}

// remove forgets a policy that has been deleted.
func (s *Store) remove(id engine.PolicyID) {
	defer s.lockTenants(id)()
	s.forget(id)
}

// forget is for a caller that has locked the tenants.
func (s *Store) forget(id engine.PolicyID) {
	if id.Namespace != "" {
		s.cancelExpiry(id)
	}
	s.release(id)
	s.replace(id, nil, nil)
}

// keepBalanced rebalances after changes, until ctx ends.
func (s *Store) keepBalanced(ctx context.Context) {
	const rest = 100 * time.Millisecond // A plan sorts every claim, so a burst of changes shares one.
	var backoff loop.Backoff
	for s.unbalanced.Wait(ctx) && loop.Sleep(ctx, rest) {
		if s.Current() == nil {
			continue // Each list ends with a rebalance.
		}
		if err := s.rebalance(ctx); err == nil {
			backoff.Reset()
		} else if backoff.Wait(ctx) {
			s.config.Log.Warn("a policy that has room again could not be read, and will be tried again", "error", err)
			s.unbalanced.Raise()
		}
	}
}

// rebalance takes the room from policies that older ones need, and then runs those.
func (s *Store) rebalance(ctx context.Context) error {
	s.balanceMu.Lock()
	defer s.balanceMu.Unlock()
	for _, id := range s.evict() {
		if err := s.restore(ctx, id); err != nil {
			s.unbalanced.Raise()
			return err
		}
	}
	return nil
}

// evict returns the policies that have room for more than they keep.
func (s *Store) evict() (waiting []engine.PolicyID) {
	s.tenantsMu.Lock()
	defer s.tenantsMu.Unlock()
	s.mu.Lock()
	refuse, waiting := s.ledger.Plan()
	for id, refusal := range refuse {
		s.ledger.Refuse(id, refusal)
	}
	s.mu.Unlock()
	for id, refusal := range refuse {
		record, _ := s.Record(id)
		record.standIn(refusal)
		s.config.Log.Error("a stored policy does not run in full", "kind", id.Kind, "policy", id.String(), "problem", refusal.Message)
		s.replaceInPlace(id, &record)
	}
	return waiting
}

// restore reads a policy again, since the store keeps no source. If that has changed, the watch will bring it.
func (s *Store) restore(ctx context.Context, id engine.PolicyID) error {
	was, exists := s.Record(id)
	if !exists {
		return nil
	}
	object, err := s.config.Client.Do(ctx, kube.Call{Path: was.Path()})
	if kube.IsNotFound(err) {
		return nil
	}
	var read kube.Object
	if err != nil || json.Unmarshal(object, &read) != nil {
		return errors.Join(errors.New("cannot read "+was.Path()), err)
	}
	defer s.lockTenants(id)()
	record, exists := s.Record(id)
	if exists && record.digest == digestOf(&read.Meta) {
		s.compile(id, &record, object)
		s.replaceInPlace(id, &record)
	}
	return nil
}

// replaceInPlace is for a record whose stored policy has not changed.
func (s *Store) replaceInPlace(id engine.PolicyID, record *Record) {
	s.replace(id, record, &kube.Meta{UID: record.UID, ResourceVersion: strconv.FormatUint(record.SeenAt, 10)})
}

// affordable gives the version to keep for a move. The old versions of namespaced policies have a tenth
// of the limit on top of it, and each namespace a little in any case. Past that, a stand-in is kept.
func (s *Store) affordable(id engine.PolicyID, old *Record) *Record {
	const forAnyNamespace = 64 << 10
	if id.Namespace == "" || old == nil || old.Policy == nil {
		return old
	}
	all, own := old.Policy.Size(), old.Policy.Size()
	for moving, versions := range s.moves {
		for _, version := range versions {
			if moving.Namespace != "" {
				all += version.policy.Size()
			}
			if moving.Namespace == id.Namespace {
				own += version.policy.Size()
			}
		}
	}
	if int64(all) <= s.config.Shares.All/10 || own <= forAnyNamespace {
		return old
	}
	small := *old
	small.standIn(share.Refusal{Message: "no room in memory for this policy's last version, which applies until its edit is registered"})
	small.Requirement = old.Requirement // Its webhooks stay as they are.
	if small.Policy == nil {
		return nil
	}
	return &small
}
