package policycheck

import (
	"context"
	"hash/crc32"
	"sync"
	"time"
)

// After a long check, the namespace's next waits a few times as long, which leaves the processors to admission.
const (
	longCheck   = 50 * time.Millisecond
	restFactor  = 3
	longestRest = time.Second
)

// turns bounds the memory of checking namespaced policies, by checking two at a time. A namespace
// waits in a lane first, so that one tenant's slow policies hold only one of the two places.
type turns struct {
	once   sync.Once
	lanes  [64]chan struct{}
	places chan struct{}
}

// do runs work, unless ctx ends first. A cluster policy never waits.
func (t *turns) do(ctx context.Context, namespace string, work func()) error {
	t.once.Do(func() {
		t.places = make(chan struct{}, 2)
		for i := range t.lanes {
			t.lanes[i] = make(chan struct{}, 1)
		}
	})
	if namespace == "" {
		work()
		return nil
	}
	lane := t.lanes[crc32.ChecksumIEEE([]byte(namespace))%uint32(len(t.lanes))]
	select {
	case lane <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	var took time.Duration
	defer func() {
		if took > longCheck {
			time.AfterFunc(min(restFactor*took, longestRest), func() { <-lane })
		} else {
			<-lane
		}
	}()
	took, err := t.timed(ctx, work)
	return err
}

func (t *turns) timed(ctx context.Context, work func()) (time.Duration, error) {
	select {
	case t.places <- struct{}{}:
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	defer func() { <-t.places }()
	start := time.Now()
	work()
	return time.Since(start), nil
}
