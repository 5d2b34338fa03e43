package followup

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/stile-policy/stile/webhook/internal/background/journal"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// briefFailures take about eight seconds.
const briefFailures = 6

// lastWorkTimeout is how long work in hand may go on after its leader's term.
const lastWorkTimeout = time.Second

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

// wakeFirst has the first request that is failing tried before the others. If its cause is mended, they then go in order.
func (o *object) wakeFirst() {
	if i := slices.IndexFunc(o.stored, func(r *Request) bool { return r.isResting }); i >= 0 && !o.stored[i].holdsUpOthers {
		o.stored[i].isResting = false
	}
}

// run does one request's work, so that an object with many takes its turns like any other.
func (f *Follower) run(ctx context.Context, o *object, _ struct{}) {
	f.mu.Lock()
	r := o.next()
	f.mu.Unlock()
	var err error
	if r != nil {
		err = errPanic // unless the call returns
		func() {
			defer f.Env.Recover()
			// Work that is cut off may have been written, and the next leader would do it again.
			working, stop := context.WithCancel(context.WithoutCancel(ctx))
			defer stop()
			defer context.AfterFunc(ctx, func() { time.AfterFunc(lastWorkTimeout, stop) })()
			err = f.carryOut(working, r)
		}()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	defer f.advance(o)
	if r == nil {
		return
	}
	f.overtake(o, r)
	switch {
	case err == nil:
		f.finish(o, r)
		if r.Failures > 0 {
			o.wakeFirst()
		}
	case ctx.Err() == nil:
		r.Failures++
		// The next request may be just what mends this one, or be for other policies too. So only a hiccup holds it up.
		r.isResting, r.holdsUpOthers = true, (kube.IsTransient(err) || kube.IsConflict(err)) && r.Failures < briefFailures
		if at := time.Now().Add(f.RetryDelay(r.Failures)); o.retryAt.IsZero() || at.Before(o.retryAt) {
			o.retryAt = at
		}
	}
}

func (f *Follower) carryOut(ctx context.Context, r *Request) error {
	review, failure := f.Reader.Review(ctx, r.Record)
	if errors.Is(failure, journal.ErrDeleted) {
		f.Env.Dropped("requests")
		f.Env.Log.Error("a request gets no work", "resource", r.Resource.Name, "object", r.Key.String(), "error", failure)
		return nil
	} else if failure != nil {
		return failure
	}
	r.Applied, r.Failed = nil, nil
	return f.CarryOut(ctx, r, review)
}

// overtake tells the earlier requests, whose work is still failing, what a later one has applied.
func (f *Follower) overtake(o *object, later *Request) {
	for _, r := range o.stored[:slices.Index(o.stored, later)] {
		if r.overtakenIn == nil {
			r.overtakenIn = map[Part]bool{}
		}
		for _, part := range later.Applied {
			r.overtakenIn[part] = true
		}
		isLeft := func(part Part) bool { return !r.overtakenIn[part] }
		if later.Applied != nil && r.Failed != nil && !slices.ContainsFunc(r.Failed, isLeft) {
			f.Reader.Set(r.Record, journal.Overtaken)
		}
	}
}
