package server

import (
	"context"
	"time"

	"github.com/stile-policy/stile/engine"
)

// Lap is the time of one rule, which need not have matched.
type Lap struct {
	Policy *engine.Policy
	// Took includes Waited, the time spent on look-ups and in queues.
	Took, Waited time.Duration
	// End is how many results there were after the rule.
	End int
}

// Stopwatch times the rules of one evaluation at a time, and reuses its memory. It must not be copied.
type Stopwatch struct {
	// Weight is how many evaluations this one stands for. It is 0 if it is not timed.
	Weight int
	Laps   []Lap

	result  *engine.Result
	host    engine.Host
	limiter engine.Limiter
	// waited is the sum of the waits since the last lap, and lastWait the end of the last.
	waited   time.Duration
	lastWait time.Time
	timed    func(*engine.Policy, string, time.Duration) // is kept, since making it allocates
}

// Attach has an evaluation timed, unless weight is 0. options must have their host and limiter.
func (s *Stopwatch) Attach(options *engine.Options, result *engine.Result, weight int) {
	if weight == 0 {
		return
	}
	if s.timed == nil {
		s.timed = s.lap
	}
	s.Weight, s.result, options.Timed = weight, result, s.timed
	if options.Host != nil {
		s.host, options.Host = options.Host, (*waits)(s)
	}
	if options.Limiter != nil {
		s.limiter, options.Limiter = options.Limiter, (*waits)(s)
	}
}

// Reset lets go of the evaluation.
func (s *Stopwatch) Reset() {
	if s.Weight == 0 {
		return
	}
	const keep = 2 << 10
	clear(s.Laps)
	if cap(s.Laps) > keep {
		s.Laps = nil
	}
	*s = Stopwatch{Laps: s.Laps[:0], timed: s.timed}
}

func (s *Stopwatch) lap(policy *engine.Policy, _ string, took time.Duration) {
	// A look-up that chose the candidates ended before the rule began.
	if s.waited > 0 && time.Since(s.lastWait) > took {
		s.waited = 0
	}
	s.Laps = append(s.Laps, Lap{Policy: policy, Took: took, Waited: min(s.waited, took), End: s.result.Len()})
	s.waited = 0
}

// waits stands between an evaluation and all that it may wait for.
type waits Stopwatch

func (w *waits) note(start time.Time) {
	w.lastWait = time.Now()
	w.waited += w.lastWait.Sub(start)
}

func (w *waits) Lookup(ctx context.Context, query engine.Query) (engine.Data, error) {
	defer w.note(time.Now())
	return w.host.Lookup(ctx, query)
}

func (w *waits) Reserve(ctx context.Context, bytes int) error {
	defer w.note(time.Now())
	return w.limiter.Reserve(ctx, bytes)
}

func (w *waits) Yield(ctx context.Context) error {
	defer w.note(time.Now())
	return w.limiter.Yield(ctx)
}
