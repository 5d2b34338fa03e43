package lookup

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// watch is a running watch, and whether what it has filled can be believed.
type watch struct {
	stop context.CancelFunc
	// current is false from a failure until the watch has caught up.
	current atomic.Bool
	settled chan struct{} // closed at the first list or failure
	// unusable is set while the data is incomplete, or cannot become current again.
	unusable atomic.Pointer[error]
}

func (h *Host) startWatch(ctx context.Context, selection kube.Selection, handler kube.Handler) *watch {
	ctx, stop := context.WithCancel(ctx)
	w := &watch{stop: stop, settled: make(chan struct{})}
	settle, everListed := sync.OnceFunc(func() { close(w.settled) }), false
	handler.Synced = func() {
		everListed = true
		w.unusable.Store(nil)
		w.current.Store(true)
		settle()
	}
	handler.Failed = func(err error) {
		w.current.Store(false)
		if !everListed || kube.HasCode(err, http.StatusForbidden) || kube.IsNotFound(err) {
			w.unusable.Store(&err)
		}
		settle()
	}
	go func() {
		h.config.Client.Watch(ctx, selection, handler, h.config.Log)
		handler.Failed(errStopped)
	}()
	return w
}

var errStopped = errors.New("no policy needs it any more")

// await waits for the first list. Through a short outage, it lets the last data serve.
func (w *watch) await(ctx context.Context) error {
	if err := awaitClosed(ctx, w.settled); err != nil {
		return err
	}
	if err := w.unusable.Load(); err != nil {
		return *err
	}
	return nil
}

func awaitClosed(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done: // Asking for ctx.Done would cost the request a timer.
		return nil
	default:
	}
	ctx, cancel := loop.LeavingTime(ctx)
	defer cancel()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("it is still being loaded: %w", ctx.Err())
	}
}
