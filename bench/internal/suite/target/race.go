package target

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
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
	operations := []measure.Operation{r.subject, r.yardstick}
	counts := make([]int, len(operations))
	for side, operation := range operations {
		var err error
		if counts[side], err = measure.Calibrate(operation, r.turn); err != nil {
			return Row{}, err
		}
	}
	nanos, err := measure.TakeTurns(r.rounds, []int{0, 1}, func(side int) (float64, error) {
		each, err := measure.Time(operations[side], counts[side])
		return each, cmp.Or(err, ctx.Err())
	})
	if err != nil {
		return Row{}, err
	}
	row := ratioRow(r.name, nanos[0], nanos[1], r.limit)
	row.Value /= r.scale
	return row, nil
}

// add runs races, and gives each a row in a table.
func (s *Suite) add(ctx context.Context, t *Table, races ...race) error {
	for _, r := range races {
		row, err := s.confirm(func() (Row, error) {
			defer func() { r.rounds *= 2 }() // A longer look outlasts a noisy spell.
			return r.run(ctx)
		})
		if err == nil && s.Effort.OnePassClears && r.turn == shortTurn {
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

// confirm measures a miss again before it believes it: noise passes, and a fault stays.
// It returns the median of the attempts, since the best would flatter Stile.
func (s *Suite) confirm(take func() (Row, error)) (Row, error) {
	var rows []Row
	var row Row
	for attempt := 1; attempt <= attempts; attempt++ {
		var err error
		if row, err = take(); err != nil {
			return row, err
		}
		rows = append(rows, row)
		if !row.Missed() && (attempt == 1 || s.Effort.OnePassClears) {
			break
		}
	}
	values := stats.Each(rows, func(r Row) float64 { return r.Value })
	if !s.Effort.OnePassClears || row.Missed() {
		slices.SortFunc(rows, func(a, b Row) int { return cmp.Compare(a.Value, b.Value) })
		row = rows[len(rows)/2]
	}
	if len(rows) > 1 {
		row.Detail += fmt.Sprintf("; the attempts gave %.2f", values)
	}
	return row, nil
}

// ratioRow compares two series of nanoseconds that were taken in pairs.
func ratioRow(name string, subject, yardstick []float64, limit float64) Row {
	detail := duration(stats.Median(subject)) + " against " + duration(stats.Median(yardstick))
	return AtMost(name, stats.MedianRatio(subject, yardstick), "x", limit, detail)
}

func duration(nanos float64) string {
	if nanos < float64(time.Millisecond) {
		return fmt.Sprintf("%.1f µs", nanos/float64(time.Microsecond))
	}
	return fmt.Sprintf("%.1f ms", nanos/float64(time.Millisecond))
}
