package server

import (
	"context"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/base/fair"
	"github.com/stile-policy/stile/webhook/internal/base/loop"
	"github.com/stile-policy/stile/webhook/internal/serving/inflight"
)

// The look-ups' answers that reviews hold have memory of their own, which one review at a time may overdraw.
const sharedAnswerBytes, overdraftAnswerBytes = 16 << 20, 48 << 20

// limiter holds one review's part of the memory and the processors. It is the
// evaluation's [engine.Limiter] and its [engine.Host], and leaves the slow queue before
// it waits for anything else: what it waits for may be waiting for the slow queue.
type limiter struct {
	gate        *inflight.Gate
	reservation inflight.Reservation
	answers     inflight.Loan
	queue       *fair.Queue
	inQueue     bool
	host        engine.Host
	review      *engine.Request
	tenant      string // the review's namespace, once it is in the slow queue
}

func (l *limiter) limit(options *engine.Options) {
	options.Limiter = l
	if options.Host != nil {
		l.host, options.Host = options.Host, l
	}
}

func (l *limiter) Reserve(ctx context.Context, bytes int) error {
	if l.gate.TryGrow(&l.reservation, int64(bytes)) {
		return nil
	}
	l.leaveQueue()
	return l.gate.Grow(ctx, &l.reservation, int64(bytes))
}

func (l *limiter) Yield(ctx context.Context) error {
	if l.inQueue {
		err := l.queue.GiveWay(ctx, l.tenant)
		l.inQueue = err == nil
		return err
	}
	if err := l.gate.Demote(&l.reservation); err != nil {
		return err
	}
	l.tenant = l.namespace()
	err := l.queue.Enter(ctx, l.tenant)
	l.inQueue = err == nil
	return err
}

func (l *limiter) Lookup(ctx context.Context, query engine.Query) (engine.Data, error) {
	l.leaveQueue()
	l.answers.IsAwaited = l.reservation.IsOverdrawn()
	if query.Type == engine.QueryImages {
		ctx = loop.WithHolder(ctx, l)
	}
	return l.answers.Lookup(ctx, l.host, query)
}

// StandAside gives up the memory that is kept for small reviews, which those that wait for a slow registry would fill.
func (l *limiter) StandAside() error { return l.gate.Demote(&l.reservation) }

func (l *limiter) namespace() string { return l.review.Summary().Namespace }

func (l *limiter) leaveQueue() {
	if l.inQueue {
		l.inQueue = false
		l.queue.Leave()
	}
}

func (l *limiter) release() (isQuiet bool) {
	l.leaveQueue()
	l.answers.Release()
	return l.gate.Release(&l.reservation)
}
