package migrate

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
)

const (
	// skew is how far the clocks of Stile and the API server may differ.
	skew = time.Second
	// maxHeld bounds the decisions, and the requests, that are in memory.
	maxHeld = 1_000_000
	// maxCandidates bounds the requests that one decision can be about.
	maxCandidates = 256
)

var errTooMany = fmt.Errorf("the logs have more than %d records to pair: give those of a shorter time", maxHeld)

// RequestCounts says what came of comparing the two logs.
type RequestCounts struct {
	Decisions int `json:"decisions"`
	// Same and Different count requests.
	Same      int `json:"same"`
	Different int `json:"different"`
	// RefusedByOthers are requests whose refusal by something else hides Kyverno's verdict.
	RefusedByOthers int `json:"refusedByOthers"`
	// MutatedFirst are requests that Kyverno changed before the shadow saw them.
	MutatedFirst int `json:"mutatedFirst"`
	// Unpaired are decisions that fit no request, or several that ended differently.
	Unpaired int `json:"unpaired"`
	// Outside are decisions from before or after the audit log.
	Outside int `json:"outside"`
}

// span is the time that a log covers.
type span struct{ first, last time.Time }

func (s *span) include(t time.Time) {
	if s.first.IsZero() || t.Before(s.first) {
		s.first = t
	}
	if t.After(s.last) {
		s.last = t
	}
}

func (s *span) overlaps(start, end time.Time) bool {
	return !start.After(s.last.Add(skew)) && !end.Before(s.first.Add(-skew))
}

type pairing struct {
	*check
	decisions       []*decision
	byKey           map[requestKey][]*decision
	requests        []*request
	seen            map[string]bool
	decided, logged span
}

func (c *check) compareRequests(ctx context.Context) {
	c.Requests = new(RequestCounts)
	p := &pairing{check: c, byKey: map[requestKey][]*decision{}, seen: map[string]bool{}}
	for _, log := range c.DecisionLogs {
		c.readLog(ctx, log, "decision", p.addDecision)
	}
	slices.SortStableFunc(p.decisions, func(a, b *decision) int { return a.time.Compare(b.time) })
	for _, d := range p.decisions {
		p.byKey[d.key] = append(p.byKey[d.key], d)
	}
	for _, log := range c.AuditLogs {
		c.readLog(ctx, log, "audit event", p.addEvent)
	}
	c.Requests.Decisions = len(p.decisions)
	for _, d := range p.decisions {
		p.pair(d)
	}
	for _, r := range p.requests {
		p.compare(r)
	}
	p.weigh()
}

func (p *pairing) addDecision(text []byte) (bool, error) {
	d, err := decisionOf(text)
	if d == nil {
		return false, err
	}
	if len(p.decisions) == maxHeld {
		return true, errTooMany
	}
	p.decisions = append(p.decisions, d)
	p.decided.include(d.time)
	return true, nil
}

// addEvent keeps a request only if a decision can be about it, or Kyverno denied it while the shadow ran.
func (p *pairing) addEvent(text []byte) (bool, error) {
	var event auditEvent
	if err := json.Unmarshal(text, &event); err != nil || event.AuditID == "" {
		return false, err
	}
	p.logged.include(event.RequestReceivedTimestamp)
	p.logged.include(event.StageTimestamp)
	r := p.requestOf(&event)
	if r == nil {
		return true, nil
	}
	id := r.id + r.start.String() // A client may choose its auditID.
	if p.seen[id] {
		return true, nil
	}
	isKept, near := r.denied && p.decided.overlaps(r.start, r.end), p.byKey[r.key]
	first, _ := slices.BinarySearchFunc(near, r.start.Add(-skew), func(d *decision, t time.Time) int { return d.time.Compare(t) })
	for _, d := range near[first:] {
		if d.time.After(r.end.Add(skew)) {
			break
		}
		// A generated name is known to only one side, and a collection's deletion has none.
		if (d.name == r.name || d.name == "" || r.name == "") && len(d.candidates) <= maxCandidates {
			d.candidates, isKept = append(d.candidates, r), true
		}
	}
	if isKept && len(p.requests) == maxHeld {
		return true, errTooMany
	}
	if isKept {
		p.requests, p.seen[id] = append(p.requests, r), true
	}
	return true, nil
}

