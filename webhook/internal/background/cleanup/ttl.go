package cleanup

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stile-policy/stile/webhook/internal/background/events"
	"github.com/stile-policy/stile/webhook/internal/background/metawatch"
	"github.com/stile-policy/stile/webhook/internal/background/queue"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/cluster/rbac"
	"github.com/stile-policy/stile/webhook/internal/k8s/kindmatch"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/ttl"
)

const (
	propagationAnnotation = "cleanup.kyverno.io/propagation-policy"
	// One namespace can fill half of maxExpiring.
	maxExpiring = 100_000
	// retryAfter is also how soon the objects that did not fit are listed again.
	retryAfter = time.Minute
)

// Reaper deletes the objects whose label says that their time is up. Only the leader runs it.
type Reaper struct {
	Env *work.Env
	// Deleter watches and deletes, and Granted is what it may do.
	Deleter *kube.Client
	Granted func() *rbac.Granted
	// Changed is to be raised when the cluster's kinds or the permissions change.
	Changed loop.Signal
}

type expiring struct {
	resource kube.Resource
	object   kube.Reference
}

// Lead watches the labelled objects of each resource that may be deleted, until ctx ends.
func (r *Reaper) Lead(ctx context.Context) {
	waiting := queue.New(queue.Config[expiring, struct{}]{
		Tenant: func(e expiring, _ struct{}) string { return e.object.Namespace }, Places: maxExpiring,
	})
	var worker sync.WaitGroup
	defer worker.Wait()
	worker.Go(func() {
		waiting.Run(ctx, workers, func(ctx context.Context, e expiring, _ struct{}) {
			if wait := r.reap(ctx, e); wait > 0 {
				waiting.Offer(e, struct{}{}, wait)
			}
		})
	})
	var watches metawatch.Group[expiring]
	defer watches.Stop()
	for r.Changed.Raise(); r.Changed.Wait(ctx); {
		watches.Keep(ctx, expirable(r.Env.Discovery.Current(), r.Granted()), func(ctx context.Context, kind expiring) {
			for ctx.Err() == nil {
				r.watch(ctx, kind, waiting)
			}
		})
	}
}

// expirable lists the kinds on which the label works.
func expirable(catalog *kube.Catalog, granted *rbac.Granted) (kinds []expiring) {
	for i := 0; catalog != nil && granted != nil && i < len(catalog.Served); i++ {
		served := &catalog.Served[i]
		isListed := func(other expiring) bool {
			return other.resource.Group == served.Group && other.resource.Name == served.Name
		}
		can := func(verb string) bool {
			return slices.Contains(served.Verbs, verb) && len(granted.MissingVerbs(served.Group, served.Name, verb)) == 0
		}
		// Stile may list and delete reports in order to write them. With no user for cleanup, it would poll them all for nothing.
		if kindmatch.IsReportGroup(served.Group) && !can("watch") {
			continue
		}
		// The other group of Events has the same objects.
		if can("list") && can("delete") && slices.Contains(served.Verbs, "watch") && served.Group != "events.k8s.io" && !slices.ContainsFunc(kinds, isListed) {
			kinds = append(kinds, expiring{served.Resource, served.Reference(kube.Key{}, "")})
		}
	}
	return kinds
}

// watch ends some time after the queue has overflowed, so that it is started again with a new list.
func (r *Reaper) watch(ctx context.Context, kind expiring, waiting *queue.Queue[expiring, struct{}]) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var hasOverflowed atomic.Bool
	named := func(key kube.Key) expiring {
		e := kind
		e.object.Namespace, e.object.Name = key.Namespace, key.Name
		return e
	}
	r.Deleter.Watch(ctx, kube.Selection{Resource: kind.resource, LabelSelector: ttl.Label, MetadataOnly: true}, kube.Handler{
		Upsert: func(meta *kube.Meta, object json.RawMessage) {
			e := named(meta.Key())
			end, err := ttl.Expiry(meta.Labels[ttl.Label], kube.HistoryOf(object).Created.Time())
			if err != nil {
				e.object.UID = meta.UID
				r.complain(e.object, err)
			} else if !waiting.Offer(e, struct{}{}, max(0, time.Until(end))) && !hasOverflowed.Swap(true) {
				r.Env.Dropped("ttl")
				time.AfterFunc(10*retryAfter, cancel)
			}
		},
		Delete: func(key kube.Key) { waiting.Forget(named(key)) },
	}, r.Env.Log)
}

// reap goes by the object as it is now. It says when to look again, if ever.
func (r *Reaper) reap(ctx context.Context, e expiring) time.Duration {
	var object kube.Object
	var created time.Time
	_, err := r.Deleter.List(ctx, kube.Selection{Resource: e.resource, Namespace: e.object.Namespace, Name: e.object.Name, MetadataOnly: true}, func(item json.RawMessage) error {
		created = kube.HistoryOf(item).Created.Time()
		return json.Unmarshal(item, &object)
	})
	if meta := &object.Meta; err == nil {
		end, invalid := ttl.Expiry(meta.Labels[ttl.Label], created)
		if invalid != nil || meta.DeletionTimestamp != "" {
			return 0
		} else if wait := time.Until(end); wait > 0 {
			return wait
		}
		e.object.UID = meta.UID
		if err = r.Deleter.DeleteExactly(ctx, e.resource, meta, meta.Annotations[propagationAnnotation]); err == nil {
			r.Env.Metrics.Expired(e.resource, nil)
			r.Env.Log.Info("cleaned up", "label", ttl.Label, "object", e.object.String())
		}
	}
	if err == nil || kube.IsNotFound(err) || kube.IsConflict(err) || ctx.Err() != nil {
		return 0 // After a conflict, the watch brings the new version.
	}
	r.Env.Metrics.Expired(e.resource, err)
	r.complain(e.object, err)
	return retryAfter
}

func (r *Reaper) complain(object kube.Reference, err error) {
	r.Env.Events.Record(events.Topic{About: object, Component: "cleanup", Reason: events.Failed, Action: events.NoAction}, kube.Reference{}, "it is not cleaned up: "+err.Error())
}
