package lookup

import (
	"context"
	"fmt"
	"sync"

	"github.com/stile-policy/stile/engine"
)

// flights shares a call among those that want the same at the same time.
type flights struct {
	mu       sync.Mutex
	joinable map[string]*flight
}

type flight struct {
	waiters int
	cancel  context.CancelFunc

	done chan struct{}
	data engine.Data
	err  error
}

// share waits for a call until ctx ends. The call outlives its first waiter, but
// not its last: one that hangs must not hold up those that come after.
func (f *flights) share(ctx context.Context, key string, call func(context.Context) (engine.Data, error)) (engine.Data, error) {
	joined := f.join(key, call)
	defer f.leave(key, joined)
	select {
	case <-joined.done:
		return joined.data, joined.err
	case <-ctx.Done():
		return engine.Data{}, fmt.Errorf("no answer came in time: %w", ctx.Err())
	}
}

func (f *flights) join(key string, call func(context.Context) (engine.Data, error)) *flight {
	f.mu.Lock()
	defer f.mu.Unlock()
	joined := f.joinable[key]
	if joined == nil {
		ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
		joined = &flight{cancel: cancel, done: make(chan struct{})}
		if f.joinable == nil {
			f.joinable = map[string]*flight{}
		}
		f.joinable[key] = joined
		go func() {
			defer close(joined.done)
			joined.data, joined.err = call(ctx)
		}()
	}
	joined.waiters++
	return joined
}

// leave closes the flight to newcomers: it has either ended, or been too slow for someone.
func (f *flights) leave(key string, left *flight) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.joinable[key] == left {
		delete(f.joinable, key)
	}
	if left.waiters--; left.waiters == 0 {
		left.cancel()
	}
}
