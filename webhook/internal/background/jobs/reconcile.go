package jobs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/generate"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// reconcile reads the trigger as it is now, and runs each job that has reason to.
func (l *leader) reconcile(ctx context.Context, p *policy, key taskKey, t *task) error {
	unlock := l.lockTrigger(key.triggerUID, p.id)
	defer unlock()
	served, err := l.servedOfTrigger(ctx, t)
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
			// That a kind is not served is no proof that its objects are gone.
			if j := &p.jobs[i]; served != nil || !j.hasStoredTriggers {
				err = cmp.Or(err, r.finish(ctx, j, r.newStep(j, t.causes, generated).outliveTrigger(ctx)))
			}
		}
		return err
	}
	t.trigger = served.Reference(meta.Key(), meta.UID)
	r.trigger, r.object, r.isReported = t.trigger, object, true
	r.request = func(operation engine.Operation) (*engine.Request, error) {
		return work.RequestFor(served, operation, object)
	}
	causes := t.causes
	isLeftOut, err := l.isLeftOut(ctx, served, meta)
	switch {
	case err != nil:
		return err
	case isLeftOut:
		causes &= recheck | drifted | sourceChanged | policyChanged | requested
	case generate.IsMadeBy(meta, p.id):
		causes = causes.forOwnObject()
	}
	lineage := t.lineage
	if causes.has(created | updated) {
		lineage = nil
	}
	followsSources, keepsSources, changesBefore := false, false, l.sources.changes.Load()
	for i := range p.jobs {
		if j := &p.jobs[i]; !r.done[j.Name] {
			s := r.newStep(j, causes, generated)
			err = cmp.Or(err, r.finish(ctx, j, s.carryOut(r.after(ctx, lineage, j), served)))
			followsSources, keepsSources = followsSources || s.followsSources, keepsSources || s.keepsSources
		}
	}
	if keepsSources {
		r.host.sources = l.sources.with(key, r.host.sources)
	}
	if followsSources || keepsSources {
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

// servedOfTrigger gives nil for the kind of a subresource, such as Scale, and for one that has been uninstalled.
func (l *leader) servedOfTrigger(ctx context.Context, t *task) (*kube.Served, error) {
	if catalog := l.Env.Discovery.Current(); catalog != nil && !t.causes.has(written) && catalog.Find(t.trigger.APIVersion, t.trigger.Kind) == nil {
		return nil, nil
	}
	served, err := l.Env.Served(ctx, t.trigger.APIVersion, t.trigger.Kind)
	if errors.Is(err, kube.ErrNotServed) && t.failures > lastingFailures {
		return nil, nil
	}
	return served, err
}

func (l *leader) noteSources(key taskKey, trigger kube.Reference, read []source) {
	hasChanged := l.sources.set(key, trigger, read)
	if hasChanged {
		l.replan()
	}
}

// fetch gives nil only if the trigger has no resource, or the API server says that it is gone.
func (l *leader) fetch(ctx context.Context, served *kube.Served, trigger kube.Reference) ([]byte, *kube.Meta, error) {
	if served == nil {
		return nil, nil, nil
	}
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
	if err != nil || namespace == l.Store.Namespace || !scope.ObjectSelector.Selects(meta.Labels) || l.Env.IsFiltered(request) {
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
