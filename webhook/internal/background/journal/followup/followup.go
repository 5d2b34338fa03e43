// Package followup finds out which of the journal's requests were carried out, and has their work done,
// in order for each object. Only the leader runs it.
//
// A request is open until the cluster shows it to be stored or refused. The evidence comes from
// a look at the object, from what later requests found there, and from a search of the history.
package followup

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/lru"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/background/journal"
	"github.com/stile-policy/stile/webhook/internal/background/queue"
	"github.com/stile-policy/stile/webhook/internal/background/work"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
)

// rememberedEffects outlasts the time in which a rival of a stored request can still come.
const rememberedEffects = 4096

// Config is what a [Follower] needs.
type Config struct {
	Env     *work.Env
	Writer  *work.Writer
	Reader  *journal.Reader
	Workers queue.Workers
	// CarryOut does a stored request's work. After an error it is called again, for ever.
	CarryOut func(ctx context.Context, r *Request, review []byte) error
	// CannotTell hears of each failure to find out about a request, and Ended of each request that is finished. Neither may block.
	CannotTell func(r *Request, failures int, err error)
	Ended      func(r *Request)
	// RetryDelay says how long to wait after so many failures.
	RetryDelay func(failures int) time.Duration
	// BeforeSave makes all that CarryOut has noted safe from a kill.
	BeforeSave func(context.Context) error
}

// Request is a recorded request, and what this leader knows of it.
type Request struct {
	*journal.Record
	// Came is when this leader first saw it. Another replica's clock is not to be trusted.
	Came time.Time
	// Lineage is set if background work made it.
	Lineage  *work.Lineage
	Failures int
	// Applied and Failed are for CarryOut to fill in, at each try.
	Applied, Failed []Part
	// overtakenIn has what later requests for its object have applied, which this one must not undo.
	overtakenIn map[Part]bool
	// Done is for CarryOut to note what it need not try again.
	Done map[engine.PolicyID]map[string]bool

	// number is its place in the journal.
	number int
	evidence
	// isResting is set from a failure until its object's next retry. With holdsUpOthers, the later requests wait too.
	isResting, holdsUpOthers bool
}

// Part is a rule, or with Target, its mutation of one object.
type Part struct {
	Policy       engine.PolicyID
	Rule, Target string
}

// IsOvertaken reports whether a later request for the same object has applied a part. The checkpoint does not say which.
func (r *Request) IsOvertaken(part Part) bool {
	return r.overtakenIn[part] || r.Inherited == journal.Overtaken
}

// object has the unfinished requests for one name, each list in the journal's order.
type object struct {
	place        work.Place
	tenant       string
	open, stored []*Request
	// newestBase has, for each mark, the latest version that a stored request with it has replaced.
	newestBase   map[string]uint64
	lookFailures int
	retryAt      time.Time
}

// Follower is safe for concurrent use.
type Follower struct {
	Config
	looks, runs *queue.Queue[*object, struct{}]
	doubts      loop.Signal
	// credited has the *authors of the latest effects.
	credited *lru.Cache

	mu      sync.Mutex
	objects map[work.Place]*object
	added   int
	// waiting counts each tenant's unfinished requests.
	waiting map[string]int
}

// New makes no call.
func New(config Config) *Follower {
	newQueue := func() *queue.Queue[*object, struct{}] {
		const bounded = 1 << 30 // The journal is.
		return queue.New(queue.Config[*object, struct{}]{Tenant: func(o *object, _ struct{}) string { return o.tenant }, Places: bounded})
	}
	return &Follower{
		Config: config, looks: newQueue(), runs: newQueue(), doubts: loop.NewSignal(),
		credited: lru.New(rememberedEffects), objects: map[work.Place]*object{}, waiting: map[string]int{},
	}
}

// Run works until ctx ends.
func (f *Follower) Run(ctx context.Context) {
	// The reader's last checkpoint must come after the last of the work.
	reading, stopReading := context.WithCancel(context.WithoutCancel(ctx))
	var reader, workers sync.WaitGroup
	reader.Go(func() { f.Reader.Run(reading, f.add, f.BeforeSave) })
	workers.Go(func() { f.looks.Run(ctx, f.Workers, f.look) })
	workers.Go(func() { f.runs.Run(ctx, f.Workers, f.run) })
	workers.Go(func() { f.keepSearching(ctx) })
	workers.Wait()
	stopReading()
	reader.Wait()
}

// Len counts the unfinished requests.
func (f *Follower) Len() (count int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, own := range f.waiting {
		count += own
	}
	return count
}

// Hurry has what has failed tried again now, for the policies that isMeant accepts.
func (f *Follower) Hurry(isMeant func(engine.PolicyID) bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	isMeantRequest := func(r *Request) bool { return slices.ContainsFunc(r.Policies, isMeant) }
	for _, o := range f.objects {
		if !o.retryAt.IsZero() && slices.ContainsFunc(o.stored, isMeantRequest) {
			o.retryAt = time.Now()
			f.advance(o)
		}
		if o.lookFailures > 0 && slices.ContainsFunc(o.open, isMeantRequest) {
			f.looks.Offer(o, struct{}{}, 0)
		}
	}
}

func (f *Follower) add(record *journal.Record) {
	r := &Request{Record: record, Came: time.Now()}
	r.searchedUntil, r.wasSearched = record.Order, record.Inherited == journal.Searched
	place := record.Place()
	if record.IsOwn {
		r.Lineage = f.Writer.LineageAt(place)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	o := f.objects[place]
	if o == nil {
		o = &object{place: place, tenant: record.Tenant()}
		f.objects[place] = o
	}
	f.added++
	f.waiting[o.tenant]++
	r.number = f.added
	f.see(o, record.Before)
	o.open = append(o.open, r)
	if record.Inherited == journal.Stored || record.Inherited == journal.Overtaken || record.Proof == journal.NoProof {
		f.credit(o, r)
	} else {
		f.awaitEvidence(o, r)
	}
	f.advance(o)
}

// awaitEvidence asks for a look. Behind a backlog there is time for one replay to prove many requests, which costs the API server far less.
func (f *Follower) awaitEvidence(o *object, r *Request) {
	const backlog, replayTime = 32, 4 * time.Second
	delay := work.FirstLook
	if f.waiting[o.tenant] > backlog && (r.Proof == journal.ByUID || r.Proof == journal.ByMark) {
		delay, r.awaitsReplay = replayTime, true
		f.doubts.Raise()
	}
	f.looks.Offer(o, struct{}{}, delay)
}

// finish ends a request that has had its work, or is to get none.
func (f *Follower) finish(o *object, r *Request) {
	isThis := func(other *Request) bool { return other == r }
	o.open, o.stored = slices.DeleteFunc(o.open, isThis), slices.DeleteFunc(o.stored, isThis)
	r.isDecided = true
	f.waiting[o.tenant]--
	if f.waiting[o.tenant] == 0 {
		delete(f.waiting, o.tenant)
	}
	f.Ended(r)
	f.Reader.Set(r.Record, journal.Finished)
}

// advance is to follow each change of an object's requests.
func (f *Follower) advance(o *object) {
	switch {
	case len(o.open)+len(o.stored) == 0 && f.objects[o.place] == o:
		delete(f.objects, o.place)
	case o.next() != nil:
		f.runs.Offer(o, struct{}{}, 0)
	case !o.retryAt.IsZero():
		f.runs.Offer(o, struct{}{}, time.Until(o.retryAt))
	}
}
