// Package metawatch follows the objects of some kinds by their metadata alone, and
// tells of each one that comes, goes or changes in more than its status.
package metawatch

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"sync"
	"time"
	"unique"

	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// Object is all that a [Watcher] remembers of an object.
type Object struct {
	Key kube.Key
	UID string
	kube.History
	// IsEdited is set if it is known to have changed since its creation. Its times, which are in seconds, may not show that.
	IsEdited bool
}

// Handler hears of one resource from one goroutine. If it blocks, the watch waits, and nothing is lost.
type Handler struct {
	// Changed does not hear of the objects that were there first.
	Changed func(ctx context.Context, served *kube.Served, object Object, meta *kube.Meta, isNew bool)
	// Gone also hears of an object that has begun to be deleted.
	Gone func(ctx context.Context, served *kube.Served, object Object)
	// Listed is called once for a resource, when the watcher has the objects that were there first.
	Listed func(kube.Resource)
}

// Watcher is safe for concurrent use, but only one goroutine may call [Watcher.Watch] and [Watcher.Stop].
type Watcher struct {
	client  *kube.Client
	handler Handler
	log     *slog.Logger
	watches Group[kube.Resource]

	mu    sync.Mutex
	kinds map[kube.Resource]*kind
}

// kind is what one watch has shown. Only that watch's goroutine writes it, with the lock held, so it may read without.
type kind struct {
	byUID    map[string]Object
	uids     map[kube.Key]string
	isListed bool
	// behindSince is zero while the watch works.
	behindSince time.Time
}

// New watches nothing yet.
func New(client *kube.Client, handler Handler, log *slog.Logger) *Watcher {
	return &Watcher{client: client, handler: handler, log: log, kinds: map[kube.Resource]*kind{}}
}

// Watch watches these resources and no others.
func (w *Watcher) Watch(ctx context.Context, wanted []kube.Served) {
	var resources []kube.Resource
	for _, served := range wanted {
		if slices.Contains(served.Verbs, "watch") {
			resources = append(resources, served.Resource)
		}
	}
	w.watches.Keep(ctx, resources, func(ctx context.Context, resource kube.Resource) {
		served := wanted[slices.IndexFunc(wanted, func(s kube.Served) bool { return s.Resource == resource })]
		w.watch(ctx, &served)
	})
}

// Stop ends every watch.
func (w *Watcher) Stop() { w.watches.Stop() }

func (w *Watcher) locked(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

func (w *Watcher) watch(ctx context.Context, served *kube.Served) {
	k := &kind{byUID: map[string]Object{}, uids: map[kube.Key]string{}}
	w.locked(func() { w.kinds[served.Resource] = k })
	defer w.locked(func() { delete(w.kinds, served.Resource) })
	w.client.Watch(ctx, kube.Selection{Resource: served.Resource, MetadataOnly: true}, kube.Handler{
		Upsert: func(meta *kube.Meta, object json.RawMessage) { w.upsert(ctx, served, k, meta, object) },
		Delete: func(key kube.Key) { w.remove(ctx, served, k, key) },
		Synced: func() {
			wasListed := k.isListed
			w.locked(func() { k.isListed, k.behindSince = true, time.Time{} })
			if !wasListed {
				w.handler.Listed(served.Resource)
			}
		},
		Failed: func(error) {
			if k.behindSince.IsZero() {
				w.locked(func() { k.behindSince = time.Now() })
			}
		},
	}, w.log)
}

func (w *Watcher) upsert(ctx context.Context, served *kube.Served, k *kind, meta *kube.Meta, text json.RawMessage) {
	if k.uids[meta.Key()] != meta.UID || meta.DeletionTimestamp != "" {
		w.remove(ctx, served, k, meta.Key()) // After a break in the watch, another object may have the name.
	}
	if meta.DeletionTimestamp != "" {
		return
	}
	old, isKnown := k.byUID[meta.UID]
	history := kube.HistoryOf(text)
	isEdited := isKnown || history.Written.Second > history.Created.Second
	object := Object{kube.Key{Namespace: unique.Make(meta.Namespace).Value(), Name: meta.Name}, meta.UID, history, isEdited}
	if isKnown && object.Digest == old.Digest {
		return // Only its status has changed.
	}
	if isKnown {
		object.Created = old.Created
	}
	w.locked(func() { k.byUID[object.UID], k.uids[object.Key] = object, object.UID })
	if k.isListed {
		w.handler.Changed(ctx, served, object, meta, !isKnown)
	}
}

func (w *Watcher) remove(ctx context.Context, served *kube.Served, k *kind, key kube.Key) {
	if object, isKnown := k.byUID[k.uids[key]]; isKnown {
		w.locked(func() {
			delete(k.byUID, object.UID)
			delete(k.uids, key)
		})
		w.handler.Gone(ctx, served, object)
	}
}

// WrittenAfter returns a resource's objects that were written after a time. ok is false until it is listed.
func (w *Watcher) WrittenAfter(resource kube.Resource, since kube.Stamp) (objects []Object, ok bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	k := w.kinds[resource]
	if k == nil || !k.isListed {
		return nil, false
	}
	for _, object := range k.byUID {
		if object.Written.After(since) {
			objects = append(objects, object)
		}
	}
	return objects, true
}

// IsEdited is [Object.IsEdited] of the object with a uid. It is false for one that the watch has not shown.
func (w *Watcher) IsEdited(resource kube.Resource, uid string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	k := w.kinds[resource]
	return k != nil && k.byUID[uid].IsEdited
}

// IsUntouched reports whether the watch shows the object with a uid, and no change since its creation.
func (w *Watcher) IsUntouched(resource kube.Resource, uid string) bool {
	_, isKnown := w.Find(resource, uid)
	return isKnown && !w.IsEdited(resource, uid)
}

// Find returns the key of the object with a uid.
func (w *Watcher) Find(resource kube.Resource, uid string) (key kube.Key, ok bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if k := w.kinds[resource]; k != nil {
		object, ok := k.byUID[uid]
		return object.Key, ok
	}
	return key, false
}

// CurrentUntil is now, or else when the first of the failing watches broke.
func (w *Watcher) CurrentUntil() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	until := time.Now()
	for _, k := range w.kinds {
		if k.isListed && !k.behindSince.IsZero() && k.behindSince.Before(until) {
			until = k.behindSince
		}
	}
	return until
}
