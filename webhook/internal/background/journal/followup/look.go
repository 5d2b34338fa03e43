package followup

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/stile-policy/stile/webhook/internal/background/journal"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// ticketPoll costs no call.
const ticketPoll = 50 * time.Millisecond

// look reads an object for the sake of its open requests, and says when to look again.
func (f *Follower) look(ctx context.Context, o *object, _ struct{}) {
	defer f.Env.Recover()
	err := errors.Join(f.readObject(ctx, o), f.settleRivals(ctx, o))
	f.mu.Lock()
	defer f.mu.Unlock()
	defer f.advance(o)
	if err == nil {
		o.lookFailures = 0
		for _, r := range o.open {
			f.looks.Offer(o, struct{}{}, r.untilNextLook())
		}
	} else if ctx.Err() == nil {
		o.lookFailures++
		f.looks.Offer(o, struct{}{}, f.RetryDelay(o.lookFailures))
		for _, r := range o.open {
			f.CannotTell(r, o.lookFailures, err)
		}
	}
}

// untilNextLook doubles with the request's age, and is just past the end of its window at the latest.
func (r *Request) untilNextLook() time.Duration {
	if r.ticket != 0 {
		return ticketPoll
	}
	age, window := time.Since(r.Came), writeWindow
	if r.Proof == journal.ByDeletion || r.Proof == journal.ByEviction {
		window = deletionWindow
	}
	return min(max(age, work.FirstLook), max(window-age, 0)+time.Second)
}

// openWhere gives some of an object's open requests.
func (f *Follower) openWhere(o *object, keep func(*Request) bool) []*Request {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(o.open), func(r *Request) bool { return !keep(r) })
}

func (f *Follower) readObject(ctx context.Context, o *object) error {
	// What is read says nothing against a request that comes meanwhile.
	open, readAt := f.openWhere(o, func(r *Request) bool { return r.ticket == 0 }), time.Now()
	if len(open) == 0 {
		return nil
	}
	resource := open[len(open)-1].Resource
	text, err := f.Env.Client.GetRawMeta(ctx, resource, o.place.Key)
	if kube.IsNotFound(err) && !kube.IsAbsent(err) && readAt.Sub(open[0].Came) > writeWindow {
		if _, failure := f.Env.Discovery.KindOf(ctx, resource); errors.Is(failure, kube.ErrNotServed) {
			err = nil // The resource is gone, and its objects with it.
		}
	}
	if err != nil && !kube.IsAbsent(err) {
		return err
	}
	_, now := journal.SightingOf(text)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.see(o, now)
	for _, r := range open {
		if !r.isDecided {
			f.weigh(o, r, now, readAt)
		}
	}
	return nil
}

// settleRivals decides the requests whose effect names no author, once all that could have caused it are known. The last one
// is taken: whoever repeats a request does so because the first was refused, and after a stored one, the others are not sent.
func (f *Follower) settleRivals(ctx context.Context, o *object) error {
	for _, due := range f.openWhere(o, func(r *Request) bool { return r.ticket != 0 && f.Reader.HasPassed(r.ticket) }) {
		rivals := f.openWhere(o, func(r *Request) bool { return r.effect() == due.effect() && r.Proof != journal.ByMark })
		for _, r := range slices.Backward(rivals) {
			readAt := time.Now()
			isShown, err := f.isShown(ctx, o, r)
			if err != nil {
				return err
			}
			f.mu.Lock()
			switch {
			case r.isDecided:
			case isShown:
				f.credit(o, r)
			case r.Proof == journal.ByBinding && readAt.Sub(r.Came) < writeWindow: // It does not depend on the Pod's version.
				r.ticket, r.checkedAt = 0, readAt
			default:
				f.finish(o, r)
			}
			f.mu.Unlock()
		}
	}
	return nil
}

// isShown compares a request's content with the earliest later version that is known.
func (f *Follower) isShown(ctx context.Context, o *object, r *Request) (bool, error) {
	if r.Proof != journal.ByContent && r.Proof != journal.ByBinding {
		return true, nil
	}
	attempt, err := f.attemptOf(ctx, r)
	if errors.Is(err, journal.ErrDeleted) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	before := kube.Meta{UID: r.Before.UID, ResourceVersion: r.Before.Version}
	if next := f.successor(o, r); next != nil {
		later, err := f.attemptOf(ctx, next)
		if err == nil && (later.Subresource == "scale") == (attempt.Subresource == "scale") {
			return attempt.WasCarriedOut(before, later.OldObject), nil
		}
	}
	stored, err := attempt.Stored(ctx, f.Env.Client)
	return err == nil && attempt.WasCarriedOut(before, stored), err
}

func (f *Follower) attemptOf(ctx context.Context, r *Request) (*work.Attempt, error) {
	review, err := f.Reader.Review(ctx, r.Record)
	if err != nil {
		return nil, err
	}
	return work.AttemptOf(review)
}

// successor is the first request whose old object is a later version than the one that r would replace, or nil.
func (f *Follower) successor(o *object, r *Request) (first *Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, other := range slices.Concat(o.open, o.stored) {
		hasOldObject := other.Proof == journal.ByMark || other.Proof == journal.ByContent || other.Proof == journal.ByDeletion
		isLater := other.Before.UID == r.Before.UID && kube.VersionNumber(other.Before.Version) > kube.VersionNumber(r.Before.Version)
		if r.Proof == journal.ByContent && hasOldObject && isLater && other.Resource == r.Resource && (first == nil || other.number < first.number) {
			first = other
		}
	}
	return first
}
