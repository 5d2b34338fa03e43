package target

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/stile-policy/stile/bench/internal/figures/measure"
	"github.com/stile-policy/stile/bench/internal/figures/stats"
)

const (
	// shortTurn is short enough that the machine seldom changes speed within a round.
	shortTurn = 3 * time.Millisecond
	// longTurn is for operations that take milliseconds themselves.
	longTurn = 15 * time.Millisecond
	attempts = 3
)

// race is a limit on the time of one operation over that of another.
type race struct {
	name               string
	subject, yardstick measure.Operation
	limit              float64
	// scale divides the ratio. It is how many times more work the subject has.
	scale float64
	// turn is the length of a turn.
	turn   time.Duration
	rounds int
}

func (s *Suite) race(name string, subject, yardstick measure.Operation, limit float64) race {
	return race{name, subject, yardstick, limit, 1, shortTurn, s.Effort.Turns}
}

// againstOther is a race with another program, or none if the effort leaves those out.
func (s *Suite) againstOther(name string, subject, other measure.Operation, limit float64) []race {
	if s.Effort.StileAlone {
		return nil
	}
	return []race{s.race(name, subject, other, limit)}
}

// linear is a race between a larger and a smaller job, for each unit of work.
func (s *Suite) linear(name string, larger, smaller measure.Operation, scale float64) race {
	return race{name, larger, smaller, maxUnitCostGrowth, scale, longTurn, (s.Effort.Turns + 1) / 2}
}

const turnsMethod = "thread CPU time, in interleaved turns; a ratio is the median of the rounds' ratios"

func (r race) run(ctx context.Context) (Row, error) {
	runtime.GC() // Neither pays for the garbage of what came before.
	var nanos [2][]float64
	var turns []func() error
	for i, operation := range []measure.Operation{r.subject, r.yardstick} {
		count, err := measure.Calibrate(operation, r.turn)
		if err != nil {
			return Row{}, err
		}
		turns = append(turns, func() error {
			each, err := measure.Time(operation, count)
			nanos[i] = append(nanos[i], each)
			if err != nil {
				return err
			}
			return ctx.Err()
		})
	}
	if err := measure.Interleave(r.rounds, turns...); err != nil {
		return Row{}, err
	}
	row := ratioRow(r.name, nanos[0], nanos[1], r.limit)
	row.Value /= r.scale
	return row, nil
}

// add runs races, and gives each a row.
func (t *Table) add(ctx context.Context, races ...race) error {
	for _, r := range races {
		row, err := confirm(func() (Row, error) {
			defer func() { r.rounds *= 2 }() // A longer look outlasts a noisy spell.
			return r.run(ctx)
		})
		if err == nil && r.turn == shortTurn {
			r.rounds /= 4
			row, err = r.outwait(ctx, row)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		t.Rows = append(t.Rows, row)
	}
	return nil
}

// outwait measures a near miss again after pauses. A neighbour that fills the
// processor's cache slows the larger side more, and can do so for a minute.
func (r race) outwait(ctx context.Context, row Row) (Row, error) {
	const pauses, pause, near = 3, 20 * time.Second, 1.1
	for i := 0; i < pauses && row.Missed() && row.Value < near*r.limit; i++ {
		select {
		case <-ctx.Done():
			return row, ctx.Err()
		case <-time.After(pause):
		}
		again, err := r.run(ctx)
		if err != nil {
			return row, err
		}
		again.Detail += fmt.Sprintf("; pauses: %d, and %.2f before the last", i+1, row.Value)
		row = again
	}
	return row, nil
}

// confirm measures a miss again before it believes it: noise passes, and a
// fault stays.
func confirm(take func() (Row, error)) (Row, error) {
	var missed string
	for attempt := 1; ; attempt++ {
		row, err := take()
		if err != nil || !row.Missed() || attempt == attempts {
			row.Detail += missed
			return row, err
		}
		missed += fmt.Sprintf("; attempt %d gave %.2f", attempt, row.Value)
	}
}

// ratioRow compares two series of nanoseconds that were taken in pairs.
func ratioRow(name string, subject, yardstick []float64, limit float64) Row {
	return Row{
		Name: name, Value: stats.MedianRatio(subject, yardstick), Unit: "x", Limit: &limit,
		Detail: duration(stats.Median(subject)) + " against " + duration(stats.Median(yardstick)),
	}
}

func duration(nanos float64) string {
	if nanos < float64(time.Millisecond) {
		return fmt.Sprintf("%.1f µs", nanos/float64(time.Microsecond))
	}
	return fmt.Sprintf("%.1f ms", nanos/float64(time.Millisecond))
}
