package store

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// upsert compiles a policy, unless only its status or labels have changed.
func (s *Store) upsert(source *Source, meta *kube.Meta, object json.RawMessage) {
	if source.IsException() && !s.config.ExceptionNamespaces.Has(meta.Namespace) {
		return
	}
	id := source.id(meta.Key())
	record := &Record{Source: source, Key: meta.Key(), UID: meta.UID, Generation: meta.Generation, SeenAt: kube.VersionNumber(meta.ResourceVersion)}
	record.readStatus(object)
	history := kube.HistoryOf(object)
	record.Created, record.Changed = history.Created, history.Written
	_, record.Unreported = meta.Labels[unreportedLabel]
	record.digest = digestOf(meta)

	defer s.lockTenants(id)()
	if source.IsException() && !s.followExpiry(id, meta) {
		return
	}
	s.mu.Lock()
	old := s.records[id]
	unchanged := old != nil && old.digest == record.digest
	if unchanged {
		old.Ready, old.Permitted, old.LastRun = record.Ready, record.Permitted, record.LastRun
	}
	endsMove := unchanged && s.moves[id] != nil && old.isRolledOut()
	if endsMove {
		s.endMove(id, old)
		s.publish()
	}
	s.mu.Unlock()
	if endsMove {
		s.config.RequirementsChanged()
	}
	if unchanged {
		s.config.RecordChanged(id)
		return
	}

	s.compile(id, record, object)
	if record.Problem != nil {
		s.config.Log.Error("a stored policy does not run in full", "kind", id.Kind, "policy", id.String(), "problem", record.Problem.Message)
	}
	s.replace(id, record, meta)
}

const (
	unreportedLabel = "reports.kyverno.io/disabled"
	priorityLabel   = "polex.kyverno.io/priority"
)

// digestOf changes when a policy must be compiled again. An annotation chooses the controller rules, and does not change the generation.
func digestOf(meta *kube.Meta) [sha256.Size]byte {
	_, isUnreported := meta.Labels[unreportedLabel]
	return sha256.Sum256(fmt.Append(nil, meta.UID, meta.Generation, meta.Annotations, isUnreported, meta.Labels[priorityLabel]))
}

// replace puts a record in place or, with nil, removes one.
func (s *Store) replace(id engine.PolicyID, record *Record, meta *kube.Meta) {
	var policy, oldPolicy *engine.Policy
	var requirement Requirement
	if record != nil && record.Policy != nil {
		if record.Requirement == nil { // A tenant's has been worked out for its share.
			record.Requirement = new(requirementOf(record.Policy, record.Created))
		}
		policy, requirement = record.Policy, *record.Requirement
	}
	s.mu.Lock()
	old, wasMoving := s.records[id], s.moves[id] != nil
	// A relist can bring an edit and its status at once.
	if policy == nil || record.isRolledOut() || (old != nil && old.UID != record.UID) {
		delete(s.moves, id)
	}
	var added, removed bool
	if policy == nil {
		s.all = s.all.Without(id)
	} else {
		if !record.isRolledOut() {
			s.noteMove(id, s.affordable(id, old), &requirement, meta)
		}
		if s.moves[id] != nil {
			// No earlier registration covers this requirement, so the status waits for one that has seen the move.
			requirement.key += fmt.Sprint(id, meta.ResourceVersion)
		}
		s.all = s.all.With(policy)
		added = s.requirements.add(record, requirement)
	}
	if old != nil && old.Requirement != nil {
		oldPolicy, removed = old.Policy, s.requirements.remove(old.Placement)
	}
	s.records[id] = record
	if record == nil {
		delete(s.records, id)
	}
	s.publish()
	s.mu.Unlock()

	if added || removed || wasMoving {
		s.config.RequirementsChanged()
	}
	s.config.Replaced(id, oldPolicy, policy)
	s.config.RecordChanged(id)
}
