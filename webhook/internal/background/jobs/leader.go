package jobs

import (
	"cmp"
	"context"
	"sync"

	"github.com/stile-policy/stile/webhook/internal/background/generate"
	"github.com/stile-policy/stile/webhook/internal/background/journal/followup"
	"github.com/stile-policy/stile/webhook/internal/background/ledger"
	"github.com/stile-policy/stile/webhook/internal/background/metawatch"
	"github.com/stile-policy/stile/webhook/internal/background/queue"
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

// leader is the state of one term of leadership. All of it is derived from the cluster, the journal and the ledger.
type leader struct {
	*Controller
	books
	requests *followup.Follower
	triggers *metawatch.Watcher
	index    *generate.Index
	sources  sources
	plan     watchPlan

	tasks *queue.Queue[taskKey, task]
	// delayed has the tasks that have failed, are throttled or were missed, until their time comes.
	delayed    *queue.Queue[taskKey, task]
	sweeps     *queue.Queue[sweepKey, sweep]
	removals   *queue.Queue[ledger.Key, removal]
	restores   throttle
	generating locks
}

// Lead follows the triggers and the generated objects until ctx ends. Each note is an earlier leader's [Controller.Progress].
func (c *Controller) Lead(ctx context.Context, notes []string) {
	inherited, err := inherit(notes)
	if err != nil {
		c.Env.Log.Warn("an earlier leader's progress cannot be read, so triggers from before now may not be caught up with", "error", err)
	}
	books, isOpen := c.openBooks(ctx)
	if !isOpen {
		return
	}
	l := &leader{
		Controller: c, books: books, sources: sources{readers: map[taskKey]reader{}, counts: map[source]int{}}, plan: newWatchPlan(inherited.DoneUntil),
		tasks:   queue.New(queue.Config[taskKey, task]{Tenant: tenantOf, Places: cmp.Or(c.MaxTasks, maxTasks), Merge: mergeTasks}),
		delayed: queue.New(queue.Config[taskKey, task]{Tenant: tenantOf, Places: maxDelayed, Merge: mergeTasks}),
		sweeps:  queue.New(queue.Config[sweepKey, sweep]{Tenant: sweepKey.tenant, Places: maxPolicies, Merge: mergeSweeps}),
		removals: queue.New(queue.Config[ledger.Key, removal]{
			Tenant: func(rule ledger.Key, _ removal) string { return rule.Policy.Namespace }, Places: 2 * maxPolicies,
		}),
	}
	l.triggers = metawatch.New(c.Env.Client, metawatch.Handler{Changed: l.triggerChanged, Gone: l.triggerGone, Listed: func(kube.Resource) { l.replan() }}, c.Env.Log)
	l.index = generate.NewIndex(generate.IndexConfig{
		Client: c.Env.Client, Writer: c.Writer, Exists: c.table.exists, Drifted: l.drifted, Listed: l.generatedListed, Learned: l.replan, Log: c.Env.Log,
		Groups: c.Env.Policies.Groups(),
	}, resourcesNamed(inherited.Generated))
	l.requests = l.newFollower()
	c.leader.Store(l)
	defer c.leader.Store(nil)
	defer l.closeBooks(ctx)

	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() { l.keepSaving(ctx) })
	group.Go(func() { l.requests.Run(ctx) })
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
			_ = c.Store.DeleteStrayParts(ctx) // The next round tries again.
		}
	})
	l.keepPlanning(ctx)
}
