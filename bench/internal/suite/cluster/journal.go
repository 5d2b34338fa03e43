package cluster

import (
	"context"
	"fmt"

	"github.com/stile-policy/stile/bench/internal/figures/measure"
	"github.com/stile-policy/stile/bench/internal/figures/page"
	"github.com/stile-policy/stile/bench/internal/figures/stats"
	"github.com/stile-policy/stile/bench/internal/suite/target"
)

const (
	maxRecordedOverBase = 2.0
	maxWritesPerRequest = 0.2
	journalLoadClients  = 32
)

// journalSeries is some rounds of like requests.
type journalSeries struct {
	// role is the label that decides which policy matches.
	role                     string
	clients, rounds, perTurn int
}

// Journal returns a group that measures what it costs to record a request. base is
// another build of stile, or "" to leave out the figures that compare the two.
func Journal(base string) Group {
	return Group{Name: "journal", Page: page.Performance, Measure: func(s *Suite, ctx context.Context) (target.Table, error) { return s.journal(ctx, base) }}
}

func (s *Suite) journal(ctx context.Context, base string) (target.Table, error) {
	alone := journalSeries{recordedRole, 1, 9, s.scaled(40)}
	loaded := journalSeries{recordedRole, journalLoadClients, 5, journalLoadClients * s.scaled(8)}
	unmatched := journalSeries{plainRole, 1, 5, s.scaled(60)}
	table := target.Table{
		Title: "Recording a request whose rule reads the user",
		Method: []string{
			fmt.Sprintf("%d rounds of %d requests from one client, and %d rounds of %d from %d clients",
				alone.rounds, alone.perTurn, loaded.rounds, loaded.perTurn, loaded.clients),
			"writes are all those to Secrets until the journal is empty, as the API server counts them",
			"only a validate rule matches the unmatched requests, and reports are off",
		},
	}
	programs := []string{s.Stile}
	if base != "" {
		programs = append(programs, base)
		table.Method = append(table.Method, "the base build has a control plane of its own, the two take turns, and a ratio is the median of the rounds' ratios of median times")
	}
	err := s.withJournalSides(ctx, programs, nil, func(sides []*journalSide) error {
		for _, series := range []journalSeries{alone, loaded, unmatched} {
			for _, operation := range []string{"CREATE", "UPDATE"} {
				rows, err := series.measure(ctx, sides, operation)
				if err != nil {
					return err
				}
				table.Rows = append(table.Rows, rows...)
			}
		}
		return nil
	})
	return table, err
}

// withJournalSides starts each program on a control plane of its own, and passes them to use after those in started.
func (s *Suite) withJournalSides(ctx context.Context, programs []string, started []*journalSide, use func([]*journalSide) error) error {
	if len(programs) == 0 {
		return use(started)
	}
	own := *s
	own.Stile = programs[0]
	return own.WithStile(ctx, []string{"--reports", "none"}, func(p *Plane, stile *Stile) error {
		side, err := newJournalSide(ctx, p, stile)
		if err != nil {
			return err
		}
		defer side.transport.CloseIdleConnections()
		return s.withJournalSides(ctx, programs[1:], append(started, side), use)
	})
}

// measure runs the series on the tree, which is the first side, and on the base if there is one.
// The updates are of the objects that the same series created.
func (j journalSeries) measure(ctx context.Context, sides []*journalSide, operation string) ([]target.Row, error) {
	before, err := readJournalCounts(ctx, sides)
	if err != nil {
		return nil, err
	}
	sent := map[*journalSide]int{}
	millis, err := measure.TakeTurns(j.rounds, sides, func(side *journalSide) (float64, error) {
		first := sent[side]
		sent[side] += j.perTurn
		return side.takeTurn(ctx, j, operation, first)
	})
	if err != nil {
		return nil, err
	}
	after, err := readJournalCounts(ctx, sides)
	if err != nil {
		return nil, err
	}
	for i := range after {
		after[i] = after[i].minus(before[i])
	}
	if j.role == plainRole {
		return j.unmatchedRows(operation, millis, after), nil
	}
	// A build that skipped the work would look fast.
	if due := j.requests(); after[0].generated != due {
		return nil, fmt.Errorf("%g requests to %s generated %g objects", due, operation, after[0].generated)
	}
	return j.recordedRows(operation, millis, after[0]), nil
}

func (j journalSeries) requests() float64 { return float64(j.rounds * j.perTurn) }

func (j journalSeries) recordedRows(operation string, millis [][]float64, tree journalCounts) (rows []target.Row) {
	name := operation + " from one client"
	if j.clients > 1 {
		name = fmt.Sprintf("%s from %d clients", operation, j.clients)
	}
	if len(millis) > 1 {
		row := timeOverBase(name, millis)
		row.Limit = new(maxRecordedOverBase)
		rows = append(rows, row)
	}
	if j.clients > 1 {
		rows = append(rows, target.AtMost(name+": writes for each request", tree.secretWrites/j.requests(), "", maxWritesPerRequest,
			fmt.Sprintf("%g for %g", tree.secretWrites, j.requests())))
	}
	return rows
}

func (j journalSeries) unmatchedRows(operation string, millis [][]float64, counts []journalCounts) []target.Row {
	name := "unmatched " + operation
	rows := []target.Row{target.AtMost(name+": writes", counts[0].secretWrites, "", 0, fmt.Sprintf("for %g requests", j.requests()))}
	if len(counts) == 1 {
		return rows
	}
	tree, base := counts[0].reviews, counts[1].reviews
	return append(rows,
		target.AtMost(name+": reviews beyond the base's", tree-base, "", 0, fmt.Sprintf("%g against %g", tree, base)),
		timeOverBase(name, millis))
}

func timeOverBase(name string, millis [][]float64) target.Row {
	return target.Row{
		Name: name + ": time, over the base's", Value: stats.MedianRatio(millis[0], millis[1]), Unit: "x",
		Detail: fmt.Sprintf("%.1f ms against %.1f ms", stats.Median(millis[0]), stats.Median(millis[1])),
	}
}
