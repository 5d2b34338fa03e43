package store

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"unique"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/kube"
	"github.com/stile-policy/stile/webhook/internal/policycheck"
)

// upsert compiles a policy, unless only its status or labels have changed.
func (s *Store) upsert(source *Source, meta *kube.Meta, object json.RawMessage) {
	if source.IsException() && !s.config.ExceptionNamespaces.Has(meta.Namespace) {
		return
	}
	id := source.id(meta.Key())
	record := &Record{Source: source, Key: meta.Key(), UID: meta.UID, Generation: meta.Generation}
	record.Version, record.Ready = readStatus(object)
	// An annotation chooses the controller rules, and does not change the generation.
	record.digest = sha256.Sum256(fmt.Append(nil, meta.UID, meta.Generation, meta.Annotations))

	s.mu.Lock()
	old := s.records[id]
	unchanged := old != nil && old.digest == record.digest
	if unchanged {
		old.Ready = record.Ready
	}
	if unchanged && old.Ready.ObservedGeneration == old.Generation {
		s.endMove(id, old.policy)
		s.publish()
	}
	s.mu.Unlock()
	if unchanged {
		s.config.RecordChanged(id)
		return
	}

	checked := policycheck.Compile(object)
	if record.Problem = checked.Problem(); record.Problem != nil {
		s.config.Log.Error("a stored policy does not run in full", "kind", id.Kind, "policy", id.String(), "problem", record.Problem.Message)
	}
	s.replace(id, record, checked.Policy)
}

// readStatus finds the Ready condition, which the CEL kinds call WebhookConfigured. A status that cannot be read has none.
func readStatus(object json.RawMessage) (version string, ready Condition) {
	var policy struct {
		APIVersion string
		Status     struct {
			Conditions      []Condition
			ConditionStatus struct{ Conditions []Condition }
		}
	}
	_ = json.Unmarshal(object, &policy)
	version = unique.Make(path.Base(policy.APIVersion)).Value()
	for _, c := range append(policy.Status.Conditions, policy.Status.ConditionStatus.Conditions...) {
		if c.Type == "Ready" || c.Type == "WebhookConfigured" {
			return version, Condition{"Ready", unique.Make(c.Status).Value(), unique.Make(c.Reason).Value(), c.Message, c.ObservedGeneration}
		}
	}
	return version, Condition{}
}

// replace puts a record and its policy in place. Either may be nil.
func (s *Store) replace(id engine.PolicyID, record *Record, policy *engine.Policy) {
	var demand Demand
	if policy != nil {
		demand = demandOf(policy)
	}
	s.mu.Lock()
	var added, removed bool
	if policy != nil {
		record.policy = policy
		record.Demand, added = s.demands.add(demand)
	}
	s.noteMove(id, s.records[id], record)
	if s.put(id, policy); record != nil && record.Ready.ObservedGeneration == record.Generation {
		s.endMove(id, policy) // A relist can bring the edit and its status at once.
	}
	if old := s.records[id]; old != nil && old.Demand != nil {
		removed = s.demands.remove(old.Demand)
	}
	if s.records[id] = record; record == nil {
		delete(s.records, id)
	}
	s.publish()
	s.mu.Unlock()

	if added || removed {
		s.config.DemandsChanged()
	}
	s.config.RecordChanged(id)
}
