// Package journal keeps each request that sets work off, from before its reply until that work is done.
//
// Every replica appends to it, in batches of one Secret each. Only the leader reads it: see [Reader].
package journal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/utils/lru"

	"github.com/stile-policy/stile/webhook/internal/base/fair"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/k8s/blob"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const (
	// One namespace can fill half of each. The bytes are those of the reviews, before compression.
	maxEntries = 20_000
	maxBytes   = 256 << 20
	// longestBlindness is how long a replica goes on appending while it cannot see how full the journal is.
	longestBlindness = time.Minute
	// cachedBatches saves reading a batch again for each of its requests.
	cachedBatches = 12
)

// ErrFull is why a request is not recorded while its namespace has too many that wait.
var ErrFull = errors.New("too many of this namespace's requests are waiting for their work")

// batch is the value of one Secret. It is a stored format.
type batch struct {
	Requests []stored `json:"requests"`
}

type stored struct {
	// Index stays when the finished requests are taken out of a batch.
	Index int `json:"index"`
	Entry
	Review json.RawMessage `json:"review"`
}

// summary is in a batch's metadata, which is all that the replicas watch. It is a stored format.
type summary struct {
	// Order is the resourceVersion that a batch had before it was rewritten.
	Order uint64           `json:"order,omitempty"`
	Usage map[string]usage `json:"usage"`
}

// usage is one namespace's.
type usage struct {
	Requests int `json:"requests"`
	Bytes    int `json:"bytes"`
}

func (b *batch) summary(order uint64) string {
	s := summary{order, map[string]usage{}}
	for _, request := range b.Requests {
		sum := s.Usage[request.Tenant()]
		s.Usage[request.Tenant()] = usage{sum.Requests + 1, sum.Bytes + len(request.Review)}
	}
	text, _ := json.Marshal(s) // These types always encode.
	return string(text)
}

func summaryOf(head blob.Head) (s summary) {
	_ = json.Unmarshal([]byte(head.Summary), &s) // Reading the batch will say what is wrong with it.
	if s.Order == 0 {
		s.Order = kube.VersionNumber(head.Version)
	}
	return s
}

// Journal is safe for concurrent use.
type Journal struct {
	store blob.Store
	log   *slog.Logger
	// wanted starts the watch, which most installations never need. changed is for the reader.
	wanted, changed loop.Signal
	// tried is closed once the watch has listed the journal, or failed to.
	tried     chan struct{}
	endTrying func()
	// These bound the writes in flight. A large request goes alone.
	batches, loners *semaphore.Weighted
	// cache has the last small batches that were written or read.
	cache *lru.Cache

	mu             sync.Mutex
	heads          map[string]blob.Head
	progress       blob.Head
	entries, bytes fair.Shares
	isListed       bool
	failure        error // of the watch
	failedAt       time.Time
	open           *group
	newest         *result
}

// New makes no call.
func New(store blob.Store, log *slog.Logger) *Journal {
	j := &Journal{
		store: store.For("journal"), log: log, wanted: loop.NewSignal(), changed: loop.NewSignal(), tried: make(chan struct{}),
		batches: semaphore.NewWeighted(4), loners: semaphore.NewWeighted(2), cache: lru.New(cachedBatches),
		heads: map[string]blob.Head{}, entries: fair.Shares{Limit: maxEntries}, bytes: fair.Shares{Limit: maxBytes},
	}
	j.endTrying = sync.OnceFunc(func() { close(j.tried) })
	return j
}

func (j *Journal) progressName() string { return j.store.Name("progress") }

// Run follows what the journal holds, from its first use until ctx ends.
func (j *Journal) Run(ctx context.Context) {
	if !j.wanted.Wait(ctx) {
		return
	}
	j.store.Client.Watch(ctx, j.store.Selection(), kube.Handler{
		Upsert: func(meta *kube.Meta, _ json.RawMessage) { j.replace(blob.HeadOf(meta)) },
		Delete: func(key kube.Key) { j.replace(blob.Head{Name: key.Name}) },
		Synced: func() { j.noteWatch(nil) },
		Failed: j.noteWatch,
	}, j.log)
}

// replace takes a head without a Version for a deletion.
func (j *Journal) replace(head blob.Head) {
	defer j.changed.Raise()
	j.mu.Lock()
	defer j.mu.Unlock()
	if head.Name == j.progressName() {
		j.progress = head
		return
	}
	_, isRewritten := j.heads[head.Name]
	for sign, counted := range map[int]blob.Head{-1: j.heads[head.Name], 1: head} {
		for namespace, used := range summaryOf(counted).Usage {
			j.count(namespace, usage{sign * used.Requests, sign * used.Bytes})
		}
	}
	j.heads[head.Name] = head
	if head.Version == "" {
		delete(j.heads, head.Name)
	}
	if head.Version == "" || isRewritten {
		j.cache.Remove(head.Name)
	}
}

func (j *Journal) count(namespace string, more usage) {
	j.entries.Add(namespace, more.Requests)
	j.bytes.Add(namespace, more.Bytes)
}

func (j *Journal) noteWatch(failure error) {
	defer j.endTrying()
	defer j.changed.Raise()
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.failure == nil {
		j.failedAt = time.Now()
	}
	j.failure, j.isListed = failure, j.isListed || failure == nil
}

// reserve holds room for a request, until the watch counts it.
func (j *Journal) reserve(ctx context.Context, namespace string, size int) (release func(), _ error) {
	j.wanted.Raise()
	select {
	case <-j.tried:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case j.failure != nil && (!j.isListed || time.Since(j.failedAt) > longestBlindness):
		return nil, fmt.Errorf("reading the journal: %w", j.failure)
	case !j.entries.Fits(namespace, 1) || !j.bytes.Fits(namespace, size):
		return nil, ErrFull
	}
	j.count(namespace, usage{1, size})
	return func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.count(namespace, usage{-1, -size})
	}, nil
}
