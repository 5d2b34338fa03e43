package jobs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/journal"
	"github.com/stile-policy/stile/webhook/internal/base/clip"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
	"github.com/stile-policy/stile/webhook/internal/k8s/mark"
	"github.com/stile-policy/stile/webhook/internal/serving/server"
)

// priorTimeout is the longest that a reply waits for a read that it can do without.
const priorTimeout = time.Second

// Mark implements [server.Recorder].
func (c *Controller) Mark(request *engine.Request, review []byte, options engine.Options) []byte {
	isWanted := c.setOffBy(request, options) != nil
	if !isWanted && !mark.MayBeIn(review) {
		return nil
	}
	update, err := journal.RequestOf(review)
	if err != nil || update.Operation != engine.Update {
		return nil
	}
	var wanted string
	if key := c.MarkKey(); isWanted && key != "" {
		wanted = update.Mark(key)
	}
	return update.Patch(wanted)
}

// Record implements [server.Recorder]. It costs nothing unless some rule needs requests.
func (c *Controller) Record(ctx context.Context, request *engine.Request, review []byte, options engine.Options) *server.Unrecorded {
	policies := c.setOffBy(request, options)
	if policies == nil {
		return nil
	}
	err := c.record(ctx, request.Summary(), review, policies)
	if err == nil {
		return nil
	}
	// The first that fails closed, if any does, is the one to name.
	failsClosed := func(p *policy) bool { return !p.failsOpen }
	p := policies[max(slices.IndexFunc(policies, failsClosed), 0)]
	message := fmt.Sprintf("the policy %s has work to do after this request, and Stile cannot record it: %v", p.id, err)
	c.Env.Dropped("requests")
	c.warnings.Do(func() {
		c.Env.Log.Error("a request cannot be recorded", "policy", p.id.String(), "admitted", p.failsOpen, "error", err)
	})
	return &server.Unrecorded{Message: clip.Message(message), FailsOpen: p.failsOpen}
}

// setOffBy gives the policies that need the request.
func (c *Controller) setOffBy(request *engine.Request, options engine.Options) (policies []*policy) {
	set := c.table.byRequest.Load()
	if set == nil {
		return nil
	}
	// No rule's look-up may hold up the reply. One that is missed gives an error, which counts as a match.
	options.Host = noHost{}
	matched := c.Env.Match(context.Background(), set, request, options)
	if len(matched) == 0 {
		return nil
	}
	summary := request.Summary()
	for _, result := range matched {
		isSetOff := func(j job) bool { return j.gave(&result) && j.isSetOffBy(summary) && !summary.DryRun }
		if p := c.table.get(result.Policy.ID()); p != nil && slices.ContainsFunc(p.jobs, isSetOff) && !slices.Contains(policies, p) {
			policies = append(policies, p)
		}
	}
	return policies
}

type noHost struct{}

func (noHost) Lookup(context.Context, engine.Query) (engine.Data, error) {
	return engine.Data{}, errors.ErrUnsupported
}

func (j *job) isSetOffBy(request engine.RequestSummary) bool {
	return slices.ContainsFunc(j.Requests, func(t engine.Trigger) bool {
		return t.Operation == request.Operation && (t.Subresource == "" || t.Subresource == "*" || request.Subresource != "")
	})
}

// record appends the request to the journal, unless it is bound to have no work.
func (c *Controller) record(ctx context.Context, summary engine.RequestSummary, review []byte, policies []*policy) error {
	request, err := journal.RequestOf(review)
	if err != nil {
		return err
	}
	if request.Operation == engine.Update && request.ChangesNothing() {
		return nil
	}
	entry := request.Entry()
	entry.IsOwn = c.isOwn(ctx, request)
	for _, p := range policies {
		if !entry.IsOwn || slices.ContainsFunc(p.jobs, func(j job) bool { return j.SeesOwnWrites && j.isSetOffBy(summary) }) {
			entry.Policies = append(entry.Policies, p.id)
		}
	}
	if entry.Policies == nil {
		return nil
	}
	isThere, err := c.readPrior(ctx, request, &entry)
	if err != nil || !isThere {
		return err
	}
	return c.journal.Append(ctx, entry, review)
}

// readPrior reads the object of a deletion, an eviction, a binding or an exec before the reply lets the request
// go on. Afterwards, an object that is gone cannot be told from one that never was, and the last three do not
// give its uid. isThere is false if the request is bound to fail.
func (c *Controller) readPrior(ctx context.Context, request *journal.Request, entry *journal.Entry) (isThere bool, _ error) {
	// The name in a request to a proxy may have a scheme and a port.
	if request.Operation == engine.Update || request.Subresource == "proxy" || entry.Proof == journal.ByUID {
		return true, nil
	}
	canDoWithout := entry.Proof == journal.ByDeletion || entry.Proof == journal.NoProof
	if canDoWithout {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, priorTimeout)
		defer cancel()
	}
	text, err := c.Store.Client.GetRawMeta(ctx, entry.Resource, entry.Key)
	_, found := journal.SightingOf(text)
	switch {
	case kube.IsAbsent(err):
		return false, nil
	case err != nil && canDoWithout:
		return true, nil
	case err != nil:
		return false, fmt.Errorf("reading the uid of its object: %w", err)
	case entry.Proof == journal.ByDeletion:
		return found.UID == entry.Before.UID, nil
	}
	entry.Before = found
	return true, nil
}

// isOwn reports whether background work made the request.
func (c *Controller) isOwn(ctx context.Context, request *journal.Request) bool {
	isOwn, err := c.identity.Wrote(ctx, c.Store.Client, request.Options.FieldManager, request.UserInfo.Username)
	// In doubt it is, since taking it for another's could start a loop.
	return isOwn || err != nil
}
