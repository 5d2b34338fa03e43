package jobs

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/stile-policy/stile/webhook/internal/background/ledger"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
)

const (
	// One namespace can fill half of each.
	maxMade   = 200_000
	maxFailed = 40_000
	// saveEvery bounds the writes of the ledger.
	saveEvery = time.Second
)

// books are what one leader leaves to the next, beside its progress.
type books struct {
	// rules has each rule that synchronizes, made each trigger for which one has generated, and failed the work that keeps failing.
	rules  *ledger.Book[ruleNote]
	made   *ledger.Book[madeNote]
	failed *ledger.Book[failure]

	unsaved loop.Signal
}

// openBooks tries until it succeeds, or ctx ends. Without them a leader would take much for forgotten.
func (c *Controller) openBooks(ctx context.Context) (_ books, ok bool) {
	var backoff loop.Backoff
	for {
		unsaved := loop.NewSignal()
		b := books{
			rules:   ledger.NewBook[ruleNote](c.Store.For("rules"), 2*maxPolicies, unsaved),
			made:    ledger.NewBook[madeNote](c.Store.For("triggers"), maxMade, unsaved),
			failed:  ledger.NewBook[failure](c.Store.For("failed"), maxFailed, unsaved),
			unsaved: unsaved,
		}
		err := errors.Join(b.rules.Load(ctx, c.Env.Log), b.made.Load(ctx, c.Env.Log), b.failed.Load(ctx, c.Env.Log))
		if err == nil {
			return b, true
		}
		if !backoff.Wait(ctx) {
			return books{}, false
		}
		c.warnings.Do(func() {
			c.Env.Log.Error("generate and mutate rules wait until the ledger in Stile's Secrets can be read", "error", err)
		})
	}
}

func (b *books) saveBooks(ctx context.Context) error {
	return cmp.Or(b.rules.Save(ctx), b.made.Save(ctx), b.failed.Save(ctx))
}

// keepSaving writes the books, and the failures for the policies' statuses, until ctx ends.
func (l *leader) keepSaving(ctx context.Context) {
	failures := ledger.NewFailures(l.Store)
	for l.unsaved.Raise(); l.unsaved.Wait(ctx); loop.Sleep(ctx, saveEvery) {
		if err := cmp.Or(l.saveBooks(ctx), failures.Publish(ctx, l.failures())); err != nil && ctx.Err() == nil {
			l.warnings.Do(func() { l.Env.Log.Warn("the ledger cannot be written, and it will be tried again", "error", err) })
			l.unsaved.Raise()
		}
	}
}

// closeBooks saves the last second's changes, within the time that a Pod has to end.
func (l *leader) closeBooks(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if err := l.saveBooks(ctx); err != nil {
		l.Env.Log.Warn("the next leader will have to find the last second's work again", "error", err)
	}
}
