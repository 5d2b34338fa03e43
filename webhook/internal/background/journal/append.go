package journal

import (
	"bytes"
	"context"
	"time"

	"github.com/stile-policy/stile/webhook/internal/k8s/blob"
)

const (
	maxBatchRequests = 256
	maxBatchBytes    = 512 << 10
	// lonerBytes keeps one large request from holding up a batch of small ones.
	lonerBytes = 128 << 10
	// A batch takes two writes, one to make it and one to delete it. After one of busyBatch
	// requests, the next waits for fullBatch, but no longer than a write takes.
	busyBatch, fullBatch = 4, 16
	longestLinger        = 100 * time.Millisecond
	// writeTimeout is the longest timeout of a webhook.
	writeTimeout = 30 * time.Second
)

// group is the requests that wait for one write.
type group struct {
	batch
	bytes int
	// filled is closed once there are enough to write.
	filled chan struct{}
	*result
}

// result is how a group's write went. It may be read once done is closed.
type result struct {
	done     chan struct{}
	err      error
	requests int
	took     time.Duration
	at       time.Time
}

// Append returns once the request is stored. After an error it may be stored or not.
func (j *Journal) Append(ctx context.Context, entry Entry, review []byte) error {
	release, err := j.reserve(ctx, entry.Tenant(), len(review))
	if err != nil {
		return err
	}
	defer release()
	if len(review) > lonerBytes {
		if err := j.loners.Acquire(ctx, 1); err != nil {
			return err
		}
		defer j.loners.Release(1)
		return j.write(ctx, j.store.NewName(), &batch{[]stored{{Entry: entry, Review: review}}})
	}
	g := j.join(stored{Entry: entry, Review: bytes.Clone(review)})
	select {
	case <-g.done:
		return g.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (j *Journal) join(request stored) *group {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.open == nil {
		j.open = &group{filled: make(chan struct{}), result: &result{done: make(chan struct{})}}
		go j.commit(j.open, j.newest)
		j.newest = j.open.result
	}
	g := j.open
	request.Index = len(g.Requests)
	g.Requests, g.bytes = append(g.Requests, request), g.bytes+len(request.Review)
	if len(g.Requests) == maxBatchRequests || g.bytes >= maxBatchBytes {
		j.open = nil
	}
	if count := len(g.Requests); count == fullBatch || (count < fullBatch && j.open == nil) {
		close(g.filled)
	}
	return g
}

// commit belongs to no one request, since any of them may give up.
func (j *Journal) commit(g *group, previous *result) {
	defer close(g.done)
	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
	defer cancel()
	gather(g, previous)
	if g.err = j.batches.Acquire(ctx, 1); g.err != nil {
		j.seal(g)
		return
	}
	defer j.batches.Release(1)
	j.seal(g)
	start := time.Now()
	name := j.store.NewName()
	j.cache.Add(name, &g.batch) // The watch may show it before the answer comes.
	g.err = j.write(ctx, name, &g.batch)
	g.requests, g.took, g.at = len(g.Requests), time.Since(start), time.Now()
}

// gather waits until the group is full, or else for the write before it, and after a busy one for as long again.
func gather(g *group, previous *result) {
	if previous == nil {
		return
	}
	select {
	case <-g.filled:
		return
	case <-previous.done:
	}
	if previous.requests >= busyBatch && time.Since(previous.at) < longestLinger {
		select {
		case <-g.filled:
		case <-time.After(min(previous.took, longestLinger)):
		}
	}
}

func (j *Journal) seal(g *group) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.open == g {
		j.open = nil
	}
}

func (j *Journal) write(ctx context.Context, name string, b *batch) error {
	_, err := j.store.Write(ctx, blob.Head{Name: name}, b.summary(0), b)
	return err
}
