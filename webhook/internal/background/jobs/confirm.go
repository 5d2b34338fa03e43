package jobs

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// priorTimeout is the longest that a reply waits for [Controller.prior].
const priorTimeout = time.Second

// prior reads the object of a deletion, an eviction, a binding or an exec before the reply lets the request
// go on. Afterwards, an object that is gone cannot be told from one that never was, and the last three do not
// give its uid. found is nil where the review must do, and isThere is false if the request is bound to fail.
func (c *Controller) prior(request engine.RequestSummary, review []byte) (found *kube.Meta, isThere bool, _ error) {
	// The name in a request to a proxy may have a scheme and a port.
	if request.Operation == engine.Update || request.Subresource == "proxy" || (request.Operation == engine.Create && request.Subresource == "") {
		return nil, true, nil
	}
	target, err := work.TargetOf(review)
	if err != nil {
		return nil, false, err
	}
	if target.Name == "" {
		target.Name = request.Object.Name // The request deletes a collection.
	}
	ctx, cancel := context.WithTimeout(context.Background(), priorTimeout)
	defer cancel()
	resource, key := target.Place()
	stored, err := c.Env.Client.GetMeta(ctx, resource, key)
	switch {
	case kube.IsAbsent(err):
		return nil, false, nil
	case err == nil:
		found = &kube.Meta{UID: stored.UID, ResourceVersion: stored.ResourceVersion, DeletionTimestamp: stored.DeletionTimestamp}
		return found, request.Operation != engine.Delete || request.Object.UID == stored.UID, nil
	case request.Operation == engine.Delete, target.LeavesNoTrace():
		return nil, true, nil
	}
	return nil, false, fmt.Errorf("reading the uid of its object: %w", err)
}

// wasCarriedOut looks for the request's effect in the cluster.
func (c *Controller) wasCarriedOut(ctx context.Context, f *followUp, a *work.Attempt, request *engine.Request) (bool, error) {
	if a.LeavesNoTrace() { // Only Stile's own verdict can be known.
		results, err := c.Env.Evaluate(ctx, (*engine.Set).Validate, request, engine.Options{})
		return err == nil && !slices.ContainsFunc(results, func(r engine.RuleResult) bool { return r.Denies }), err
	}
	before := work.MetaOf(a.OldObject)
	if f.prior != nil {
		before = *f.prior
	}
	stored, err := a.Stored(ctx, c.Env.Client)
	return err == nil && a.WasCarriedOut(before, stored), err
}
