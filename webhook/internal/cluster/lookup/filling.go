package lookup

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// leastRefresh keeps an entry from spending the rate that admission needs.
const leastRefresh = time.Second

// filling keeps one GlobalContextEntry's data current.
type filling struct {
	spec    *entrySpec
	stop    context.CancelFunc
	settled chan struct{} // closed once there is an answer, a watch or a failure

	mu      sync.Mutex
	failure error
	answer  engine.Data // of a call
	watch   *watch      // of a selection, with its objects
	objects map[kube.Key]json.RawMessage
	bytes   int
	// views are the whole data, under "", and the projections. Each is made when first asked for.
	views map[string]engine.Data
}

func (h *Host) startFilling(spec *entrySpec) *filling {
	ctx, stop := context.WithCancel(h.lifetime)
	f := &filling{spec: spec, stop: stop, settled: make(chan struct{}), views: map[string]engine.Data{}}
	settle := sync.OnceFunc(func() { close(f.settled) })
	if spec.selection != nil {
		go f.follow(ctx, h, settle)
	} else {
		go f.poll(ctx, h, settle)
	}
	return f
}

// poll keeps the last answer through a few failures, and then gives the error.
func (f *filling) poll(ctx context.Context, h *Host, settle func()) {
	var backoff loop.Backoff
	for failures, answered := 0, false; ctx.Err() == nil; {
		answer, err := h.calls.call(ctx, f.spec.call)
		f.mu.Lock()
		if failures++; err == nil {
			f.answer, f.failure, failures, answered = answer, nil, 0, true
			clear(f.views)
		} else if !answered || failures > f.spec.retries {
			f.failure = err
		}
		f.mu.Unlock()
		settle()
		if err == nil {
			backoff.Reset()
			loop.Sleep(ctx, max(f.spec.refresh, leastRefresh))
		} else {
			backoff.Wait(ctx)
		}
	}
}

func (f *filling) follow(ctx context.Context, h *Host, settle func()) {
	resource := f.spec.selection.Resource
	var kind string
	for backoff := new(loop.Backoff); kind == ""; {
		var err error
		kind, err = h.config.Discovery.KindOf(ctx, resource)
		f.mu.Lock()
		if f.failure = err; err == nil {
			f.objects = map[kube.Key]json.RawMessage{}
			f.watch = h.startWatch(ctx, *f.spec.selection, kube.Handler{
				Upsert: func(meta *kube.Meta, object json.RawMessage) {
					typed, _ := kube.WithType(object, resource.APIVersion(), kind) // The watch has decoded it.
					f.put(meta.Key(), typed)
				},
				Delete: func(key kube.Key) { f.put(key, nil) },
			})
		}
		f.mu.Unlock()
		if settle(); err != nil && !backoff.Wait(ctx) {
			return
		}
	}
}

// put gives up for good on a list that is too large: part of it would mislead a policy.
func (f *filling) put(key kube.Key, object json.RawMessage) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failure != nil {
		return
	}
	f.bytes += len(object) - len(f.objects[key])
	if f.objects[key] = object; object == nil {
		delete(f.objects, key)
	}
	if clear(f.views); f.bytes > maxListBytes {
		f.failure, f.objects = errListTooLarge, nil
		f.stop()
	}
}

func (f *filling) get(ctx context.Context, projection string) (engine.Data, error) {
	if err := awaitClosed(ctx, f.settled); err != nil {
		return engine.Data{}, err
	}
	f.mu.Lock()
	list := f.watch
	f.mu.Unlock()
	var listErr error
	if list != nil {
		listErr = list.await(ctx)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := cmp.Or(f.failure, listErr); err != nil {
		return engine.Data{}, err
	}
	if view, made := f.views[projection]; made {
		return view, nil
	}
	view, err := f.makeView(ctx, projection)
	if err == nil {
		f.views[projection] = view
	}
	return view, err
}

func (f *filling) makeView(ctx context.Context, projection string) (_ engine.Data, err error) {
	whole := f.answer
	if f.objects != nil {
		objects := []json.RawMessage{}
		for _, key := range slices.SortedFunc(maps.Keys(f.objects), kube.Key.Compare) {
			objects = append(objects, f.objects[key])
		}
		whole, err = dataOf(objects)
	}
	expression := f.spec.projections[projection]
	switch {
	case projection == "" || err != nil:
		return whole, err
	case expression == nil:
		return engine.Data{}, fmt.Errorf("it has no projection %q", projection)
	}
	projected, err := expression.Search(ctx, whole.JSON())
	if err != nil {
		return engine.Data{}, err
	}
	return engine.ParseData(projected)
}
