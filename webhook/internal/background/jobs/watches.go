package jobs

import (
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

// plan says which watches the leader runs for which policies.
type plan struct {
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
	// owed are those whose objects are still to be searched for writes after a time.
	owed map[kube.Resource]kube.Stamp
}

func newPlan(inherited time.Time) plan {
	floor := inherited
	if floor.IsZero() {
		floor = time.Now().Add(-2 * clockSlack)
	}
	return plan{changed: loop.NewSignal(), inherited: inherited, floor: floor, doneUntil: inherited, policies: map[engine.PolicyID]*planned{}}
}

// replan never blocks. A nil leader has no plan.
func (l *leader) replan() {
	if l != nil {
		l.plan.changed.Raise()
	}
}

func (p *plan) isAttached(id engine.PolicyID, resource kube.Resource) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.policies[id] != nil && p.policies[id].attached[resource]
}

func (l *leader) keepPlanning(ctx context.Context) {
	var sourceWatches metawatch.Group[source]
	defer sourceWatches.Stop()
	defer l.index.Stop()
	defer l.triggers.Stop()
	const gather = 20 * time.Millisecond
	for l.replan(); l.plan.changed.Wait(ctx); loop.Sleep(ctx, gather) {
		catalog := l.Env.Discovery.Current()
		if catalog == nil {
			continue
		}
		policies := l.table.list()
		triggers := l.adopt(policies, catalog)
		for _, j := range l.table.takeRemovals() {
			l.removals.Offer(j.owner, removalTask{job: j, resources: l.resourcesOf(&j, catalog)}, 0)
		}
		for key, trigger := range l.sources.readersWhere(func(key taskKey, _ []source) bool { return l.table.get(key.policy) == nil }) {
			l.sources.set(key, trigger, nil)
		}
		l.triggers.Watch(ctx, triggers)
		l.index.Watch(ctx, l.synchronized(policies, catalog))
		sourceWatches.Keep(ctx, l.sources.toWatch(), l.watchSource)
		l.catchUp(ctx, triggers)
	}
}

// adopt notes what each new version of a policy is owed, and returns the resources to watch for triggers.
func (l *leader) adopt(policies []*policy, catalog *kube.Catalog) (watched []kube.Served) {
	plan := &l.plan
	plan.mu.Lock()
	defer plan.mu.Unlock()
	next := make(map[engine.PolicyID]*planned, len(policies))
	for _, p := range policies {
		old, state := plan.policies[p.id], &planned{p, map[kube.Resource]bool{}, map[kube.Resource]kube.Stamp{}}
		if old == nil {
			old = new(planned)
		}
		// A kind that has only now come within reach can have had no objects before the work was last all done.
		since := later(p.changed, later(kube.StampAt(plan.doneUntil), kube.StampAt(plan.floor)))
		if old.policy != p {
			since = l.begin(p)
		}
		for _, served := range kindmatch.Resources(p.triggersOf((*job).followed), catalog) {
			resource := served.Resource
			owed, isOwed := old.owed[resource]
			if state.attached[resource] = old.attached[resource]; isOwed {
				state.owed[resource] = owed
			} else if old.policy != p || !old.attached[resource] {
				state.owed[resource] = since
			}
			if !slices.ContainsFunc(watched, func(s kube.Served) bool { return s.Resource == resource }) {
				watched = append(watched, served)
			}
		}
		next[p.id] = state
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

// begin asks for the sweep that a new version needs, and returns the time from which its triggers count.
func (l *leader) begin(p *policy) kube.Stamp {
	plan := &l.plan
	record, _ := l.Env.Policies.Record(p.id)
	done := kube.StampAt(plan.inherited)
	switch {
	case plan.isStarted:
		l.sweeps.Offer(p.id, sweep{causes: existing | policyChanged, since: p.changed}, 0)
		return p.changed
	case record.Ready.Status != "True": // No leader has yet been able to carry it out.
		l.sweeps.Offer(p.id, sweep{causes: existing | routine | recheck, since: p.changed}, 0)
		return later(p.changed, kube.StampAt(time.Now().Add(-longestCatchUp)))
	case plan.inherited.IsZero(): // Another engine has, up to now.
		l.sweeps.Offer(p.id, sweep{causes: existing | routine | recheck, since: p.changed}, 0)
		return later(p.changed, kube.StampAt(time.Now().Add(-clockSlack)))
	case p.changed.After(done):
		l.sweeps.Offer(p.id, sweep{causes: existing | routine | policyChanged, since: p.changed}, 0)
	default:
		l.sweeps.Offer(p.id, sweep{causes: takeover | recheck}, 0)
	}
	return later(p.created, done)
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
			since, isOwed := state.owed[served.Resource]
			if !isOwed {
				continue
			}
			l.plan.mu.Lock()
			objects, isListed := l.triggers.WrittenAfter(served.Resource, since)
			state.attached[served.Resource] = state.attached[served.Resource] || isListed
			if l.plan.mu.Unlock(); !isListed {
				continue
			}
			l.putMissed(ctx, state.policy, &served, objects, since)
			l.plan.mu.Lock()
			delete(l.plan.policies[id].owed, served.Resource)
			l.plan.mu.Unlock()
		}
	}
}

func (l *leader) putMissed(ctx context.Context, p *policy, served *kube.Served, objects []metawatch.Object, since kube.Stamp) {
	for _, object := range objects {
		t := task{trigger: served.Reference(object.Key, object.UID), causes: updated, since: object.Written}
		if object.Created.After(since) {
			if t.causes, t.since = created, object.Created; object.Written.Second > object.Created.Second {
				t.causes |= updated
			}
		}
		if t.causes |= missed; p.namespaces == nil || !served.Namespaced || slices.Contains(p.namespaces, object.Key.Namespace) {
			l.tasks.Put(ctx, taskKey{p.id, object.UID}, t)
		}
	}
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
