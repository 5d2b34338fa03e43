package work

import (
	"context"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// FailureRecorder is a host that remembers a failed look-up. A default value can hide one
// from a rule's result, and it must never be the reason for a deletion.
type FailureRecorder struct {
	Host engine.Host
	// Failure is the first error that does not say that an object is absent.
	Failure error
}

// Lookup implements [engine.Host].
func (w *FailureRecorder) Lookup(ctx context.Context, query engine.Query) (engine.Data, error) {
	data, err := w.Host.Lookup(ctx, query)
	if w.Failure == nil && !kube.IsAbsent(err) {
		w.Failure = err
	}
	return data, err
}
