package store

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"time"
	"unique"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cluster/policycheck"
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
	record.Created, record.Changed, record.Unreported = history.Created, history.Written, hasKey(meta.Labels, "reports.kyverno.io/disabled")
	// An annotation chooses the controller rules, and does not change the generation.
	record.digest = sha256.Sum256(fmt.Append(nil, meta.UID, meta.Generation, meta.Annotations, record.Unreported))

	s.mu.Lock()
	old := s.records[id]
	unchanged := old != nil && old.digest == record.digest
	if unchanged {
		old.Ready, old.Permitted, old.LastRun = record.Ready, record.Permitted, record.LastRun
	}
	hasArrived := unchanged && s.moves[id] != nil && old.hasArrived()
	if hasArrived {
		s.endMove(id, old)
		s.publish()
	}
	s.mu.Unlock()
	if hasArrived {
		s.config.RequirementsChanged()
	}
	if unchanged {
		s.config.RecordChanged(id)
		return
	}

	checked := policycheck.Compile(object)
	if record.Problem = checked.Problem(); record.Problem != nil {
		s.config.Log.Error("a stored policy does not run in full", "kind", id.Kind, "policy", id.String(), "problem", record.Problem.Message)
	}
	record.Policy = checked.Policy
	s.replace(id, record, meta)
}

func hasKey(labels map[string]string, key string) bool {
	_, has := labels[key]
	return has
}

// WebhookConfigured is the message of a policy in CEL that is ready.
const WebhookConfigured = "Webhook configured."

// readStatus finds the Ready condition, which the CEL kinds call WebhookConfigured. A status that cannot be read has none.
func (r *Record) readStatus(object json.RawMessage) {
	var policy struct {
		APIVersion string
		Status     struct {
			Conditions      []Condition
			ConditionStatus struct {
				Ready      bool
				Conditions []Condition
			}
			LastExecutionTime time.Time
		}
	}
	_ = json.Unmarshal(object, &policy)
	shared := func(text string) string { return unique.Make(text).Value() }
	r.Version, r.LastRun = shared(path.Base(policy.APIVersion)), policy.Status.LastExecutionTime.Unix()
	for _, c := range append(policy.Status.Conditions, policy.Status.ConditionStatus.Conditions...) {
		switch c.Type {
		case "Ready", "WebhookConfigured":
			r.Ready = Condition{"Ready", shared(c.Status), shared(c.Reason), shared(c.Message), c.ObservedGeneration}
		case "RBACPermissionsGranted":
			if r.Permitted = shared(c.Message); policy.Status.ConditionStatus.Ready && r.Ready.Type == "" {
				r.Ready = Condition{"Ready", "True", "Succeeded", WebhookConfigured, c.ObservedGeneration} // It needs none.
			}
		}
	}
}

// replace puts a record in place or, with nil, removes one.
func (s *Store) replace(id engine.PolicyID, record *Record, meta *kube.Meta) {
	var policy, oldPolicy *engine.Policy
	var requirement Requirement
	if record != nil && record.Policy != nil {
		policy, requirement = record.Policy, requirementOf(record.Policy, record.Created)
	}
	s.mu.Lock()
	old, wasMoving := s.records[id], s.moves[id] != nil
	// A relist can bring an edit and its status at once.
	if policy == nil || record.hasArrived() || (old != nil && old.UID != record.UID) {
		delete(s.moves, id)
	}
	var added, removed bool
	if policy == nil {
		s.all = s.all.Without(id)
	} else {
		if !record.hasArrived() {
			s.noteMove(id, old, &requirement, meta)
		}
		if s.moves[id] != nil {
			// No earlier registration covers this requirement, so the status waits for one that has seen the move.
			requirement.key += fmt.Sprint(id, meta.ResourceVersion)
		}
		s.all = s.all.With(policy)
		record.Requirement, added = s.requirements.add(requirement)
	}
	if old != nil && old.Requirement != nil {
		oldPolicy, removed = old.Policy, s.requirements.remove(old.Requirement)
	}
	if s.records[id] = record; record == nil {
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
