package journal

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/k8s/blob"
)

// State is how far a request has come. Its letter is part of a stored format.
type State byte

// The states.
const (
	Open State = 'o'
	// Searched is still open, and the history of its first seconds does not show it.
	Searched State = 'h'
	Stored   State = 's'
	// Overtaken is stored, and its work has failed in rules that a later request for the same object has applied.
	Overtaken State = 'v'
	// Finished has had its work, or was refused.
	Finished State = 'f'
)

const (
	// saveEvery bounds the writes of the checkpoint, and so how much work a leader that is killed has the next one repeat.
	saveEvery = time.Second
	// gatherFor lets a lone request be finished before its first checkpoint.
	gatherFor = 50 * time.Millisecond
	// lastSaveTimeout is well within the time that a Pod has to end.
	lastSaveTimeout = 2 * time.Second
)

// checkpoint is the value of the Secret NAME-journal-progress. It is a stored format.
type checkpoint struct {
	// States has, for each batch that is not wholly open, the letter of each of its requests.
	States map[string]string `json:"states"`
}

// Set notes how far a request has come.
func (r *Reader) Set(record *Record, state State) {
	defer r.unsaved.Raise()
	r.mu.Lock()
	defer r.mu.Unlock()
	b := record.batch
	b.states[record.index], b.changedAt, b.isSaved = state, time.Now(), false
}

func (r *Reader) inherit(ctx context.Context) (blob.Head, error) {
	var last checkpoint
	head, err := r.journal.store.Read(ctx, r.journal.progressName(), &last)
	if errors.Is(err, blob.ErrUnreadable) {
		r.journal.log.Warn("some requests' work may be done twice", "error", err)
		return head, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.inherited = last.States
	return head, err
}

func (r *Reader) keepSaving(ctx context.Context, head blob.Head, beforeSave func(context.Context) error) {
	// Writes outlast ctx for a moment. One that was cut off would leave the last with a stale head.
	writing, stopWriting := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWriting()
	context.AfterFunc(ctx, func() { time.AfterFunc(lastSaveTimeout, stopWriting) })
	for r.unsaved.Wait(ctx) && loop.Sleep(ctx, gatherFor) {
		isStale := false
		r.persist(ctx, "the journal's checkpoint cannot be written", func() (err error) {
			if isStale { // A write that seemed to fail may have been stored.
				now, err := r.journal.store.Head(ctx, head.Name)
				if err != nil {
					return err
				}
				head = now
			}
			isStale = true
			head, err = r.save(writing, head, beforeSave)
			return err
		})
		loop.Sleep(ctx, saveEvery-gatherFor)
	}
	if !r.hasUnsaved() {
		return
	}
	// If another replica leads by now, its checkpoint makes this a conflict.
	if _, err := r.save(writing, head, beforeSave); err != nil {
		r.journal.log.Warn("the next leader may repeat the last second's work for requests", "error", err)
	}
}

func (r *Reader) hasUnsaved() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(slices.Collect(maps.Values(r.batches)), func(b *loaded) bool { return !b.isSaved && !b.isPassedOver })
}

func (r *Reader) save(ctx context.Context, head blob.Head, beforeSave func(context.Context) error) (blob.Head, error) {
	content, number := r.snapshot()
	if err := beforeSave(ctx); err != nil {
		return head, err
	}
	head, err := r.journal.store.Write(ctx, head, fmt.Sprint(r.term, number), content)
	if err != nil {
		return head, err
	}
	defer r.saved.Raise()
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, b := range r.batches {
		b.isSaved = content.States[name] == b.letters()
	}
	return head, nil
}

func (r *Reader) snapshot() (checkpoint, Ticket) {
	r.mu.Lock()
	defer r.mu.Unlock()
	content := checkpoint{map[string]string{}}
	maps.Copy(content.States, r.inherited)
	for name, b := range r.batches {
		if letters := b.letters(); letters != "" {
			content.States[name] = letters
		}
	}
	r.begun++
	return content, r.begun
}

// letters is "" for a batch that is wholly open.
func (b *loaded) letters() string {
	if !slices.ContainsFunc(b.states, func(s State) bool { return s != Open }) {
		return ""
	}
	return string(b.states)
}