// pair chooses among several requests only if Kyverno did the same to all, so that the choice cannot matter.
func (p *pairing) pair(d *decision) {
	if len(d.candidates) == 0 && !p.logged.overlaps(d.time, d.time) {
		p.Requests.Outside++
		return
	}
	if len(d.candidates) == 0 || len(d.candidates) > maxCandidates || slices.ContainsFunc(d.candidates, func(r *request) bool { return r.verdict != d.candidates[0].verdict }) {
		p.Requests.Unpaired++
		for _, r := range d.candidates {
			r.isAmbiguous = true
		}
		if d.outcome == "denied" || d.outcome == "mutated" {
			p.say(Unchecked, ofRequests, describe(d.key, d.name, d.time), "Stile would have %s it, and %d requests in the audit log fit", d.outcome, len(d.candidates))
		}
		return
	}
	chosen := d.candidates[max(0, slices.IndexFunc(d.candidates, func(r *request) bool { return r.find(d.phase, d.outcome) == nil }))]
	chosen.decisions = append(chosen.decisions, d)
}

// find takes "" for any phase.
func (r *request) find(phase, outcome string) *decision {
	for _, d := range r.decisions {
		if d.outcome == outcome && (phase == "" || d.phase == phase) {
			return d
		}
	}
	return nil
}

func describe(key requestKey, name string, at time.Time) string {
	what := strings.TrimSpace(path.Join(key.resource, key.subresource) + " " + path.Join(key.namespace, name))
	return fmt.Sprintf("%s by %q at %s", what, key.user, at.UTC().Format(time.RFC3339))
}

func (p *pairing) compare(r *request) {
	denial, mutation := r.find("", "denied"), r.find("", "mutated")
	f := Finding{Level: Different, Area: ofRequests, Subject: describe(r.key, r.name, r.start) + ", auditID " + r.id}
	switch {
	case r.denied && denial != nil:
	case r.denied && (r.isAmbiguous || r.deniedEarly):
		p.say(Unchecked, ofRequests, f.Subject, "Kyverno denied it before the shadow judged it, or among requests that cannot be told apart")
		return
	case r.denied: // The shadow logs every denial, whatever it samples.
		f.Message, f.Explanation = "Kyverno denied it, and Stile logged no denial", []string{"Kyverno: " + r.denial}
		if r.decisions == nil {
			f.Remedy = "see that the logs of all of Stile's replicas are given, and that they lost no decisions"
		}
	case r.decisions == nil:
		return
	case r.isHidden:
		p.Requests.RefusedByOthers++
		return
	case denial != nil:
		f.Message, f.Explanation = "Kyverno admitted it, and Stile would have denied it", denial.rules
	case mutation != nil && r.mutatedBefore:
		f.Message = "Stile would have changed what Kyverno had already mutated: they differ, or the mutation is not idempotent"
	case mutation != nil && !r.mutatedAfter:
		f.Message = "Kyverno did not mutate it, and Stile would have"
	case mutation == nil && r.mutatedAfter && r.find("mutate", "allowed") != nil:
		f.Message = "Kyverno mutated it, and Stile would not have"
	}
	if f.Message != "" {
		p.Requests.Different++
		p.add(f)
		return
	}
	p.Requests.Same++
	if r.mutatedBefore {
		p.Requests.MutatedFirst++
	}
}

func (p *pairing) weigh() {
	counts := p.Requests
	switch {
	case counts.Same+counts.Different == 0:
		p.say(Unchecked, ofRequests, "the logs", "no request could be compared: they must cover the same time, with writes audited at the level Metadata or above")
	case 2*counts.Unpaired > counts.Decisions-counts.Outside:
		p.say(Unchecked, ofRequests, "the logs", "%d of %d decisions could not be paired with a request", counts.Unpaired, counts.Decisions-counts.Outside)
	}
	if !slices.ContainsFunc(p.decisions, func(d *decision) bool { return d.outcome != "denied" }) {
		p.say(Note, ofRequests, "the decision log", "it has only denials, so no mutation is compared: set decisionLog.samplePercent")
	}
	if counts.MutatedFirst > 0 {
		p.say(Note, ofRequests, "mutations", "Kyverno mutated %d requests before the shadow saw them: Stile would change them no further, which does not show that it would make the same change", counts.MutatedFirst)
	}
}
