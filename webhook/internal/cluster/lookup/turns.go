package lookup

import (
	"context"
	"fmt"
	"sync"
)

// turns bounds the calls under way: in all, and for each destination, so that
// one that hangs cannot take every turn.
type turns struct {
	all            semaphore
	perDestination int

	mu    sync.Mutex
	lanes map[string]*lane // only those in use
}

type lane struct {
	semaphore
	users int
}

func newTurns(inAll, perDestination int) *turns {
	return &turns{all: make(semaphore, inAll), perDestination: perDestination, lanes: map[string]*lane{}}
}

// run waits for a turn, and makes a call in it.
func (t *turns) run(ctx context.Context, destination string, call func() error) error {
	own := t.enter(destination)
	defer t.leave(destination)
	return own.hold(ctx, func() error { return t.all.hold(ctx, call) })
}

func (t *turns) enter(destination string) *lane {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lanes[destination] == nil {
		t.lanes[destination] = &lane{semaphore: make(semaphore, t.perDestination)}
	}
	t.lanes[destination].users++
	return t.lanes[destination]
}

func (t *turns) leave(destination string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lanes[destination].users--; t.lanes[destination].users == 0 {
		delete(t.lanes, destination)
	}
}

type semaphore chan struct{}

func (s semaphore) hold(ctx context.Context, do func() error) error {
	select {
	case s <- struct{}{}:
		defer func() { <-s }()
		return do()
	case <-ctx.Done():
		return fmt.Errorf("%d other calls are under way: %w", cap(s), ctx.Err())
	}
}
