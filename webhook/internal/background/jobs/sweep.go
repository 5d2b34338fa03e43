package jobs

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/generate"
	"github.com/stile-policy/stile/webhook/internal/background/ledger"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/k8s/kindmatch"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// sweepKey is a policy, and unless it is "", the one namespace whose triggers are meant.
type sweepKey struct {
	policy    engine.PolicyID
	namespace string
}

func (k sweepKey) tenant(sweep) string { return cmp.Or(k.policy.Namespace, k.namespace) }

// sweep is a reason to go through all of a policy's triggers.
type sweep struct {
	causes cause
	// since is as for a task. With catchesUp, the triggers written after it are run again.
	since     kube.Stamp
	catchesUp bool
	failures  int
}

func mergeSweeps(a, b sweep) sweep {
	return sweep{a.causes | b.causes, earlier(a.since, b.since), a.catchesUp || b.catchesUp, min(a.failures, b.failures)}
}

// leaveToSweep has a sweep of its namespace find a task that has no room in the queue of that name.
func (l *leader) leaveToSweep(key taskKey, t task, queueName string, delay time.Duration) {
	l.Env.Dropped(queueName)
	s := sweep{causes: t.causes&(existing|periodic|takeover) | recheck, since: t.since, catchesUp: t.causes.has(written)}
	l.sweeps.Offer(sweepKey{key.policy, t.trigger.Namespace}, s, delay)
}

// sweep hands its tasks over one at a time, so that a trigger that has just come never waits behind them.
func (l *leader) sweep(ctx context.Context, key sweepKey, s sweep) {
	defer l.Env.Recover()
	id := key.policy
	p := l.table.get(id)
	if p == nil {
		return
	}
	failureKey := ledger.Key{Policy: id, Trigger: key.namespace, Name: failedSweep}
	if owed, isOwed := l.failed.Get(failureKey); isOwed {
		s = mergeSweeps(s, sweep{owed.Causes, owed.Since, owed.CatchesUp, s.failures})
	}
	tasks := map[string]task{}
	if err := l.findTriggers(ctx, p, key.namespace, s, tasks); ctx.Err() != nil {
		return
	} else if err != nil {
		l.warnings.Do(func() { l.Env.Log.Warn("a policy's triggers cannot be listed", "policy", id.String(), "error", err) })
		s.failures++
		if l.noteFailure(key.tenant(s), failureKey, s.failures, failure{Message: err.Error(), Causes: s.causes, Since: s.since, CatchesUp: s.catchesUp}) {
			s = sweep{failures: s.failures}
		}
		l.sweeps.Offer(key, s, l.retryDelay(s.failures))
		return
	}
	l.addKnownTriggers(p, key.namespace, s, tasks)
	for uid, t := range tasks {
		l.tasks.PutLast(ctx, taskKey{id, uid}, t)
		delete(tasks, uid)
	}
	if ctx.Err() == nil {
		l.failed.Delete(failureKey)
	}
}

// addKnownTriggers adds those that have synchronized objects, or have had them, and those whose work keeps failing.
func (l *leader) addKnownTriggers(p *policy, only string, s sweep, tasks map[string]task) {
	add := func(trigger kube.Reference) {
		if only != "" && only != trigger.Namespace {
			return
		}
		t := tasks[trigger.UID]
		if t.trigger.Name == "" {
			t.trigger = trigger
		}
		t.causes |= s.causes&policyChanged | recheck
		tasks[trigger.UID] = t
	}
	for _, m := range l.index.Where(func(o *generate.Object) bool { return p.synchronizes(o.Owner) }) {
		add(m.Trigger)
	}
	for _, e := range l.made.AllOf(p.id) {
		add(e.Note.Trigger)
	}
	for _, e := range l.failed.AllOf(p.id) {
		if e.Key.Name == failedTask {
			add(e.Note.Trigger)
		}
	}
}

// findTriggers lists the metadata of the kinds that the sweep is about, and keeps the objects that match.
func (l *leader) findTriggers(ctx context.Context, p *policy, only string, s sweep, tasks map[string]task) error {
	triggers := p.triggersOf(func(j *job) []engine.Trigger {
		switch {
		case j.Existing && s.causes.has(existing|periodic|takeover):
			return j.Triggers
		case s.catchesUp || (j.Synchronize && s.causes.has(periodic|takeover)):
			return j.watched
		}
		return nil
	})
	for _, served := range kindmatch.Resources(triggers, l.Env.Discovery.Current()) {
		namespaces := []string{""}
		switch {
		case only != "" && !served.Namespaced:
			continue
		case only != "":
			namespaces = []string{only}
		case served.Namespaced && p.namespaces != nil:
			namespaces = p.namespaces
		}
		for _, namespace := range namespaces {
			err := l.Env.Client.Pages(ctx, kube.Selection{Resource: served.Resource, Namespace: namespace, MetadataOnly: true}, func(item json.RawMessage) error {
				var object kube.Object
				err := json.Unmarshal(item, &object)
				if err == nil && l.matches(ctx, p, &served, &object.Meta) {
					uid := object.Meta.UID
					tasks[uid] = s.taskFor(p, served.Reference(object.Meta.Key(), uid), kube.HistoryOf(item), l.triggers.IsEdited(served.Resource, uid))
				}
				return err
			}, ctx.Err)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// taskFor needs isEdited from the watch, since an update in the second of the creation leaves no trace in the history.
func (s *sweep) taskFor(p *policy, trigger kube.Reference, history kube.History, isEdited bool) task {
	t := task{trigger: trigger, causes: s.causes, since: s.since}
	if history.Created.After(p.changed) {
		t.causes |= createdAfterPolicy
	}
	switch before := (kube.Stamp{Second: s.since.Second}); {
	case !s.catchesUp:
	case history.Created.After(before):
		t.causes |= created | missed
		if isEdited || history.Written.Second > history.Created.Second {
			t.causes |= updated
		}
	case history.Written.After(before):
		t.causes |= updated | missed
	}
	return t
}

func (l *leader) matches(ctx context.Context, p *policy, served *kube.Served, meta *kube.Meta) bool {
	outline := work.Outline(served, meta)
	return slices.ContainsFunc([]engine.Operation{engine.Create, engine.Update}, func(operation engine.Operation) bool {
		request, err := work.RequestFor(served, operation, outline)
		return err == nil && len(l.Env.Match(ctx, l.Env.Policies.Current().All, request, engine.Options{Only: p.id})) > 0
	})
}
