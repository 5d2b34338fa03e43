package jobs

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/metawatch"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/k8s/kindmatch"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// watchPlan says which watches the leader runs for which policies.
type watchPlan struct {
	changed loop.Signal
	// inherited is the time up to which the last leader had done everything, or zero.
	inherited time.Time
	// floor keeps a first leader from claiming, for the next one, a past that another engine has dealt with.
	floor time.Time

	mu        sync.Mutex
	policies  map[engine.PolicyID]*planned
	isStarted bool
	// doneUntil only grows.
	doneUntil time.Time
}

type planned struct {
	policy *policy
	// attached are the resources whose changes set the policy off.
	attached map[kube.Resource]bool
	// behind are those whose objects are still to be searched for the writes since a time, which no watch has shown to the policy.
	behind map[kube.Resource]kube.Stamp
}

func newWatchPlan(inherited time.Time) watchPlan {
	floor := inherited
	if floor.IsZero() {
		floor = time.Now().Add(-2 * clockSlack)
	}
	return watchPlan{changed: loop.NewSignal(), inherited: inherited, floor: floor, doneUntil: inherited, policies: map[engine.PolicyID]*planned{}}
}

// replan never blocks. A nil leader has no plan.
func (l *leader) replan() {
	if l != nil {
		l.plan.changed.Raise()
	}
}

func (p *watchPlan) isTriggeredBy(id engine.PolicyID, resource kube.Resource) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.policies[id] != nil && p.policies[id].attached[resource]
}

// keepPlanning starts and stops the watches of triggers, generated objects and sources as the policies change.
func (l *leader) keepPlanning(ctx context.Context) {
	var sourceWatches metawatch.Group[source]
	defer sourceWatches.Stop()
	defer l.index.Stop()
	defer l.triggers.Stop()
	l.replan()
	for l.plan.changed.Wait(ctx) {
		catalog := l.Env.Discovery.Current()
		if catalog == nil {
			continue // ClusterChanged tells of the first one.
		}
		policies := l.table.list()
		triggers := l.adopt(policies, catalog)
		l.planRemovals(policies, catalog)
		l.forgetFailures()
		for key, trigger := range l.sources.readersWhere(func(key taskKey, _ []source) bool { return l.table.get(key.policy) == nil }) {
			l.sources.set(key, trigger, nil)
		}
		l.triggers.Watch(ctx, triggers)
		l.index.Watch(ctx, l.synchronized(policies, catalog))
		sourceWatches.Keep(ctx, l.sources.toWatch(), l.watchSource)
		l.catchUp(ctx, triggers)
		loop.Sleep(ctx, 20*time.Millisecond) // A burst of changes becomes one more round.
	}
}

// adopt notes what each new version of a policy must catch up with, and returns the resources to watch for triggers.
func (l *leader) adopt(policies []*policy, catalog *kube.Catalog) (watched []kube.Served) {
	plan := &l.plan
	plan.mu.Lock()
	defer plan.mu.Unlock()
	next := make(map[engine.PolicyID]*planned, len(policies))
	isNew := map[engine.PolicyID]bool{}
	for _, p := range policies {
		old := cmp.Or(plan.policies[p.id], new(planned))
		state := &planned{p, map[kube.Resource]bool{}, map[kube.Resource]kube.Stamp{}}
		// A kind that has only now appeared can have had no objects before the work was last all done.
		since := later(p.changed, later(kube.StampAt(plan.doneUntil), kube.StampAt(plan.floor)))
		if old.policy != p {
			since, isNew[p.id] = l.begin(p), true
		}
		for _, served := range kindmatch.Resources(p.triggersOf((*job).followed), catalog) {
			resource := served.Resource
			state.attached[resource] = old.attached[resource]
			if oldSince, isBehind := old.behind[resource]; isBehind {
				state.behind[resource] = oldSince
			} else if old.policy != p || !old.attached[resource] {
				state.behind[resource] = since
			}
			if !slices.ContainsFunc(watched, func(s kube.Served) bool { return s.Resource == resource }) {
				watched = append(watched, served)
			}
		}
		next[p.id] = state
	}
	if len(isNew) > 0 { // A new version may mend what has failed.
		l.requests.Hurry(func(id engine.PolicyID) bool { return isNew[id] })
	}
	plan.policies, plan.isStarted = next, true
	return l.Env.Listable(watched)
}

// followed are the triggers whose objects the leader must know.
func (j *job) followed() []engine.Trigger {
	if j.Synchronize {
		return j.Triggers
	}
	return j.watched
}

// synchronized lists the resources whose generated objects must be watched.
func (l *leader) synchronized(policies []*policy, catalog *kube.Catalog) (resources []kube.Resource) {
	for _, p := range policies {
		for i := range p.jobs {
			if p.jobs[i].Synchronize {
				resources = append(resources, l.resourcesOf(&p.jobs[i], catalog)...)
			}
		}
	}
	return slices.DeleteFunc(resources, func(r kube.Resource) bool { return l.Env.Granted().Forbids(r, "list") })
}

// resourcesOf lists what a job may have generated. If it does not say, that is all that any job is known to have.
func (l *leader) resourcesOf(j *job, catalog *kube.Catalog) (resources []kube.Resource) {
	if j.Writes == nil {
		return l.index.Learned()
	}
	for _, served := range kindmatch.Resources(j.Writes, catalog) {
		resources = append(resources, served.Resource)
	}
	return resources
}
