package jobs

import (
	"context"
	"slices"
	"time"

	"github.com/stile-policy/stile/webhook/internal/background/ledger"
	"github.com/stile-policy/stile/webhook/internal/background/metawatch"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// longestLookBack keeps a policy that no leader has served, and that was never ready, from acting on all that has happened since it came.
const longestLookBack = 24 * time.Hour

// begin asks for the sweep that a new version needs, and returns the time from which its triggers count.
func (l *leader) begin(p *policy) kube.Stamp {
	for _, e := range l.failed.AllOf(p.id) {
		if e.Key.Name == failedSweep {
			l.sweeps.Offer(sweepKey{p.id, e.Key.Trigger}, sweep{}, 0)
		}
	}
	owed, _ := l.failed.Get(ledger.Key{Policy: p.id, Name: owedCatchUp})
	return earlier(owed.Since, l.sweepFor(p))
}

func (l *leader) sweepFor(p *policy) kube.Stamp {
	plan := &l.plan
	record, _ := l.Env.Policies.Record(p.id)
	done := kube.StampAt(plan.inherited)
	switch {
	case plan.isStarted:
		l.sweeps.Offer(sweepKey{policy: p.id}, sweep{causes: existing | policyChanged, since: p.changed}, 0)
		return p.changed
	case record.Ready.Status != "True" && (plan.inherited.IsZero() || record.Ready.Reason == store.MissingPermissions): // Nobody has carried it out.
		l.sweeps.Offer(sweepKey{policy: p.id}, sweep{causes: existing | periodic | recheck, since: p.changed}, 0)
		return earlier(later(p.changed, kube.StampAt(time.Now().Add(-longestLookBack))), inheritedSince(p, plan.inherited))
	case plan.inherited.IsZero(): // There was no earlier leader, so another engine has carried it out up to now.
		l.sweeps.Offer(sweepKey{policy: p.id}, sweep{causes: existing | periodic | recheck, since: p.changed}, 0)
		return later(p.changed, kube.StampAt(time.Now().Add(-clockSlack)))
	case p.changed.After(done):
		l.sweeps.Offer(sweepKey{policy: p.id}, sweep{causes: existing | periodic | policyChanged, since: p.changed}, 0)
	default:
		l.sweeps.Offer(sweepKey{policy: p.id}, sweep{causes: takeover | recheck}, 0)
	}
	return inheritedSince(p, plan.inherited)
}

// inheritedSince is from when the last leader may have left the policy's work undone, or zero if there was none.
func inheritedSince(p *policy, doneUntil time.Time) kube.Stamp {
	if doneUntil.IsZero() {
		return kube.Stamp{}
	}
	return later(p.created, kube.StampAt(doneUntil))
}

func later(a, b kube.Stamp) kube.Stamp {
	if a.After(b) {
		return a
	}
	return b
}

// catchUp attaches each policy to the resources that are listed, with the writes that it has missed.
func (l *leader) catchUp(ctx context.Context, watched []kube.Served) {
	for id, state := range l.plan.policies { // Only this goroutine replaces the map.
		for _, served := range watched {
			since, isBehind := state.behind[served.Resource]
			if !isBehind {
				continue
			}
			l.plan.mu.Lock()
			objects, isListed := l.triggers.WrittenAfter(served.Resource, since)
			state.attached[served.Resource] = state.attached[served.Resource] || isListed
			l.plan.mu.Unlock()
			if !isListed {
				continue
			}
			l.putMissed(ctx, state.policy, &served, objects, since)
			l.plan.mu.Lock()
			delete(l.plan.policies[id].behind, served.Resource)
			l.plan.mu.Unlock()
		}
	}
}

func (l *leader) putMissed(ctx context.Context, p *policy, served *kube.Served, objects []metawatch.Object, since kube.Stamp) {
	for _, object := range objects {
		t := task{trigger: served.Reference(object.Key, object.UID), causes: missed, since: object.Written}
		isNew := object.Created.After(since)
		if isNew {
			t.causes, t.since = missed|created, object.Created
		}
		if !isNew || object.IsEdited {
			t.causes |= updated
		}
		if p.namespaces == nil || !served.Namespaced || slices.Contains(p.namespaces, object.Key.Namespace) {
			l.putBehind(ctx, taskKey{p.id, object.UID}, t)
		}
	}
}
