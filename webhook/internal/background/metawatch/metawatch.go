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

// Object is all that a feed keeps of one.
type Object struct {
	Key kube.Key
	UID string
	kube.History
}

// Handler hears of one resource from one goroutine. If it blocks, the watch waits, and nothing is lost.
type Handler struct {
	// Changed does not hear of the objects that were there first.
	Changed func(ctx context.Context, served *kube.Served, object Object, meta *kube.Meta, isNew bool)
	// Gone also hears of an object that has begun to be deleted.
	Gone func(ctx context.Context, served *kube.Served, object Object)
	// Listed is called once for a resource, when the feed has the objects that were there first.
	Listed func(kube.Resource)
}

// Feed is safe for concurrent use, but only one goroutine may call [Feed.Follow] and [Feed.Stop].
type Feed struct {
	client  *kube.Client
	handler Handler
	log     *slog.Logger
	watches Group[kube.Resource]

	mu    sync.Mutex
	kinds map[kube.Resource]*kind
}

type kind struct {
	byUID    map[string]Object
	uids     map[kube.Key]string
	isListed bool
	// behindSince is zero while the watch works.
	behindSince time.Time
}

// New follows nothing yet.
func New(client *kube.Client, handler Handler, log *slog.Logger) *Feed {
	return &Feed{client: client, handler: handler, log: log, kinds: map[kube.Resource]*kind{}}
}

// Follow watches these resources and no others.
func (f *Feed) Follow(ctx context.Context, wanted []kube.Served) {
	var resources []kube.Resource
	for _, served := range wanted {
		if slices.Contains(served.Verbs, "watch") {
			resources = append(resources, served.Resource)
		}
	}
	f.watches.Keep(ctx, resources, func(ctx context.Context, resource kube.Resource) {
		served := wanted[slices.IndexFunc(wanted, func(s kube.Served) bool { return s.Resource == resource })]
		f.watch(ctx, &served)
	})
}

// Stop ends every watch.
func (f *Feed) Stop() { f.watches.Stop() }

func (f *Feed) locked(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

func (f *Feed) watch(ctx context.Context, served *kube.Served) {
	k := &kind{byUID: map[string]Object{}, uids: map[kube.Key]string{}}
	f.locked(func() { f.kinds[served.Resource] = k })
	defer f.locked(func() { delete(f.kinds, served.Resource) })
	f.client.Watch(ctx, kube.Selection{Resource: served.Resource, MetadataOnly: true}, kube.Handler{
		Upsert: func(meta *kube.Meta, object json.RawMessage) { f.upsert(ctx, served, k, meta, object) },
		Delete: func(key kube.Key) { f.remove(ctx, served, k, key) },
		Synced: func() {
			wasListed := k.isListed
			if f.locked(func() { k.isListed, k.behindSince = true, time.Time{} }); !wasListed {
				f.handler.Listed(served.Resource)
			}
		},
		Failed: func(error) {
			if k.behindSince.IsZero() {
				f.locked(func() { k.behindSince = time.Now() })
			}
		},
	}, f.log)
}

func (f *Feed) upsert(ctx context.Context, served *kube.Served, k *kind, meta *kube.Meta, text json.RawMessage) {
	if k.uids[meta.Key()] != meta.UID || meta.DeletionTimestamp != "" {
		f.remove(ctx, served, k, meta.Key()) // After a break in the watch, another object may have the name.
	}
	if meta.DeletionTimestamp != "" {
		return
	}
	object := Object{kube.Key{Namespace: unique.Make(meta.Namespace).Value(), Name: meta.Name}, meta.UID, kube.HistoryOf(text)}
	old, isKnown := k.byUID[meta.UID]
	if isKnown {
		if object.Created = old.Created; object.Digest == old.Digest {
			return
		}
	}
	if f.locked(func() { k.byUID[object.UID], k.uids[object.Key] = object, object.UID }); k.isListed {
		f.handler.Changed(ctx, served, object, meta, !isKnown)
	}
}

func (f *Feed) remove(ctx context.Context, served *kube.Served, k *kind, key kube.Key) {
	if object, isKnown := k.byUID[k.uids[key]]; isKnown {
		f.locked(func() {
			delete(k.byUID, object.UID)
			delete(k.uids, key)
		})
		f.handler.Gone(ctx, served, object)
	}
}

// WrittenAfter returns a resource's objects that were written after a time. ok is false until it is listed.
func (f *Feed) WrittenAfter(resource kube.Resource, since kube.Stamp) (objects []Object, ok bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	k := f.kinds[resource]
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

// Find returns the key of the object with a uid.
func (f *Feed) Find(resource kube.Resource, uid string) (key kube.Key, ok bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if k := f.kinds[resource]; k != nil {
		object, ok := k.byUID[uid]
		return object.Key, ok
	}
	return key, false
}

// CurrentUntil is now, or else when the first of the failing watches broke.
func (f *Feed) CurrentUntil() time.Time {
	f.mu.Lock()
	defer f.mu.Unlock()
	until := time.Now()
	for _, k := range f.kinds {
		if k.isListed && !k.behindSince.IsZero() && k.behindSince.Before(until) {
			until = k.behindSince
		}
	}
	return until
}
