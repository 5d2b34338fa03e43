package followup

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stile-policy/stile/webhook/internal/background/journal"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// farthestProbe is how many of the cluster's writes may lie between a record and its request's own.
const farthestProbe = 4096

const probesAtOnce = 8

// search is the doubts that one replay can clear up. Old ones go apart, since they are the likelier to be past what the API server remembers.
type search struct {
	resource    kube.Resource
	wasSearched bool
	// isInPlaceOfLooks is set if it can only prove requests. What it misses is looked at later.
	isInPlaceOfLooks bool
}

// keepSearching looks for the versions that have come and gone between two looks.
func (f *Follower) keepSearching(ctx context.Context) {
	for f.doubts.Wait(ctx) {
		begun := time.Now()
		var group sync.WaitGroup
		for s, requests := range f.doubtful() {
			group.Go(func() {
				defer f.Env.Recover()
				if err := f.search(ctx, s, requests, begun); err != nil {
					f.doubts.Raise()
				}
			})
		}
		group.Wait()
		loop.Sleep(ctx, time.Second-time.Since(begun))
	}
}

func (f *Follower) doubtful() map[search][]*Request {
	f.mu.Lock()
	defer f.mu.Unlock()
	found := map[search][]*Request{}
	for _, o := range f.objects {
		for _, r := range o.open {
			if s := (search{r.Resource, r.wasSearched, !r.isDoubtful}); r.isDoubtful || r.awaitsReplay {
				found[s] = append(found[s], r)
			}
			r.awaitsReplay = false
		}
	}
	return found
}

// search gives an error only if another try may do better.
func (f *Follower) search(ctx context.Context, s search, requests []*Request, begun time.Time) error {
	from := slices.MinFunc(requests, func(a, b *Request) int { return cmp.Compare(a.searchedUntil, b.searchedUntil) }).searchedUntil
	reached, err := f.Env.Client.Replay(ctx, s.resource, from, func(object json.RawMessage) { f.seeAny(s.resource, object) })
	if s.isInPlaceOfLooks {
		return nil
	}
	if kube.IsTransient(err) || ctx.Err() != nil {
		return cmp.Or(err, ctx.Err())
	}
	needsProbes := err != nil && !s.wasSearched
	var probes errgroup.Group
	probes.SetLimit(probesAtOnce)
	for _, r := range requests {
		probes.Go(func() error {
			defer f.Env.Recover()
			if needsProbes {
				if err := f.probe(ctx, r); kube.IsTransient(err) || ctx.Err() != nil {
					return cmp.Or(err, ctx.Err())
				}
			}
			f.endSearch(r, reached, begun)
			return nil
		})
	}
	return probes.Wait()
}

func (f *Follower) endSearch(r *Request, reached uint64, begun time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if r.isDecided {
		return
	}
	o := f.objects[r.Place()]
	r.searchedUntil = max(r.searchedUntil, reached)
	f.searched(o, r, begun)
	f.advance(o)
	if len(o.stored) > 0 && o.next() == nil {
		f.looks.Offer(o, struct{}{}, 0) // One may have been proved during the search.
	}
}

func (f *Follower) seeAny(resource kube.Resource, object json.RawMessage) {
	key, seen := journal.SightingOf(object)
	f.mu.Lock()
	defer f.mu.Unlock()
	if o := f.objects[work.PlaceOf(resource, key)]; o != nil {
		f.see(o, seen)
		f.advance(o)
	}
}

// probe is for when the API server has restarted, and so cannot replay. It reads the object as it was soon after the
// record, at steps that grow by an eighth. So it misses only a version that lasted under an eighth of the time that its write took.
func (f *Follower) probe(ctx context.Context, r *Request) error {
	_, present, err := f.Env.Client.MetaAt(ctx, r.Resource, r.Key, 0)
	for offset := uint64(1); err == nil && offset <= farthestProbe && r.Order+offset < present && f.isOpen(r); offset += max(offset/8, 1) {
		var object json.RawMessage
		object, _, err = f.Env.Client.MetaAt(ctx, r.Resource, r.Key, r.Order+offset)
		f.seeAny(r.Resource, object)
		// Once another request has replaced the version, or taken the name, this one's has been and gone if it ever was.
		_, seen := journal.SightingOf(object)
		if (r.Proof == journal.ByMark && seen.Version != r.Before.Version) || kube.VersionNumber(seen.Version) > r.Order {
			break
		}
	}
	return err
}

func (f *Follower) isOpen(r *Request) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return !r.isDecided
}
