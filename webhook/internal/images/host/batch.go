package host

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/base/fair"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
)

const (
	// maxAtOnceInBatch has a long batch wait for its own questions, which would otherwise fill its tenant's queue.
	maxAtOnceInBatch = 32
	// maxBatchBytes bounds the answers that one query fetches.
	maxBatchBytes = 32 << 20
	// longWait is more than a healthy registry takes.
	longWait = 500 * time.Millisecond
)

// batch is the questions of one query that no cache could answer.
type batch struct {
	host   *Host
	calls  *share
	tenant string
	from   asker

	taken, bytes atomic.Int64
}

// fill sets found[i] for each i in missed.
func (b *batch) fill(ctx context.Context, queries []engine.ImageQuery, missed []int, found []engine.Data) error {
	patient, leaveTime := loop.LeavingTime(ctx)
	defer leaveTime()
	patient, giveUp := context.WithCancel(patient)
	defer giveUp()
	var workers sync.WaitGroup
	for range min(len(missed), maxAtOnceInBatch) {
		workers.Go(func() {
			for n := b.taken.Add(1); n <= int64(len(missed)); n = b.taken.Add(1) {
				i := missed[n-1]
				found[i] = b.await(patient, key{queries[i], b.from}).data
			}
		})
	}
	done := make(chan struct{})
	go func() {
		workers.Wait()
		close(done)
	}()
	var err error
	select {
	case <-done:
	case <-time.After(longWait):
		err = loop.StandAside(ctx)
	}
	if err != nil {
		giveUp()
		err = fmt.Errorf("too many requests are waiting for registries: %w", err)
	}
	<-done
	return err
}

// await joins the search for an answer, which goes on when ctx ends, so that a retry finds it kept.
func (b *batch) await(ctx context.Context, wanted key) answer {
	if ctx.Err() != nil {
		return b.unanswered(wanted, fmt.Errorf("no time was left to ask: %w", ctx.Err()))
	}
	got, err := b.calls.flights.Share(ctx, wanted, func(ctx context.Context) (got answer, err error) {
		err = b.calls.run(fair.WithTenant(ctx, b.tenant), wanted.registry(), func(ctx context.Context) { got = b.host.seek(ctx, wanted) })
		return got, err
	})
	if err != nil {
		return b.unanswered(wanted, err)
	}
	held := b.bytes.Add(int64(got.size()))
	if held > maxBatchBytes {
		return failureAnswer(fmt.Sprintf("what the registries hold about these images takes more than %d MiB", maxBatchBytes>>20))
	}
	return got
}

func (b *batch) unanswered(wanted key, err error) answer {
	b.host.config.Count(Unanswered)
	return errorAnswer(fmt.Errorf("%s: %w", wanted.registry(), err))
}
