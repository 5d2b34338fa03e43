// Package policystatus writes each policy's Ready condition: once for a
// generation, and only when the webhook rules cover it and every replica has it.
package policystatus

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/cluster/rbac"
	"github.com/stile-policy/stile/webhook/internal/cluster/registration"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// workers bounds the writes in flight: the API server gives one account one share.
const workers = 4

// Writer keeps a set of the policies to look at, so its queue is never longer
// than the list of policies.
type Writer struct {
	client   *kube.Client
	check    func() *rbac.Check
	replicas Replicas
	log      *slog.Logger
	wake     loop.Signal

	mu      sync.Mutex
	pending map[engine.PolicyID]bool // nil unless this replica leads
	// waiting has the policies that some replica lacks, and since when.
	waiting map[engine.PolicyID]time.Time
	// failures has an example for each policy whose background work keeps failing.
	failures map[engine.PolicyID]string
	coverage registration.Coverage
	recheck  bool // the coverage has changed, so any policy's status may have to
}

// New returns a writer that does nothing until it runs. check gives nil while Stile's permissions are unknown.
func New(client *kube.Client, check func() *rbac.Check, replicas Replicas, log *slog.Logger) *Writer {
	return &Writer{client: client, check: check, replicas: replicas, log: log, wake: loop.NewSignal()}
}

// Changed says that a policy's status may be out of date. It never blocks.
func (w *Writer) Changed(id engine.PolicyID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pending != nil {
		w.pending[id] = true
		w.wake.Raise()
	}
}

// Applied takes what the webhook rules now cover.
func (w *Writer) Applied(coverage registration.Coverage) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.coverage, w.recheck = coverage, true
	w.wake.Raise()
}

// RightsChanged says that any policy's status may be out of date.
func (w *Writer) RightsChanged() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.recheck = true
	w.wake.Raise()
}

// WorkFailed takes a message for each policy whose background work keeps failing.
func (w *Writer) WorkFailed(failures map[engine.PolicyID]string) {
	w.mu.Lock()
	before := w.failures
	w.failures = failures
	w.mu.Unlock()
	for _, each := range []map[engine.PolicyID]string{before, failures} {
		for id := range each {
			w.Changed(id)
		}
	}
}

func (w *Writer) failureOf(id engine.PolicyID) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.failures[id]
}

// Run writes until ctx ends. Only the leader runs it.
func (w *Writer) Run(ctx context.Context, policies *store.Store) {
	w.mu.Lock()
	w.pending, w.waiting = map[engine.PolicyID]bool{}, map[engine.PolicyID]time.Time{}
	w.mu.Unlock()
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.pending, w.waiting, w.coverage = nil, nil, nil
	}()
	var backoff loop.Backoff
	for w.wake.Wait(ctx) {
		ids, coverage := w.take(policies)
		if err := w.writeAll(ctx, policies, ids, coverage); err == nil {
			backoff.Reset()
		} else if ctx.Err() == nil {
			w.log.Error("a policy's status cannot be written, and it will be tried again", "error", err)
			backoff.Wait(ctx)
		}
	}
}

func (w *Writer) take(policies *store.Store) ([]engine.PolicyID, registration.Coverage) {
	w.mu.Lock()
	ids, coverage, recheck := slices.Collect(maps.Keys(w.pending)), w.coverage, w.recheck
	w.pending, w.recheck = map[engine.PolicyID]bool{}, false
	w.mu.Unlock()
	if recheck {
		ids = policies.IDs()
	}
	return ids, coverage
}

// writeAll stops at a few failures, and leaves the rest for the next round.
func (w *Writer) writeAll(ctx context.Context, policies *store.Store, ids []engine.PolicyID, coverage registration.Coverage) error {
	failures := make([]error, workers)
	cache := &missingCache{check: w.check()}
	var group sync.WaitGroup
	for worker := range min(workers, len(ids)) {
		group.Go(func() {
			for i := worker; i < len(ids); i += workers {
				if failures[worker] == nil {
					failures[worker] = w.write(ctx, policies, ids[i], coverage, cache)
				}
				if failures[worker] != nil {
					w.Changed(ids[i])
				}
			}
		})
	}
	group.Wait()
	return cmp.Or(failures...)
}

func (w *Writer) write(ctx context.Context, policies *store.Store, id engine.PolicyID, coverage registration.Coverage, cache *missingCache) error {
	record, exists := policies.Record(id)
	if !exists || record.Source.IsException() {
		w.stopWaiting(id)
		return nil
	}
	covered, isCovered := coverage[record.Placement]
	if !isCovered && record.Requirement != nil {
		return nil // The registration is still to come, and will bring it up again.
	}
	missing := cache.of(id, record.Requirement)
	ready, isSettled := w.forEveryReplica(id, &record, conditionOf(&record, covered, missing, w.failureOf(id)))
	if !isSettled {
		return nil
	}
	permitted := permissionOf(&record, ready, missing)
	if (ready == record.Ready && permitted.Message == record.Permitted) || (covered.Disarmed && record.Ready.ObservedGeneration == record.Generation) {
		return nil // An emergency is no time to rewrite every policy.
	}
	// The uid is the precondition: a policy of the same name may have taken this one's place.
	patch := map[string]any{"metadata": kube.Meta{UID: record.UID}, "status": statusOf(record.Requirement, ready, permitted)}
	err := w.client.Send(ctx, http.MethodPatch, record.Path()+"/status", patch, nil)
	if err == nil {
		policies.Wrote(id, record.UID, ready, permitted.Message)
	}
	if err == nil && missing.Kinds != nil && ready.Reason == kindNotFound {
		w.log.Warn("a policy is not ready", "policy", id.String(), "reason", ready.Message)
	}
	if kube.IsNotFound(err) || kube.IsConflict(err) {
		return nil // The policy is gone, and the watch will say so.
	}
	return err
}
