package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// writers is the number of clients that write at once, and Stile's number of status writers.
	writers      = 4
	pollInterval = 50 * time.Millisecond
	pollTimeout  = time.Minute
)

// Parallel calls do for 0 to count-1, several at once, until the first error.
func Parallel(ctx context.Context, count int, do func(ctx context.Context, i int) error) error {
	var next atomic.Int64
	writer := func(ctx context.Context) (err error) {
		for i := int(next.Add(1)) - 1; i < count && err == nil && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
			err = do(ctx, i)
		}
		return err
	}
	return together(ctx, slices.Repeat([]func(context.Context) error{writer}, writers)...)
}

// together runs jobs at once. The first error ends the others.
func together(ctx context.Context, jobs ...func(context.Context) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var group sync.WaitGroup
	for _, job := range jobs {
		group.Go(func() {
			if err := job(ctx); err != nil {
				fail(err)
			}
		})
	}
	group.Wait()
	return context.Cause(ctx)
}

// inOrder runs steps until one fails.
func inOrder(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Poll waits until check returns nil, for a minute at most.
func Poll(ctx context.Context, what string, check func() error) error {
	return pollFor(ctx, pollTimeout, pollInterval, what, check)
}

var errNotYet = errors.New("not yet")

func pollFor(ctx context.Context, patience, interval time.Duration, what string, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		last := check()
		if last == nil {
			return nil
		}
		if err := sleep(ctx, interval); err != nil {
			return fmt.Errorf("waiting for %s: %w: %w", what, err, last)
		}
	}
}

func timed(ctx context.Context, do func(context.Context) error) (time.Duration, error) {
	start := time.Now()
	err := do(ctx)
	return time.Since(start), err
}

func settle(ctx context.Context) error { return sleep(ctx, settleSpan) }

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
