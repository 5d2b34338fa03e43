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
		generator, err := loadgen.New(s.traffic(contender, w))
		if err != nil {
			return Table{}, err
		}
		defer generator.Close()
		if _, err := generator.Run(ctx, s.plan()); err != nil {
			return Table{}, fmt.Errorf("warming up: %w", err)
		}
		generators[i] = generator
	}
	var floorRounds []loadgen.Report
	compare := func(name string, plan loadgen.Plan, figure func(loadgen.Report) float64, limit float64) (Row, error) {
		return s.confirm(func() (Row, error) {
			rounds, err := measure.TakeTurns(s.Effort.Rounds, generators[:], func(g *loadgen.Generator) (loadgen.Report, error) { return g.Run(ctx, plan) })
			if err != nil {
				return Row{}, err
			}
			floorRounds = rounds[1]
			return ratioRow(name, stats.Each(rounds[0], figure), stats.Each(floorRounds, figure), limit), nil
		})
	}
	cpu, err := compare("CPU for each review / floor", s.plan(), cpuOf, maxCPU)
	if err != nil {
		return Table{}, err
	}
	topRate := stats.Median(stats.Each(floorRounds, loadgen.Report.Rate))
	rows := []Row{cpu}
	if withLatency {
		paced := s.plan()
		paced.Rate = topRate / 2
		p99, err := compare("p99 at half the floor's top rate / floor", paced, p99Of, maxP99OverFloor)
		if rows = append(rows, p99); err != nil {
			return Table{}, err
		}
	}

	// A server that had loaded nothing would have allowed all of that too.
	denied, err := build(workload.Denied)
	if err != nil {
		return Table{}, err
	}
	if err := loadgen.Send(ctx, s.traffic(stile, denied), s.plan()); err != nil {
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

func cpuOf(report loadgen.Report) float64 { return float64(report.CPUPerReview()) }

func p99Of(report loadgen.Report) float64 {
	p99, ok := report.Latency.At(stats.P99)
	if !ok {
		return math.NaN()
	}
	return float64(p99)
}
