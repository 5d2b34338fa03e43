package target

import (
	"context"
	"fmt"

	"github.com/stile-policy/stile/bench/internal/drive/inproc"
	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/engine"
)

// Selectors measures what policies and exceptions for other teams add to one team's review.
func (s *Suite) Selectors(ctx context.Context) (Table, error) {
	table := Table{Title: "One team's Pod, among policies or exceptions for others", Method: []string{
		turnsMethod, "one policy judges the Pod at every size", "the exceptions are all to that policy, each for another namespace",
	}}
	for _, by := range workload.AllSelectors {
		if err := s.addSelector(ctx, &table, by); err != nil {
			return table, fmt.Errorf("%s: %w", by, err)
		}
	}
	return table, nil
}

func (s *Suite) addSelector(ctx context.Context, table *Table, by workload.Selector) error {
	// Each set begins with the files of the one before, so each file is compiled once.
	var compiled []*engine.Policy
	among := func(count int) (*inproc.Decider, error) {
		w, err := s.Sources.Selectors(by, count)
		if err != nil {
			return nil, err
		}
		more, err := compileInParallel(w.Policies.Files[len(compiled):])
		if err != nil {
			return nil, err
		}
		compiled = append(compiled, more...)
		set := engine.NewSet(compiled...)
		if set.Len() != len(w.Policies.Files) {
			return nil, fmt.Errorf("%d files gave a set of %d", len(w.Policies.Files), set.Len())
		}
		if err := s.probeSelectors(set, by, count); err != nil {
			return nil, err
		}
		return inproc.On(set, w)
	}
	alone, err := among(1)
	if err != nil {
		return err
	}
	for _, size := range []struct {
		count int
		limit float64
	}{{3_500, maxSelectorsAt3500}, {35_000, maxSelectorsAt35000}} {
		if size.count > s.Effort.MostSelectors {
			break
		}
		crowded, err := among(size.count)
		if err != nil {
			return err
		}
		if err := s.add(ctx, table, s.race(fmt.Sprintf("%s: time, %d / 1", by, size.count), crowded.Next, alone.Next, size.limit)); err != nil {
			return err
		}
	}
	return nil
}

// probeSelectors fails for a set that is fast because it has lost policies or exceptions.
func (s *Suite) probeSelectors(set *engine.Set, by workload.Selector, count int) error {
	probes, err := s.Sources.SelectorProbes(by, count)
	if err != nil {
		return err
	}
	for _, probe := range probes {
		probe.Reviews = probe.Reviews[:1]
		if _, err := inproc.On(set, probe); err != nil {
			return fmt.Errorf("checking that all %d are in force: %w", count, err)
		}
	}
	return nil
}
