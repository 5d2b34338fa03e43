package manager

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/events"
	"github.com/stile-policy/stile/webhook/internal/background/policyreport"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/kindmatch"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/serving/server"
)

const manyResults, maxAsides = 100, 2

// Decided implements [server.Observer]. It writes nothing, and never waits.
// A request that passes only rules which a scan also runs costs it no allocation.
func (m *Manager) Decided(d server.Decision) {
	if d.Outcome == server.Exempt {
		return
	}
	isForEvents := m.env.Events != nil && (d.HasFailures || m.env.Settings().GenerateSuccessEvents || (m.exceptions.count.Load() > 0 && d.Result.Count(engine.StatusSkip) > 0))
	isForReports := m.reports != nil && (d.Outcome == server.Mutated || (d.Outcome == server.Allowed && d.Phase == server.Validating && m.unscanned.count.Load() > 0))
	if !isForEvents && !isForReports {
		return
	}
	request := d.Request.Summary()
	if request.DryRun {
		return
	}
	named := request.Object
	object := kube.Reference{APIVersion: named.APIVersion, Kind: request.Kind, Namespace: named.Namespace, Name: cmp.Or(named.Name, request.Name), UID: named.UID}
	results, isDenied := d.Rules(), d.Outcome == server.Denied
	if isForEvents {
		m.aside(len(results), func() { m.recordEvents(object, isDenied, results) })
	}
	if isForReports && request.Subresource == "" && request.Operation != engine.Delete {
		m.noteResults(d, object, results)
	}
}

// aside lets the reply go first, if there are so many results that the work on them takes milliseconds.
// When no place is free it holds up the reply, which bounds the results that are kept.
func (m *Manager) aside(results int, do func()) {
	if results <= manyResults || !m.asides.TryAcquire(1) {
		do()
		return
	}
	go func() {
		defer m.asides.Release(1)
		defer m.env.Recover()
		do()
	}()
}

// Refused implements [server.Observer].
func (*Manager) Refused(int) {}

// recordEvents speaks of the policies, since the object may never be stored.
func (m *Manager) recordEvents(object kube.Reference, isDenied bool, results []engine.RuleResult) {
	troubled := map[*engine.Policy]bool{}
	for _, result := range results {
		troubled[result.Policy] = troubled[result.Policy] || result.Status == engine.StatusFail || result.Status == engine.StatusError
	}
	for i := range results {
		result := &results[i]
		topic := events.Topic{Component: "admission", Reason: events.Violation, Action: events.Passed, Rule: result.Rule}
		switch {
		case result.Denies:
			topic.Action = events.Blocked
		case isDenied:
			continue
		case result.Status == engine.StatusSkip:
			if result.Exceptions != nil {
				m.recordExemption(object, result)
			}
			continue
		case result.Status == engine.StatusPass:
			topic.Reason = events.Applied
			if result.Type == engine.RuleMutate {
				topic.Action = events.Mutated
			}
			if troubled[result.Policy] || !m.env.Events.Wants(topic.Action) {
				continue
			}
		}
		if result.Status == engine.StatusError {
			topic.Reason = events.Failed
		}
		if record, exists := m.env.Policies.Record(result.Policy.ID()); exists {
			topic.About = record.Reference()
			m.env.Events.Record(topic, object, events.Verdict(object, result.Rule, string(result.Status), result.PublicMessage()))
		}
	}
}

// recordExemption tells the policy, and each exception, that a rule was skipped.
func (m *Manager) recordExemption(object kube.Reference, result *engine.RuleResult) {
	message := fmt.Sprintf("%s was exempted from %s by the exception %s", object, path.Join(result.Policy.ID().String(), result.Rule), result.Exceptions[0])
	for _, id := range append([]engine.PolicyID{result.Policy.ID()}, result.Exceptions...) {
		if record, exists := m.env.Policies.Record(id); exists {
			topic := events.Topic{About: record.Reference(), Component: "admission", Reason: events.Skipped, Action: events.Passed, Rule: result.Rule}
			m.env.Events.Record(topic, object, message)
		}
	}
}

// noteResults copies all that it needs of d.
func (m *Manager) noteResults(d server.Decision, object kube.Reference, results []engine.RuleResult) {
	// A mutation that changes nothing now may be the one that an earlier request made.
	isNews := func(result *engine.RuleResult) bool {
		return (result.Type != engine.RuleMutate || result.Status == engine.StatusPass) && !m.reports.IsScanned(result)
	}
	var note func([]policyreport.Entry)
	switch {
	case object.Name == "" && d.Outcome == server.Mutated:
		generateName, patch := d.Request.GenerateName(), d.Result.Patch()
		note = func(entries []policyreport.Entry) { m.reports.NoteUnnamed(object, generateName, patch, entries) }
	case object.Name != "" && kindmatch.IsReported(object.Group(), object.Kind):
		review, isMutation := bytes.Clone(d.Review), d.Phase != server.Validating
		note = func(entries []policyreport.Entry) {
			m.results.add(&reviewResults{object: object, entries: entries, review: review, isMutation: isMutation})
		}
	default:
		return
	}
	m.aside(len(results), func() {
		var entries []policyreport.Entry
		for i := range results {
			if isNews(&results[i]) {
				entries = append(entries, policyreport.EntryOf(&results[i]))
			}
		}
		if entries != nil {
			note(entries)
		}
	})
}

func hasUnscannedValidation(requirement *store.Requirement) bool {
	return slices.ContainsFunc(requirement.Webhook.Triggers, func(t engine.Trigger) bool {
		return t.Type == engine.RuleValidate && (requirement.Scanned == nil || kindmatch.IsWildcard(t))
	})
}

// policySet can be counted without a lock.
type policySet struct {
	count atomic.Int64
	mu    sync.Mutex
	ids   map[engine.PolicyID]bool
}

func (p *policySet) set(id engine.PolicyID, isMember bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ids == nil {
		p.ids = map[engine.PolicyID]bool{}
	}
	delete(p.ids, id)
	if isMember {
		p.ids[id] = true
	}
	p.count.Store(int64(len(p.ids)))
}
