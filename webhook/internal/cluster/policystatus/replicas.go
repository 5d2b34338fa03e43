package policystatus

import (
	"errors"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cluster/rollcall"
	"github.com/stile-policy/stile/webhook/internal/cluster/store"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// patience is how long a replica may lack a policy before the status says so. A healthy one needs milliseconds.
const patience = 3 * time.Second

// Replicas knows what the other replicas have seen.
type Replicas interface {
	// Lacking says which replica that serves has not seen a version of a resource, or is nil.
	Lacking(resource kube.Resource, version uint64) error
	// Ask has them asked again, after which [Writer.ReplicasAnswered] is called.
	Ask()
}

// ReplicasAnswered has the policies that wait for a replica looked at again. It never blocks.
func (w *Writer) ReplicasAnswered() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for id := range w.waiting {
		w.pending[id] = true
		w.wake.Raise()
	}
}

// forEveryReplica turns a condition that is true of this replica into one that is true of all.
// It gives false while it is too early to say.
func (w *Writer) forEveryReplica(id engine.PolicyID, record *store.Record, ready store.Condition) (_ store.Condition, isSettled bool) {
	// A policy that every replica had stays Ready: one that falls behind later leaves service.
	wasReady := record.Ready.Status == "True" && record.Ready.ObservedGeneration == record.Generation
	if ready.Status != "True" || wasReady {
		w.stopWaiting(id)
		return ready, true
	}
	// The wait starts first, so that an answer that comes meanwhile is not missed.
	waited := w.startWaiting(id)
	lag := w.replicas.Lacking(record.Source.Resource, record.SeenAt)
	if lag == nil {
		w.stopWaiting(id)
		return ready, true
	}
	isOnlyUnknown := errors.Is(lag, rollcall.ErrNotYetKnown) && record.Ready.Reason == store.ReplicaBehind
	if waited < patience || isOnlyUnknown {
		w.replicas.Ask()
		return ready, false
	}
	ready.Status, ready.Reason, ready.Message = "False", store.ReplicaBehind, lag.Error()
	return ready, true
}

// startWaiting returns how long the policy has waited already.
func (w *Writer) startWaiting(id engine.PolicyID) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.waiting[id].IsZero() {
		w.waiting[id] = time.Now()
	}
	return time.Since(w.waiting[id])
}

func (w *Writer) stopWaiting(id engine.PolicyID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.waiting, id)
}
