package jobs

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/generate"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

type taskKey struct {
	policy     engine.PolicyID
	triggerUID string
}

// task is the need to run one policy for one trigger.
type task struct {
	// trigger has no name if a generated object's labels are all that is known of it.
	trigger kube.Reference
	causes  cause
	// since is the write behind the task. The leader's progress may not pass it until the task is done.
	// It is zero if the next leader would find the work by itself.
	since    kube.Stamp
	failures int
	// isBlocked is set while it waits for a permission.
	isBlocked bool
	done      map[string]bool
}

// tenantOf says whose turn a task takes. What a tenant's objects set off is the tenant's, even if a cluster policy does it.
func tenantOf(key taskKey, t task) string { return cmp.Or(key.policy.Namespace, t.trigger.Namespace) }

// mergeTasks starts afresh, since what was done for the one may not do for the other.
func mergeTasks(a, b task) task {
	if b.trigger.Name == "" && a.trigger.Name != "" {
		b.trigger = a.trigger
	}
	return task{trigger: b.trigger, causes: a.causes | b.causes, since: earlier(a.since, b.since), failures: min(a.failures, b.failures)}
}

// earlier takes the zero stamp for none.
func earlier(a, b kube.Stamp) kube.Stamp {
	if a == (kube.Stamp{}) || (b != (kube.Stamp{}) && a.After(b)) {
		return b
	}
	return a
}

// work runs a task, and after a failure queues it for another try.
func (l *leader) work(ctx context.Context, key taskKey, t task) {
	defer l.Env.Recover()
	p := l.table.get(key.policy)
	if p == nil {
		return
	}
	if t.done == nil {
		t.done = map[string]bool{}
	}
	err := l.reconcile(ctx, p, key, &t)
	if err == nil || ctx.Err() != nil {
		return
	}
	t.failures, t.isBlocked = t.failures+1, kube.IsUnauthorized(err)
	delay := retryDelay(err, t.failures)
	if delay == 0 {
		l.Env.Dropped("failed_jobs")
	} else if isQueued := l.delayed.Offer(key, t, delay); !isQueued {
		l.leaveToSweep(key, t, "retries", time.Minute)
	}
}

// reconcile reads the trigger as it is now, and runs each job that has reason to.
func (l *leader) reconcile(ctx context.Context, p *policy, key taskKey, t *task) error {
	served, err := l.Env.Served(ctx, t.trigger.APIVersion, t.trigger.Kind)
	if err != nil {
		return err
	}
	generated := l.index.Of(key.triggerUID)
	object, meta, err := l.fetch(ctx, served, t.trigger)
	if err != nil {
		return err
	}
	ctx, release, err := l.Env.Limits.Hold(ctx, object)
	defer release()
	if err != nil {
		return err
	}
	r := l.newRun(p, t.trigger, t.done)
	if object == nil {
		l.noteSources(key, t.trigger, nil)
		for i := range p.jobs {
			s := r.newStep(&p.jobs[i], t.causes, generated)
			err = cmp.Or(err, r.finish(ctx, s.job, s.prune(ctx, triggerDeleted, nil)))
		}
		return err
	}
	r.trigger = served.Reference(meta.Key(), meta.UID)
	r.request = func(operation engine.Operation) (*engine.Request, error) {
		return work.RequestFor(served, operation, object)
	}
	causes := t.causes
	isLeftOut, err := l.isLeftOut(ctx, served, meta)
	switch {
	case err != nil:
		return err
	case isLeftOut:
		causes &= recheck | drifted | sourceChanged | policyChanged
	case generate.IsMadeBy(meta, p.id):
		causes = causes.forOwnObject()
	}
	followsSources, changesBefore := false, l.sources.changes.Load()
	for i := range p.jobs {
		if j := &p.jobs[i]; !r.done[j.Name] {
			s := r.newStep(j, causes, generated)
			err = cmp.Or(err, r.finish(ctx, j, s.carryOut(ctx, served)))
			followsSources = followsSources || s.followsSources
		}
	}
	if followsSources {
		isNewReader := !l.sources.has(key, r.host.sources)
		l.noteSources(key, r.trigger, r.host.sources)
		if isNewReader && l.sources.changes.Load() != changesBefore { // A source may have changed after it was read, but before that was noted.
			l.delayed.Offer(key, task{trigger: r.trigger, causes: sourceChanged}, 0)
		}
	} else if t.failures == 0 && causes.has(updated|policyChanged) {
		l.noteSources(key, r.trigger, nil)
	}
	return err
}

func (l *leader) noteSources(key taskKey, trigger kube.Reference, read []source) {
	hasChanged := l.sources.set(key, trigger, read)
	if hasChanged {
		l.replan()
	}
}

// fetch gives nil only if the API server says that the trigger is gone.
func (l *leader) fetch(ctx context.Context, served *kube.Served, trigger kube.Reference) ([]byte, *kube.Meta, error) {
	key := trigger.Key()
	if !served.Namespaced {
		key.Namespace = ""
	}
	if key.Name == "" {
		var isKnown bool
		key, isKnown = l.triggers.Find(served.Resource, trigger.UID)
		if !isKnown {
			selection := kube.Selection{Resource: served.Resource}
			if served.Namespaced {
				selection.Namespace = trigger.Namespace
			}
			found, err := l.Env.Client.ListMeta(ctx, selection, func(meta *kube.Meta) bool { return meta.UID == trigger.UID })
			if err != nil || found == nil {
				return nil, nil, err
			}
			key = found[0].Key()
		}
	}
	text, meta, err := l.Env.Fetch(ctx, served.Resource, key, trigger.UID)
	if text != nil && err == nil {
		text, err = kube.WithType(text, served.APIVersion(), served.Kind)
	}
	return text, meta, err
}

// isLeftOut reports whether the webhooks would have kept the object from the policies.
func (l *leader) isLeftOut(ctx context.Context, served *kube.Served, meta *kube.Meta) (bool, error) {
	scope, namespace, labels := l.Env.Settings().Scope, meta.Namespace, meta.Labels
	isNamespace := served.Resource == kube.Namespaces
	if isNamespace {
		namespace = meta.Name
	}
	request, err := work.RequestFor(served, engine.Create, work.Outline(served, meta))
	if err != nil || namespace == l.Namespace || !scope.ObjectSelector.Selects(meta.Labels) || l.Env.IsFiltered(request) {
		return true, err
	}
	if namespace == "" || scope.NamespaceSelector.IsEmpty() {
		return false, nil
	}
	if !isNamespace {
		labels = nil
		data, err := l.Env.Host.Lookup(ctx, engine.Query{Type: engine.QueryNamespaceLabels, Namespace: namespace})
		if err := cmp.Or(err, json.Unmarshal(data.JSON(), &labels)); err != nil {
			return true, err
		}
	}
	return !scope.NamespaceSelector.Selects(labels), nil
}
