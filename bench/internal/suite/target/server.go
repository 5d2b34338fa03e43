package target

import (
	"context"
	"fmt"
	"math"

	"github.com/stile-policy/stile/bench/internal/drive/loadgen"
	"github.com/stile-policy/stile/bench/internal/drive/server"
	"github.com/stile-policy/stile/bench/internal/figures/measure"
	"github.com/stile-policy/stile/bench/internal/figures/stats"
	"github.com/stile-policy/stile/bench/internal/input/workload"
)

// Server measures the CPU time and the latency of stile serve on PSS reviews,
// against the floor's.
func (s *Suite) Server(ctx context.Context) (Table, error) {
	pss := func(want workload.Decision) (workload.Workload, error) {
		return s.Sources.PSS(workload.TypicalPod, want)
	}
	return s.againstFloor(ctx, "PSS in stile serve, against the floor", pss, maxCPUOverFloor, true)
}

func (s *Suite) againstFloor(ctx context.Context, title string, build func(workload.Decision) (workload.Workload, error), maxCPU float64, withLatency bool) (Table, error) {
	w, err := build(workload.Allowed)
	if err != nil {
		return Table{}, err
	}
	dir, err := s.writePolicies("pss", w.Policies)
	if err != nil {
		return Table{}, err
	}
	stile, err := s.startStile(ctx, dir)
	if err != nil {
		return Table{}, err
	}
	defer stile.Stop()
	floor, err := server.Start(ctx, s.Certificate, s.Floor)
	if err != nil {
		return Table{}, err
	}
	defer floor.Stop()

	var generators [2]*loadgen.Generator
	for i, contender := range []*server.Server{stile, floor} {
		generator, err := s.connect(contender, w)
		if err != nil {
			return Table{}, err
		}
		defer generator.Close()
		if _, err := generator.Run(ctx, s.plan()); err != nil {
			return Table{}, fmt.Errorf("warming up: %w", err)
		}
		generators[i] = generator
	}
	var closed [2]reports
	cpu, err := confirm(func() (Row, error) {
		if closed, err = s.drive(ctx, generators, s.plan()); err != nil {
			return Row{}, err
		}
		return ratioRow("CPU for each review / floor", closed[0].each(cpuOf), closed[1].each(cpuOf), maxCPU), nil
	})
	if err != nil {
		return Table{}, err
	}
	topRate := stats.Median(closed[1].each(loadgen.Report.Rate))
	paced := s.plan()
	paced.Rate = topRate / 2
	latency := func() (Row, error) {
		fixed, err := s.drive(ctx, generators, paced)
		if err != nil {
			return Row{}, err
		}
		return ratioRow("p99 at half the floor's top rate / floor", fixed[0].each(p99Of), fixed[1].each(p99Of), maxP99OverFloor), nil
	}
	rows := []Row{cpu}
	if withLatency {
		p99, err := confirm(latency)
		if rows = append(rows, p99); err != nil {
			return Table{}, err
		}
	}

	// A server that had loaded nothing would have allowed all of that too.
	denied, err := build(workload.Denied)
	if err != nil {
		return Table{}, err
	}
	if err := s.send(ctx, stile, denied); err != nil {
		return Table{}, fmt.Errorf("checking that the policies are enforced: %w", err)
	}
	return Table{
		Title: title,
		Method: []string{
			"policies from " + w.Policies.Origin,
			fmt.Sprintf("separate processes, one certificate, %d clients, HTTP/1.1 over TLS, kept alive", clients),
			s.describeRounds(w),
			fmt.Sprintf("the floor's top rate is %.0f reviews a second", topRate),
		},
		Rows: rows,
	}, nil
}

// reports are one server's rounds.
type reports []loadgen.Report

func (r reports) each(figure func(loadgen.Report) float64) []float64 {
	figures := make([]float64, len(r))
	for i, report := range r {
		figures[i] = figure(report)
	}
	return figures
}

func cpuOf(report loadgen.Report) float64 { return float64(report.CPUPerReview()) }

func p99Of(report loadgen.Report) float64 {
	p99, ok := report.Latency.At(stats.P99)
	if !ok {
		return math.NaN()
	}
	return float64(p99)
}

// drive has two servers take turns at a plan.
func (s *Suite) drive(ctx context.Context, generators [2]*loadgen.Generator, plan loadgen.Plan) (all [2]reports, err error) {
	turn := func(i int) func() error {
		return func() error {
			report, err := generators[i].Run(ctx, plan)
			all[i] = append(all[i], report)
			return err
		}
	}
	err = measure.Interleave(s.Effort.Rounds, turn(0), turn(1))
	return all, err
}
