package target

import (
	"context"
	"fmt"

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

	var stile, floor footprints
	err = measure.Interleave(s.Effort.Starts,
		stile.turn(ctx, s, w, func() (*server.Server, error) { return s.startStile(ctx, dir) }),
		floor.turn(ctx, s, unmutated, func() (*server.Server, error) { return server.Start(ctx, s.Certificate, s.Floor) }))
	if err != nil {
		return Table{}, err
	}
	return Table{
		Title: fmt.Sprintf("%d tenant policies (%d rules) in stile serve", tenants, tenants*workload.RulesPerTenant),
		Method: []string{
			"one file each, from " + w.Policies.Origin,
			fmt.Sprintf("starts: %d, interleaved with the floor's; medians; memory is read after %d reviews", s.Effort.Starts, s.Effort.Reviews),
		},
		Rows: []Row{
			budgetRow("time to ready", stile.seconds, floor.seconds, " s", maxSecondsToReady),
			budgetRow("resident memory", stile.resident, floor.resident, " MiB", maxResident),
			// A container is killed for its peak.
			budgetRow("peak resident memory", stile.peak, floor.peak, " MiB", maxPeak),
		},
	}, nil
}

func budgetRow(name string, stile, floor []float64, unit string, limit float64) Row {
	value := stats.Median(stile)
	return Row{
		Name: name, Value: value, Unit: unit, Limit: &limit,
		Detail: fmt.Sprintf("%.2fx the target; %.1fx the floor's %.2f%s", value/limit, stats.MedianRatio(stile, floor), stats.Median(floor), unit),
	}
}

// footprints holds what a server took at each start. Memory is in MiB.
type footprints struct {
	seconds, resident, peak []float64
}

// turn returns a contender that starts a server, sends it a workload and stops it.
func (f *footprints) turn(ctx context.Context, s *Suite, w workload.Workload, start func() (*server.Server, error)) func() error {
	return func() error {
		started, err := start()
		if err != nil {
			return err
		}
		defer started.Stop()
		if err := s.send(ctx, started, w); err != nil {
			return err
		}
		memory, err := proc.ReadMemory(started.PID)
		if err != nil {
			return err
		}
		f.seconds = append(f.seconds, started.ReadyAfter.Seconds())
		f.resident = append(f.resident, float64(memory.Resident)/proc.MiB)
		f.peak = append(f.peak, float64(memory.Peak)/proc.MiB)
		return nil
	}
}
