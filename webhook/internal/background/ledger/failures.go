package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/k8s/blob"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

// Failure is one example of a policy's work that keeps failing. A list of them is a stored format.
type Failure struct {
	Policy  engine.PolicyID `json:"policy"`
	Message string          `json:"message"`
}

// Failures passes them from the leader that does the work to the one that writes the statuses, which may be another process.
type Failures struct {
	store blob.Store
	// published is what the Secret is known to have, once isKnown.
	published []Failure
	isKnown   bool
}

// NewFailures makes no call.
func NewFailures(store blob.Store) *Failures { return &Failures{store: store.For("status")} }

func (f *Failures) name() string { return f.store.Name("failures") }

// Publish writes the list if it has changed. Only one goroutine may call it.
func (f *Failures) Publish(ctx context.Context, list []Failure) error {
	if f.isKnown && slices.Equal(list, f.published) {
		return nil
	}
	var stored []Failure
	head, err := f.store.Read(ctx, f.name(), &stored)
	switch {
	case err != nil && !errors.Is(err, blob.ErrUnreadable):
	case len(list) == 0 && head.Version != "":
		err = f.store.Delete(ctx, head)
	case !slices.Equal(list, stored):
		_, err = f.store.Write(ctx, head, "", list)
	}
	f.published, f.isKnown = list, err == nil
	return err
}

// Follow calls changed with each new list, until ctx ends.
func (f *Failures) Follow(ctx context.Context, changed func([]Failure), log *slog.Logger) {
	read := func() {
		for backoff := new(loop.Backoff); ; {
			var list []Failure
			_, err := f.store.Read(ctx, f.name(), &list)
			if err == nil || errors.Is(err, blob.ErrUnreadable) {
				changed(list)
				return
			}
			if !backoff.Wait(ctx) {
				return
			}
		}
	}
	changed(nil)
	f.store.Client.Watch(ctx, f.store.Selection(), kube.Handler{
		Upsert: func(*kube.Meta, json.RawMessage) { read() },
		Delete: func(kube.Key) { changed(nil) },
	}, log)
}
