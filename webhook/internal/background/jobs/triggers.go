package jobs

import (
	"context"
	"slices"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/generate"
	"github.com/stile-policy/stile/webhook/internal/background/metawatch"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// triggerChanged queues a task for each policy that matches the object, or has generated for it.
func (l *leader) triggerChanged(ctx context.Context, served *kube.Served, object metawatch.Object, meta *kube.Meta, isNew bool) {
	defer l.Env.Recover()
	operation, why, whyIfOwn, since := engine.Update, updated, updatedByJob, object.Written
	if isNew {
		// After a break in the watch it may have been edited too, and a sweep from that time would not see it as new.
		operation, why, whyIfOwn, since = engine.Create, created, createdByJob, object.Created
	}
	var lineage *work.Lineage
	if l.Writer.Wrote(served.Resource, meta) {
		why, lineage = whyIfOwn, l.Writer.LineageAt(work.PlaceOf(served.Resource, object.Key))
	}
	ids := l.synchronizedBy(object.UID)
	if request, err := work.RequestFor(served, operation, work.Outline(served, meta)); err == nil {
		matched := l.Env.Match(ctx, l.table.all.Load(), request, engine.Options{})
		for _, result := range matched {
			ids = append(ids, result.Policy.ID())
		}
	}
	isQueued := map[engine.PolicyID]bool{}
	for _, id := range ids {
		if !isQueued[id] && l.plan.isTriggeredBy(id, served.Resource) {
			isQueued[id] = true
			l.put(ctx, taskKey{id, object.UID}, task{trigger: served.Reference(object.Key, object.UID), causes: why, since: since, lineage: lineage})
		}
	}
}

func (l *leader) triggerGone(ctx context.Context, served *kube.Served, object metawatch.Object) {
	trigger := served.Reference(object.Key, object.UID)
	for key := range l.sources.readersWhere(func(key taskKey, _ []source) bool { return key.triggerUID == object.UID }) {
		l.noteSources(key, trigger, nil)
	}
	for _, id := range l.synchronizedBy(object.UID) {
		l.put(ctx, taskKey{id, object.UID}, task{trigger: trigger, causes: recheck})
	}
}

// synchronizedBy lists the policies that keep objects in step for a trigger.
func (l *leader) synchronizedBy(triggerUID string) (ids []engine.PolicyID) {
	for _, m := range l.index.Of(triggerUID) {
		if p := l.table.synchronizing(m.Owner); p != nil && !slices.Contains(ids, p.id) {
			ids = append(ids, p.id)
		}
	}
	return ids
}

func (l *leader) drifted(ctx context.Context, m generate.Object) bool {
	p := l.table.synchronizing(m.Owner)
	if p == nil {
		return false
	}
	l.putAfter(ctx, l.restores.delay(m.Place()), taskKey{p.id, m.Trigger.UID}, task{trigger: m.Trigger, causes: drifted})
	return true
}

func (l *leader) putAfter(ctx context.Context, delay time.Duration, key taskKey, t task) {
	isDelayed := delay != 0 && l.delayed.Offer(key, t, delay)
	if !isDelayed {
		l.put(ctx, key, t)
	}
}

// putBehind lets the namespace's new triggers go first. Much of what a leader catches up with has been done already.
func (l *leader) putBehind(ctx context.Context, key taskKey, t task) {
	isDelayed := l.delayed.Offer(key, t, 0)
	if !isDelayed {
		l.put(ctx, key, t)
	}
}

// put never waits for a namespace's tasks, since its caller is a watch that all namespaces share.
func (l *leader) put(ctx context.Context, key taskKey, t task) {
	if tenantOf(key, t) == "" {
		l.tasks.Put(ctx, key, t) // No tenant makes such triggers, and the watch loses nothing by waiting.
		return
	}
	isQueued := l.tasks.Offer(key, t, 0)
	if !isQueued {
		l.leaveToSweep(key, t, "triggers", time.Second)
	}
}

func (l *leader) generatedListed() {
	for _, p := range l.table.list() {
		if slices.ContainsFunc(p.jobs, func(j job) bool { return j.Synchronize }) {
			l.sweeps.Offer(sweepKey{policy: p.id}, sweep{causes: recheck}, 0)
		}
	}
}
