// Package ledger keeps what a leader knows and the next could not derive from the cluster's objects.
//
// A [Book] is a map that outlives its process. Its notes are in memory, and its bodies
// are read when they are needed. Changes are written in batches, to pages of one Secret each.
package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"

	"k8s.io/utils/lru"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/base/fair"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/k8s/blob"
)

const (
	// One namespace can fill half of maxBytes. An entry counts as its body and noteBytes.
	maxBytes  = 256 << 20
	noteBytes = 400
	// maxUnsavedBytes bounds the bodies that are in memory.
	maxUnsavedBytes = 4 << 20
	cachedPages     = 8
)

// ErrFull is why an entry is not kept while its namespace has too many.
var ErrFull = errors.New("this namespace has filled its share of the ledger")

// Key names an entry. It is part of a stored format.
type Key struct {
	Policy engine.PolicyID `json:"policy"`
	// Trigger is a uid, or "" for an entry about the policy as a whole.
	Trigger string `json:"trigger,omitempty"`
	Name    string `json:"name,omitempty"`
}

// Entry is a key and its note.
type Entry[N comparable] struct {
	Key  Key `json:"key"`
	Note N   `json:"note"`
}

// held is an entry in memory.
type held[N comparable] struct {
	name, tenant string
	note         N
	bytes        int
	page         *page[N]
}

// Book is safe for concurrent use. Only the leader has one.
type Book[N comparable] struct {
	store   blob.Store
	cache   *lru.Cache
	changed loop.Signal
	// saving lets one Save run at a time. A channel can be given up on.
	saving chan struct{}

	mu            sync.Mutex
	entries       map[engine.PolicyID]map[string][]*held[N]
	count         int
	places, bytes fair.Shares
	// newest takes the new entries.
	newest       *page[N]
	unsaved      map[*page[N]]bool
	unsavedBytes int
}

// NewBook makes no call. It holds so many entries at most, and raises changed when there is something to save.
func NewBook[N comparable](store blob.Store, places int, changed loop.Signal) *Book[N] {
	return &Book[N]{
		store: store, cache: lru.New(cachedPages), changed: changed, saving: make(chan struct{}, 1),
		entries: map[engine.PolicyID]map[string][]*held[N]{}, unsaved: map[*page[N]]bool{},
		places: fair.Shares{Limit: places}, bytes: fair.Shares{Limit: maxBytes},
	}
}

func (b *Book[N]) find(key Key) *held[N] {
	for _, h := range b.entries[key.Policy][key.Trigger] {
		if h.name == key.Name {
			return h
		}
	}
	return nil
}

// Get returns an entry's note.
func (b *Book[N]) Get(key Key) (note N, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if h := b.find(key); h != nil {
		return h.note, true
	}
	return note, false
}

// IsSaved reports whether the next leader would find the entry as it is.
func (b *Book[N]) IsSaved(key Key) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	h := b.find(key)
	return h != nil && h.page.changes[key] == nil
}

// Len counts the entries.
func (b *Book[N]) Len() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.count
}

// Policies lists those that have entries.
func (b *Book[N]) Policies() []engine.PolicyID {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Collect(maps.Keys(b.entries))
}

// Of returns a policy's entries for one trigger.
func (b *Book[N]) Of(policy engine.PolicyID, trigger string) []Entry[N] {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.appendEntries(nil, policy, trigger)
}

// AllOf returns all of a policy's entries.
func (b *Book[N]) AllOf(policy engine.PolicyID) (entries []Entry[N]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for trigger := range b.entries[policy] {
		entries = b.appendEntries(entries, policy, trigger)
	}
	return entries
}

func (b *Book[N]) appendEntries(entries []Entry[N], policy engine.PolicyID, trigger string) []Entry[N] {
	for _, h := range b.entries[policy][trigger] {
		entries = append(entries, Entry[N]{Key{policy, trigger, h.name}, h.note})
	}
	return entries
}

// Put adds or replaces an entry that has no body, in a tenant's share. It never blocks, and costs nothing if the note is the same.
func (b *Book[N]) Put(tenant string, key Key, note N) error {
	return b.put(&line[N]{Entry: Entry[N]{key, note}, Tenant: tenant})
}

// PutWithBody is [Book.Put] with a body, which it keeps. It saves first if many bodies are waiting.
func (b *Book[N]) PutWithBody(ctx context.Context, tenant string, key Key, note N, body json.RawMessage) error {
	b.mu.Lock()
	isBehind := b.unsavedBytes > maxUnsavedBytes
	b.mu.Unlock()
	if isBehind {
		if err := b.Save(ctx); err != nil {
			return err
		}
	}
	return b.put(&line[N]{Entry: Entry[N]{key, note}, Tenant: tenant, Body: body})
}

func (b *Book[N]) put(l *line[N]) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	old, size := b.find(l.Key), l.bytes()
	switch {
	case old != nil && old.note == l.Note && l.Body == nil:
		return nil
	case old == nil && (!b.places.Fits(l.Tenant, 1) || !b.bytes.Fits(l.Tenant, size)):
		return ErrFull
	case old != nil && size > old.bytes && !b.bytes.Fits(l.Tenant, size-old.bytes):
		return ErrFull
	}
	b.delete(l.Key)
	p := b.pageFor(size, old)
	b.add(l, p)
	b.change(p, l)
	return nil
}

func (b *Book[N]) add(l *line[N], p *page[N]) {
	h := &held[N]{l.Key.Name, l.Tenant, l.Note, l.bytes(), p}
	if b.entries[l.Key.Policy] == nil {
		b.entries[l.Key.Policy] = map[string][]*held[N]{}
	}
	byTrigger := b.entries[l.Key.Policy]
	byTrigger[l.Key.Trigger] = append(byTrigger[l.Key.Trigger], h)
	b.charge(h, 1)
}

func (b *Book[N]) charge(h *held[N], sign int) {
	b.count += sign
	h.page.bytes += sign * h.bytes
	b.places.Add(h.tenant, sign)
	b.bytes.Add(h.tenant, sign*h.bytes)
}

// Delete removes an entry, if there is one. It never blocks.
func (b *Book[N]) Delete(key Key) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.delete(key)
}

func (b *Book[N]) delete(key Key) {
	h := b.find(key)
	if h == nil {
		return
	}
	byTrigger := b.entries[key.Policy]
	byTrigger[key.Trigger] = slices.DeleteFunc(byTrigger[key.Trigger], func(other *held[N]) bool { return other == h })
	if len(byTrigger[key.Trigger]) == 0 {
		delete(byTrigger, key.Trigger)
	}
	if len(byTrigger) == 0 {
		delete(b.entries, key.Policy)
	}
	b.charge(h, -1)
	b.change(h.page, &line[N]{Entry: Entry[N]{Key: key}, isDeletion: true})
}
