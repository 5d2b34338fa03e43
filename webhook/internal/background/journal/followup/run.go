package followup

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/journal"
	"github.com/stile-policy/stile/webhook/internal/background/work"
)

var errPanic = errors.New("its work panicked")

// next is the request whose work is due, or nil.
func (o *object) next() *Request {
	if !o.retryAt.IsZero() && !time.Now().Before(o.retryAt) {
		o.retryAt = time.Time{}
		for _, r := range o.stored {
			r.isResting = false
		}
	}
	for _, r := range o.stored {
		mayHaveComeFirst := func(other *Request) bool { return other.number < r.number && other.checkedAt.Before(r.provedAt) }
		switch {
		case slices.ContainsFunc(o.open, mayHaveComeFirst), r.isResting && r.holdsUpOthers:
			return nil
		case !r.isResting:
			return r
		}
	}
	return nil
}

// run does one request's work, so that an object with many takes its turns like any other.
func (f *Follower) run(ctx context.Context, o *object, _ struct{}) {
	f.mu.Lock()
	r := o.next()
	f.mu.Unlock()
	var err error
	if r != nil {
		err = f.carryOut(ctx, r)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	defer f.advance(o)
	switch {
	case r == nil:
	case err == nil:
		f.overtake(o, r)
		f.finish(o, r)
	case ctx.Err() == nil:
		r.Failures++
		// What is wrong with the request itself may be just what the next one mends.
		r.isResting, r.holdsUpOthers = true, !work.IsLasting(err)
		if at := time.Now().Add(f.RetryDelay(r.Failures)); o.retryAt.IsZero() || at.Before(o.retryAt) {
			o.retryAt = at
		}
	}
}

func (f *Follower) carryOut(ctx context.Context, r *Request) (err error) {
	err = errPanic
	defer f.Env.Recover()
	review, failure := f.Reader.Review(ctx, r.Record)
	if errors.Is(failure, journal.ErrDeleted) {
		f.Env.Dropped("requests")
		f.Env.Log.Error("a request gets no work", "resource", r.Resource.Name, "object", r.Key.String(), "error", failure)
		return nil
	} else if failure != nil {
		return failure
	}
	return f.CarryOut(ctx, r, review)
}

// overtake marks the earlier requests, of the same policies, whose work is still failing.
func (f *Follower) overtake(o *object, done *Request) {
	for _, r := range o.stored[:slices.Index(o.stored, done)] {
		if slices.ContainsFunc(r.Policies, func(id engine.PolicyID) bool { return slices.Contains(done.Policies, id) }) {
			r.IsOvertaken = true
			f.Reader.Set(r.Record, journal.Overtaken)
		}
	}
}
