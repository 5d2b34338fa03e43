package target

import (
	"context"
	"fmt"

	"github.com/stile-policy/stile/bench/internal/drive/loadgen"
	"github.com/stile-policy/stile/bench/internal/drive/server"
	"github.com/stile-policy/stile/bench/internal/figures/measure"
	"github.com/stile-policy/stile/bench/internal/figures/proc"
	"github.com/stile-policy/stile/bench/internal/figures/stats"
	"github.com/stile-policy/stile/bench/internal/input/workload"
)

// Resident measures how soon stile serve is ready with the tenants' policies in
// files, and the memory that it holds once it has served them.
func (s *Suite) Resident(ctx context.Context) (Table, error) {
	w, err := s.Sources.Tenants(tenants, workload.Namespaced, workload.Mutate, workload.TypicalPod)
	if err != nil {
		return Table{}, err
	}
	return s.footprint(ctx, w, maxResidentMiB, maxPeakMiB)
}

func (s *Suite) footprint(ctx context.Context, w workload.Workload, maxResident, maxPeak float64) (Table, error) {
	dir, err := s.writePolicies("tenants", w.Policies)
	if err != nil {
		return Table{}, err
	}
	unmutated := w
	unmutated.Want = workload.Allowed

	type contender struct {
		sent  workload.Workload
		start func() (*server.Server, error)
	}
	starts, err := measure.TakeTurns(s.Effort.Starts, []contender{
		{w, func() (*server.Server, error) { return s.startStile(ctx, dir) }},
		{unmutated, func() (*server.Server, error) { return server.Start(ctx, s.Certificate, s.Floor) }},
	}, func(c contender) (usage, error) {
		started, err := c.start()
		if err != nil {
			return usage{}, err
		}
		defer started.Stop()
		if err := loadgen.Send(ctx, s.traffic(started, c.sent), s.plan()); err != nil {
			return usage{}, err
		}
		memory, err := proc.ReadMemory(started.PID)
		return usage{memory, started.ReadyAfter.Seconds()}, err
	})
	if err != nil {
		return Table{}, err
	}
	row := func(name, unit string, limit float64, figure func(usage) float64) Row {
		stile, floor := stats.Each(starts[0], figure), stats.Each(starts[1], figure)
		detail := fmt.Sprintf("%.1fx the floor's %.2f%s", stats.MedianRatio(stile, floor), stats.Median(floor), unit)
		return AtMost(name, stats.Median(stile), unit, limit, detail)
	}
	return Table{
		Title: fmt.Sprintf("%d tenant policies (%d rules) in stile serve", tenants, tenants*workload.RulesPerTenant),
		Method: []string{
			"one file each, from " + w.Policies.Origin,
			fmt.Sprintf("starts: %d, interleaved with the floor's; medians; memory is read after %d reviews", s.Effort.Starts, s.Effort.Reviews),
		},
		Rows: []Row{
			row("time to ready", " s", maxSecondsToReady, func(u usage) float64 { return u.seconds }),
			row("resident memory", " MiB", maxResident, func(u usage) float64 { return u.Resident }),
			// A container is killed for its peak.
			row("peak resident memory", " MiB", maxPeak, func(u usage) float64 { return u.Peak }),
		},
	}, nil
}

// usage is what a server took at one start.
type usage struct {
	proc.Memory
	seconds float64
}
