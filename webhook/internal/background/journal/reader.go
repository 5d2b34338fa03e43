package journal

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/k8s/blob"
)

// ErrDeleted is for a request whose Secret someone else has deleted.
var ErrDeleted = errors.New("its record has been deleted")

// Record is a request in the journal.
type Record struct {
	Entry
	// Order is the resourceVersion at which it was written. The request was stored after that, if at all.
	Order uint64
	// Inherited is how far earlier leaders had come with it.
	Inherited State

	batch *loaded
	index int
}

// ID tells the record from all others.
func (r *Record) ID() string { return fmt.Sprint(r.batch.head.Name, "/", r.index) }

// loaded is a batch that the reader knows.
type loaded struct {
	head  blob.Head
	order uint64
	// states has one for each index, of which the Secret still holds so many.
	states    []State
	held      int
	changedAt time.Time
	// isSaved is set while the checkpoint has the states as they are.
	isSaved bool
	// isPassedOver is set for one that has been deleted, or cannot be read.
	isPassedOver bool
}

// Reader is one leader's view of the journal. It hands over each request once, notes how far each has
// come for the next leader, and deletes the finished ones. It is safe for concurrent use.
type Reader struct {
	journal *Journal
	// term tells this leader's checkpoints from the last one's.
	term           string
	unsaved, saved loop.Signal

	mu      sync.Mutex
	batches map[string]*loaded
	// inherited has the states of the batches that are still to be loaded.
	inherited map[string]string
	// begun counts the checkpoints. All that was appended before the one with the number passed has been handed over.
	begun, passed Ticket
}

// NewReader makes no call.
func (j *Journal) NewReader() *Reader {
	return &Reader{journal: j, term: rand.Text(), unsaved: loop.NewSignal(), saved: loop.NewSignal(), batches: map[string]*loaded{}}
}

// Run calls add with the unfinished requests, in the order of their writing, until ctx ends.
// No request is noted as finished before beforeSave has succeeded.
func (r *Reader) Run(ctx context.Context, add func(*Record), beforeSave func(context.Context) error) {
	j := r.journal
	j.wanted.Raise()
	var head blob.Head
	r.persist(ctx, "the journal's checkpoint cannot be read", func() (err error) {
		head, err = r.inherit(ctx)
		return err
	})
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() { r.keepSaving(ctx, head, beforeSave) })
	group.Go(func() { r.keepTidying(ctx) })
	for j.changed.Raise(); j.changed.Wait(ctx); {
		r.persist(ctx, "the journal cannot be read", func() error { return r.catchUp(ctx, add) })
	}
}

// persist tries until it succeeds, or ctx ends.
func (r *Reader) persist(ctx context.Context, complaint string, try func() error) {
	var backoff loop.Backoff
	for tries := 1; ctx.Err() == nil; tries++ {
		err := try()
		if err == nil {
			return
		}
		const quietTries, triesInAMinute = 5, 20
		if tries%triesInAMinute == quietTries {
			r.journal.log.Error(complaint+", and it will be tried again", "error", err)
		}
		backoff.Wait(ctx)
	}
}

func (r *Reader) catchUp(ctx context.Context, add func(*Record)) error {
	fresh, progress := r.compare()
	for _, b := range fresh {
		records, err := r.load(ctx, b)
		if err != nil {
			return err
		}
		for _, record := range records {
			add(record)
		}
	}
	if number, isOwn := strings.CutPrefix(progress.Summary, r.term); isOwn {
		ticket, _ := strconv.ParseUint(number, 10, 64) // This reader wrote it.
		r.mu.Lock()
		defer r.mu.Unlock()
		r.passed, r.inherited = Ticket(ticket), nil
	}
	return nil
}

// compare forgets the batches that are gone, and gives the new ones in order, with the checkpoint that the watch has shown after them.
func (r *Reader) compare() (fresh []*loaded, progress blob.Head) {
	j := r.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !j.isListed {
		return nil, progress
	}
	maps.DeleteFunc(r.batches, func(name string, _ *loaded) bool { return j.heads[name].Name == "" })
	for name, head := range j.heads {
		if r.batches[name] == nil {
			fresh = append(fresh, &loaded{head: head, order: summaryOf(head).Order})
		}
	}
	slices.SortFunc(fresh, func(a, b *loaded) int { return cmp.Compare(a.order, b.order) })
	return fresh, j.progress
}

func (r *Reader) load(ctx context.Context, b *loaded) (records []*Record, _ error) {
	content, err := r.read(ctx, b.head.Name)
	if errors.Is(err, blob.ErrUnreadable) {
		r.journal.log.Error("some recorded requests get no work, and their Secret is left as it is", "error", err)
	} else if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	b.held, b.changedAt, b.isPassedOver = len(content.Requests), time.Now(), len(content.Requests) == 0
	r.batches[b.head.Name] = b
	inherited := r.inherited[b.head.Name]
	for _, request := range content.Requests {
		state := Open
		if request.Index < len(inherited) {
			state = State(inherited[request.Index])
		}
		for len(b.states) <= request.Index {
			b.states = append(b.states, Finished)
		}
		b.states[request.Index] = state
		if state != Finished {
			records = append(records, &Record{request.Entry, b.order, state, b, request.Index})
		}
	}
	if len(records) < b.held {
		r.unsaved.Raise()
	}
	return records, nil
}

// read gives an empty batch with an error, or if it is gone.
func (r *Reader) read(ctx context.Context, name string) (*batch, error) {
	if cached, isCached := r.journal.cache.Get(name); isCached {
		return cached.(*batch), nil
	}
	content, size := new(batch), 0
	_, err := r.journal.store.Read(ctx, name, content)
	for _, request := range content.Requests {
		size += len(request.Review)
		if err == nil && (request.Index < 0 || request.Index >= maxBatchRequests) {
			err = fmt.Errorf("the Secret %s: %w: a request has the index %d", name, blob.ErrUnreadable, request.Index)
		}
	}
	if err != nil {
		return new(batch), err
	}
	if size <= maxBatchBytes+lonerBytes {
		r.journal.cache.Add(name, content)
	}
	return content, nil
}

// Review returns a request's AdmissionReview, which must not be changed.
func (r *Reader) Review(ctx context.Context, record *Record) ([]byte, error) {
	content, err := r.read(ctx, record.batch.head.Name)
	if i := slices.IndexFunc(content.Requests, func(s stored) bool { return s.Index == record.index }); i >= 0 {
		return content.Requests[i].Review, nil
	}
	return nil, cmp.Or(err, ErrDeleted)
}

// Ticket stands for the moment at which it was taken.
type Ticket uint64

// Ticket is for [Reader.HasPassed]. It costs a write of the checkpoint, which the watch then shows in its turn.
func (r *Reader) Ticket() Ticket {
	defer r.unsaved.Raise()
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.begun + 1
}

// HasPassed reports whether every request that any replica appended before the ticket has been handed over.
func (r *Reader) HasPassed(ticket Ticket) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.passed >= ticket
}
