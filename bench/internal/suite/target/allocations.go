package target

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/stile-policy/stile/bench/internal/figures/stats"
)

const allocationRounds = 3

// ServerAllocations counts what the whole process of stile serve allocates for a Pod that it allows.
func (s *Suite) ServerAllocations(ctx context.Context) (Table, error) {
	table := Table{Title: "An allowed Pod in stile serve, from socket to socket"}
	sets, err := s.servedSets(&table, false)
	if err != nil {
		return table, err
	}
	// Go counts small objects a span at a time, so the counter can be off by a thousand or two. Long rounds make that small.
	reviews := 16 * s.Effort.Reviews
	table.Method = append(table.Method, serversMethod, fmt.Sprintf(
		"the growth of the server's count of mallocs, on /metrics, over %d reviews, less its growth between two scrapes as far apart with no review", reviews),
		fmt.Sprintf("the median of %d rounds, to the nearest tenth", allocationRounds))
	for _, set := range sets {
		each, err := s.allocationsPerReview(ctx, set, reviews)
		if err != nil {
			return table, fmt.Errorf("%s: %w", set.name, err)
		}
		figure := max(0, math.Round(10*stats.Median(each))/10)
		table.Rows = append(table.Rows, AtMost(set.name+": allocations", figure, "", maxServerAllocations, fmt.Sprintf("the rounds gave %.3f", each)))
	}
	return table, nil
}

// allocationsPerReview returns a figure for each round.
func (s *Suite) allocationsPerReview(ctx context.Context, set servedSet, reviews int) (each []float64, err error) {
	stile, generator, err := s.serve(ctx, set)
	if err != nil {
		return nil, err
	}
	defer stile.Stop()
	mallocsDuring := func(work func() error) (float64, error) {
		const counter = "go_memstats_mallocs_total"
		before, err := stile.Metric(ctx, counter)
		if err != nil {
			return 0, err
		}
		if err := work(); err != nil {
			return 0, err
		}
		after, err := stile.Metric(ctx, counter)
		return after - before, err
	}
	plan := s.plan()
	plan.Requests = reviews
	var elapsed time.Duration
	review := func() error {
		report, err := generator.Run(ctx, plan)
		elapsed = report.Elapsed
		return err
	}
	wait := func() error {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(elapsed):
			return nil
		}
	}
	for range allocationRounds {
		busy, err := mallocsDuring(review)
		if err != nil {
			return nil, err
		}
		idle, err := mallocsDuring(wait)
		if err != nil {
			return nil, err
		}
		each = append(each, (busy-idle)/float64(reviews))
	}
	return each, nil
}
