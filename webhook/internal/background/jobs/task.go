package jobs

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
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

type task struct {
	// trigger has no name if a generated object's labels are all that is known of it.
	trigger kube.Reference
	causes  cause
	// since is the write that must not be lost, or zero if the next leader would find the work by itself.
	since    kube.Stamp
	failures int
	// isBlocked is set while it waits for a permission.
	isBlocked bool
	done      map[string]bool
}

// mergeTasks starts afresh, since what was done for the one may not do for the other.
func mergeTasks(a, b task) task {
	if b.trigger.Name == "" && a.trigger.Name != "" {
		b.trigger = a.trigger
	}
	return task{trigger: b.trigger, causes: a.causes | b.causes, since: earlier(a.since, b.since), failures: min(a.failures, b.failures)}
}

func earlier(a, b kube.Stamp) kube.Stamp {
	if a == (kube.Stamp{}) || b != (kube.Stamp{}) && a.After(b) {
		return b
	}
	return a
}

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
	switch delay := retryDelay(err, t.failures); {
	case delay == 0:
		l.Env.Dropped("failed_jobs")
	case !l.delayed.Offer(key, t, delay):
		l.Env.Dropped("retries") // A sweep finds the trigger again.
		l.sweeps.Offer(key.policy, sweep{causes: t.causes&(existing|routine|takeover) | recheck, since: t.since, catchesUp: t.causes&(created|updated) != 0, isBlocked: t.isBlocked}, time.Minute)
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
	r := l.newRun(p, t.trigger, t.done)
	if object == nil {
		l.noteSources(key, t.trigger, nil)
		return r.outlive(ctx, generated)
	}
	r.trigger = served.Reference(meta.Key(), meta.UID)
	r.request = func(operation engine.Operation) (*engine.Request, error) {
		return work.RequestFor(served, operation, object)
	}
	causes := t.causes
	switch isLeftOut, err := l.isLeftOut(ctx, served, meta); {
	case err != nil:
		return err
	case isLeftOut:
		causes &= recheck | drifted | sourceChanged | policyChanged
	case generate.IsMadeBy(meta, p.id):
		causes = causes.forOwnObject()
	}
	isKept, changesBefore := false, l.sources.changes.Load()
	for i := range p.jobs {
		j := &p.jobs[i]
		if r.done[j.Name] {
			continue
		}
		s := step{run: r, job: j, causes: causes, generated: slices.DeleteFunc(slices.Clone(generated), func(m generate.Object) bool { return m.Owner != j.owner })}
		err = cmp.Or(err, r.finish(ctx, j, s.carryOut(ctx, served)))
		isKept = isKept || s.isKept
	}
	if isKept {
		isNewReader := !l.sources.has(key, r.host.sources)
		if l.noteSources(key, r.trigger, r.host.sources); isNewReader && l.sources.changes.Load() != changesBefore {
			l.delayed.Offer(key, task{trigger: r.trigger, causes: sourceChanged}, 0) // The change may have come between the read and the note.
		}
	} else if t.failures == 0 && causes&(updated|policyChanged) != 0 {
		l.noteSources(key, r.trigger, nil)
	}
	return err
}

func (l *leader) noteSources(key taskKey, trigger kube.Reference, read []source) {
	if l.sources.set(key, trigger, read) {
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
		if key, isKnown = l.triggers.Find(served.Resource, trigger.UID); !isKnown {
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
	if err != nil || namespace == l.Namespace || namespace == "kube-system" || !scope.ObjectSelector.Selects(meta.Labels) || l.Env.IsFiltered(ctx, request) {
		return true, err
	}
	if namespace == "" || len(scope.NamespaceSelector.MatchLabels)+len(scope.NamespaceSelector.MatchExpressions) == 0 {
		return false, nil
	}
	if !isNamespace {
		labels = nil
		data, err := l.Env.Host.Lookup(ctx, engine.Query{Type: engine.QueryNamespaceLabels, Namespace: namespace})
		if err = cmp.Or(err, json.Unmarshal(data.JSON(), &labels)); err != nil {
			return true, err
		}
	}
	return !scope.NamespaceSelector.Selects(labels), nil
}

// outlive deletes the synchronized objects of a trigger that is gone.
func (r *run) outlive(ctx context.Context, generated []generate.Object) (err error) {
	for i := range r.policy.jobs {
		j := &r.policy.jobs[i]
		var failure error
		for _, m := range generated {
			// Only the labels that were checked may be trusted to mean the trigger that is gone.
			isOfTrigger := m.Trigger.Kind == r.trigger.Kind && m.Trigger.Group() == r.trigger.Group() && m.Trigger.Namespace == r.trigger.Namespace
			switch {
			case m.Owner != j.owner:
			case j.Synchronize && j.hasStoredTriggers && isOfTrigger:
				failure = cmp.Or(failure, r.generator.Delete(ctx, m))
			default:
				r.generator.Index.Release(m)
			}
		}
		err = cmp.Or(err, r.finish(ctx, j, failure))
	}
	return err
}
