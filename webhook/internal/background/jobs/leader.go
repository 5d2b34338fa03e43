package jobs

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/generate"
	"github.com/stile-policy/stile/webhook/internal/background/metawatch"
	"github.com/stile-policy/stile/webhook/internal/background/queue"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const (
	// One namespace can fill half of each. A sweep finds what does not fit.
	maxTasks   = 20_000
	maxDelayed = 10_000
	// maxPolicies is far above what a cluster holds.
	maxPolicies = 100_000
)

// leader is the state of one term of leadership. All of it is derived from the cluster.
type leader struct {
	*Controller
	triggers *metawatch.Watcher
	index    *generate.Index
	sources  sources
	plan     watchPlan

	tasks *queue.Queue[taskKey, task]
	// delayed has the tasks that have failed, are throttled or were missed, until their time comes.
	delayed  *queue.Queue[taskKey, task]
	sweeps   *queue.Queue[sweepKey, sweep]
	removals *queue.Queue[generate.Owner, removal]
	// restores throttles the restoring of an object, and ownWrites what the jobs' own writes to one set off.
	restores, ownWrites throttle
}

// Lead follows the triggers and the generated objects until ctx ends. Each note is an earlier leader's [Controller.Progress].
func (c *Controller) Lead(ctx context.Context, notes []string) {
	inherited, err := inherit(notes, time.Now())
	if err != nil {
		c.Env.Log.Warn("an earlier leader's progress cannot be read, so triggers from before now may not be caught up with", "error", err)
	}
	l := &leader{
		Controller: c, sources: sources{readers: map[taskKey]reader{}, counts: map[source]int{}}, plan: newWatchPlan(inherited.DoneUntil),
		tasks:   queue.New(queue.Config[taskKey, task]{Tenant: tenantOf, Places: cmp.Or(c.MaxTasks, maxTasks), Merge: mergeTasks}),
		delayed: queue.New(queue.Config[taskKey, task]{Tenant: tenantOf, Places: maxDelayed, Merge: mergeTasks}),
		sweeps:  queue.New(queue.Config[sweepKey, sweep]{Tenant: sweepKey.tenant, Places: maxPolicies, Merge: mergeSweeps}),
		removals: queue.New(queue.Config[generate.Owner, removal]{
			Tenant: func(owner generate.Owner, _ removal) string { return owner.Namespace }, Places: 2 * maxRemovals,
		}),
	}
	l.triggers = metawatch.New(c.Env.Client, metawatch.Handler{Changed: l.triggerChanged, Gone: l.triggerGone, Listed: func(kube.Resource) { l.replan() }}, c.Env.Log)
	l.index = generate.NewIndex(generate.IndexConfig{
		Client: c.Env.Client, Writer: c.Writer, Exists: c.table.exists, Drifted: l.drifted, Listed: l.generatedListed, Learned: l.replan, Log: c.Env.Log,
	}, inherited.resources())
	c.leader.Store(l)
	defer c.leader.Store(nil)

	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() { l.tasks.Run(ctx, workers, l.work) })
	group.Go(func() {
		l.delayed.Run(ctx, workers, func(ctx context.Context, key taskKey, t task) { l.tasks.PutLast(ctx, key, t) })
	})
	group.Go(func() { l.sweeps.Run(ctx, queue.Workers{Shared: 2, Spare: 4}, l.sweep) })
	group.Go(func() { l.removals.Run(ctx, queue.Workers{Shared: 1, Spare: 4}, l.remove) })
	group.Go(func() {
		for loop.Sleep(ctx, c.Interval) {
			for _, p := range c.table.list() {
				l.sweeps.Offer(sweepKey{policy: p.id}, sweep{causes: periodic | recheck}, 0)
			}
		}
	})
	l.keepPlanning(ctx)
}

// triggerChanged queues a task for each policy that matches the object, or has generated for it.
func (l *leader) triggerChanged(ctx context.Context, served *kube.Served, object metawatch.Object, meta *kube.Meta, isNew bool) {
	defer l.Env.Recover()
	operation, why, whyIfOwn, since := engine.Update, updated, updatedByJob, object.Written
	if isNew {
		// After a break in the watch it may have been edited too, and a sweep from that time would not see it as new.
		operation, why, whyIfOwn, since = engine.Create, created, createdByJob, object.Created
	}
	var delay time.Duration
	if l.Writer.Wrote(served.Resource, meta) {
		why, delay = whyIfOwn, l.ownWrites.delay(work.PlaceOf(served.Resource, object.Key))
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
			l.putAfter(ctx, delay, taskKey{id, object.UID}, task{trigger: served.Reference(object.Key, object.UID), causes: why, since: since})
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
