package server

import (
	"context"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/serving/inflight"
)

// share is one review's part of the memory and the processors. It is the
// evaluation's [engine.Limiter] and its [engine.Host], and leaves the lane before
// it waits for anything else: what it waits for may be waiting for the lane.
type share struct {
	gate   *inflight.Gate
	claim  inflight.Reservation
	lane   *inflight.FairQueue
	inLane bool
	host   engine.Host
	review *engine.Request
	tenant string // the review's namespace, once it is in the lane
}

func (s *share) limit(options *engine.Options) {
	if options.Limiter = s; options.Host != nil {
		s.host, options.Host = options.Host, s
	}
}

func (s *share) Reserve(ctx context.Context, bytes int) error {
	if s.gate.TryGrow(&s.claim, int64(bytes)) {
		return nil
	}
	s.leaveLane()
	return s.gate.Grow(ctx, &s.claim, int64(bytes))
}

func (s *share) Yield(ctx context.Context) (err error) {
	if s.inLane {
		err = s.lane.GiveWay(ctx, s.tenant)
	} else if err = s.gate.Demote(&s.claim); err == nil {
		s.tenant = s.review.Summary().Namespace
		err = s.lane.Enter(ctx, s.tenant)
	}
	s.inLane = err == nil
	return err
}

func (s *share) Lookup(ctx context.Context, query engine.Query) (engine.Data, error) {
	s.leaveLane()
	return s.host.Lookup(ctx, query)
}

func (s *share) leaveLane() {
	if s.inLane {
		s.inLane = false
		s.lane.Leave()
	}
}

func (s *share) release() (isQuiet bool) {
	s.leaveLane()
	return s.gate.Release(&s.claim)
}
