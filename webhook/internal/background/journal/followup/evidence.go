package followup

import (
	"cmp"
	"slices"
	"time"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/journal"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

const (
	// A write is stored within the API server's timeout of a minute, or never.
	writeWindow = 65 * time.Second
	// A deletion names no author, so any other within its window is taken for it. After
	// validation it waits only for the other webhooks, which are called at once and get 30 s at most.
	deletionWindow = 35 * time.Second
)

// evidence is what is known of whether a request was stored.
type evidence struct {
	isDecided bool
	provedAt  time.Time
	// checkedAt is a moment at which it is known not to have been stored yet.
	checkedAt time.Time
	// isDoubtful is set while only the history can tell. That has been searched up to searchedUntil.
	isDoubtful, wasSearched bool
	searchedUntil           uint64
	// awaitsReplay is set if the next search is to cover it, though nothing speaks against it yet.
	awaitsReplay bool
	// ticket, unless it is 0, is from when its effect was seen. A rival may have caused that, and still be on its way through the journal.
	ticket journal.Ticket
}

// effect is a change that only one request can have made. Several that would make it are rivals.
type effect struct{ uid, change string }

func (r *Request) effect() effect {
	switch r.Proof {
	case journal.ByUID:
		return effect{r.After.UID, "created"}
	case journal.ByBinding:
		return effect{r.Before.UID, "bound"}
	case journal.ByDeletion, journal.ByEviction:
		return effect{r.Before.UID, "deleted " + r.Before.DeletionTimestamp}
	case journal.NoProof:
		return effect{change: r.ID()}
	}
	return effect{r.Before.UID, "updated " + r.Before.Version}
}

// author is who made an effect, and the policies that have heard of it. One request has a record for each webhook that it came by.
type author struct {
	user, mark string
	policies   []engine.PolicyID
}

func (a *author) made(r *Request) bool { return a.user == r.User && a.mark == r.After.Mark }

// see credits the requests that one version of an object proves.
func (f *Follower) see(o *object, seen journal.Sighting) {
	version := kube.VersionNumber(seen.Version)
	// From the last, since a user who repeats an edit gets the same mark again.
	for _, r := range slices.Backward(slices.Clone(o.open)) {
		base := kube.VersionNumber(r.Before.Version)
		switch newest := o.newestBase[seen.Mark]; {
		case r.isDecided || seen.UID == "":
		case r.Proof == journal.ByUID && r.After.UID == seen.UID:
			f.credit(o, r)
		case r.Proof != journal.ByMark || r.Before.UID != seen.UID || r.After.Mark != seen.Mark || version <= base:
		case newest <= base || version <= newest:
			f.credit(o, r)
		}
	}
}

// credit takes an open request for stored, unless a rival has been. Its own rivals are then refused.
func (f *Follower) credit(o *object, r *Request) {
	known, _ := f.credited.Get(r.effect())
	first, isTaken := known.(*author)
	isCertain := r.Proof == journal.ByUID || r.Proof == journal.ByMark
	if isTaken && !first.made(r) && !isCertain {
		f.finish(o, r)
		return
	}
	if !isTaken || !first.made(r) {
		first = &author{user: r.User, mark: r.After.Mark}
		f.credited.Add(r.effect(), first)
	}
	r.Policies = slices.DeleteFunc(slices.Clone(r.Policies), func(id engine.PolicyID) bool { return slices.Contains(first.policies, id) })
	first.policies = append(first.policies, r.Policies...)
	if len(r.Policies) == 0 { // It was sent again, and both look stored.
		f.finish(o, r)
		return
	}
	f.accept(o, r)
	for _, other := range slices.Clone(o.open) {
		if other.effect() == r.effect() && !first.made(other) && (isCertain || other.Proof != journal.ByMark) {
			f.finish(o, other)
		}
	}
	if len(o.open) > 0 && o.open[0].number < r.number {
		f.looks.Offer(o, struct{}{}, 0) // The work waits to hear of the earlier ones.
	}
}

func (f *Follower) accept(o *object, r *Request) {
	r.isDecided, r.provedAt = true, time.Now()
	o.open = slices.DeleteFunc(o.open, func(other *Request) bool { return other == r })
	at, _ := slices.BinarySearchFunc(o.stored, r, func(a, b *Request) int { return cmp.Compare(a.number, b.number) })
	o.stored = slices.Insert(o.stored, at, r)
	o.wakeFirst()
	if r.Inherited != journal.Overtaken {
		f.Reader.Set(r.Record, journal.Stored)
	}
	if r.Proof != journal.ByMark {
		return
	}
	if o.newestBase == nil || len(o.open) == 0 { // It matters only to open requests, and to those that the same sighting proves.
		o.newestBase = map[string]uint64{}
	}
	o.newestBase[r.After.Mark] = max(o.newestBase[r.After.Mark], kube.VersionNumber(r.Before.Version))
}

// weigh draws what follows for an open request from its object as it is now, which does not prove it.
func (f *Follower) weigh(o *object, r *Request, now journal.Sighting, readAt time.Time) {
	isSameObject := now.UID == r.Before.UID
	isUnchanged := isSameObject && now.Version == r.Before.Version
	window := writeWindow
	switch r.Proof {
	case journal.ByUID: // It may have come and gone.
		f.doubt(o, r)
		return
	case journal.ByMark:
		if !isUnchanged {
			f.doubt(o, r)
			return
		}
	case journal.ByContent, journal.ByBinding:
		if !isUnchanged {
			r.ticket = f.Reader.Ticket()
			return
		}
	case journal.ByDeletion, journal.ByEviction:
		if !isSameObject || now.DeletionTimestamp != r.Before.DeletionTimestamp {
			r.ticket = f.Reader.Ticket()
			return
		}
		window = deletionWindow
	}
	// The API server has a deletion reviewed again if its object changes.
	isOutdated := r.Proof == journal.ByDeletion && !isUnchanged
	r.checkedAt = readAt
	if isOutdated || readAt.Sub(r.Came) > window {
		f.finish(o, r)
	}
}

// doubt asks for a search of the history, unless the write may well be still under way.
func (f *Follower) doubt(o *object, r *Request) {
	const usualWrite = 500 * time.Millisecond
	if time.Since(r.Came) > usualWrite || len(o.stored) > 0 {
		r.isDoubtful = true
		f.doubts.Raise()
	}
}

// searched takes a search of the history, begun at a time, that has not proved an open request.
func (f *Follower) searched(o *object, r *Request, begun time.Time) {
	r.isDoubtful, r.checkedAt = false, begun
	switch {
	case r.Proof == journal.ByMark, begun.Sub(r.Came) > writeWindow: // An update is doubtful only once its version is gone.
		f.finish(o, r)
	case !r.wasSearched:
		r.wasSearched = true
		f.Reader.Set(r.Record, journal.Searched)
	}
}
