package target

import (
	"context"
	"fmt"
	"math"

	"github.com/stile-policy/stile/bench/internal/drive/loadgen"
	"github.com/stile-policy/stile/bench/internal/drive/server"
	"github.com/stile-policy/stile/bench/internal/figures/stats"
	"github.com/stile-policy/stile/bench/internal/input/workload"
)

// Server measures the CPU time of stile serve on each set of policies, and its
// latency on PSS, against the floor's. The wire shows how low the CPU time could go.
func (s *Suite) Server(ctx context.Context) (Table, error) {
	table := Table{Title: "stile serve, against the floor"}
	sets, err := s.servedSets(&table, true)
	if err != nil {
		return table, err
	}
	// The order of the generators.
	const floor, wire, firstSet = 0, 1, 2
	cpu := contest{suite: s, plan: s.plan(), figure: cpuOf}
	for _, program := range []string{floor: s.Floor, wire: s.Wire} {
		started, err := server.Start(ctx, s.Certificate, program)
		if err != nil {
			return table, err
		}
		defer started.Stop()
		generator, err := s.warmUp(ctx, started, sets[0].workload)
		if err != nil {
			return table, err
		}
		cpu.generators = append(cpu.generators, generator)
	}
	for _, set := range sets {
		stile, generator, err := s.serve(ctx, set)
		if err != nil {
			return table, fmt.Errorf("%s: %w", set.name, err)
		}
		defer stile.Stop()
		cpu.generators = append(cpu.generators, generator)
	}

	const cpuRow = "CPU for each review / floor"
	for i, set := range sets {
		name := set.name + ": " + cpuRow
		if i == 0 {
			name = cpuRow // PSS is the headline, which the README quotes by this name.
		}
		row, err := cpu.ratio(ctx, name, firstSet+i, floor, set.maxCPU)
		if err != nil {
			return table, err
		}
		table.Rows = append(table.Rows, row)
	}
	wireRow, err := cpu.ratio(ctx, "the wire: "+cpuRow, wire, floor, math.Inf(1))
	if err != nil {
		return table, err
	}
	wireRow.Limit = nil
	table.Rows = append(table.Rows, wireRow)

	topRate := stats.Median(stats.Each(cpu.attempts[0][floor], loadgen.Report.Rate))
	latency := contest{suite: s, plan: s.plan(), figure: p99Of, generators: []*loadgen.Generator{cpu.generators[firstSet], cpu.generators[floor]}}
	latency.plan.Rate = topRate / 2
	p99, err := latency.ratio(ctx, "p99 at half the floor's top rate / floor", 0, 1, maxP99OverFloor)
	if err != nil {
		return table, err
	}
	table.Rows = append(table.Rows, p99)
	table.Method = append(table.Method, "a row that names no policies is of PSS", serversMethod,
		s.describeRounds(sets[0].workload), fmt.Sprintf("the floor's top rate is %.0f reviews a second", topRate))
	return table, nil
}

// ServerTenants measures a tenant's review in stile serve among 7,000 rules, against the
// same among 2. Unlike a time in process, this includes what the collector spends on the policies.
func (s *Suite) ServerTenants(ctx context.Context) (Table, error) {
	table := Table{Title: "Tenants in stile serve"}
	phases := []workload.Phase{workload.Mutate, workload.Validate}
	cpu := contest{suite: s, plan: s.plan(), figure: cpuOf}
	for _, count := range []int{1, tenants} {
		// The phases have the same policies. Each patch must hold its tenant's id, which shows them loaded.
		var stile *server.Server
		for _, phase := range phases {
			w, err := s.Sources.Tenants(count, workload.Namespaced, phase, workload.TypicalPod)
			if err != nil {
				return table, err
			}
			if stile == nil {
				stile, err = s.startWith(ctx, fmt.Sprint("tenants-", count), w.Policies)
				if err != nil {
					return table, err
				}
				defer stile.Stop()
			}
			generator, err := s.warmUp(ctx, stile, w)
			if err != nil {
				return table, err
			}
			cpu.generators = append(cpu.generators, generator)
			table.Method = []string{"Policies from " + w.Policies.Origin, serversMethod, s.describeRounds(w)}
		}
	}
	for i, phase := range phases {
		name := fmt.Sprintf("%s: CPU for each review, %d / 2 rules", phase[1:], tenants*workload.RulesPerTenant)
		row, err := cpu.ratio(ctx, name, len(phases)+i, i, maxServerCPUAt7000)
		if err != nil {
			return table, err
		}
		table.Rows = append(table.Rows, row)
	}
	return table, nil
}

func cpuOf(report loadgen.Report) float64 { return float64(report.CPUPerReview()) }

func p99Of(report loadgen.Report) float64 {
	p99, ok := report.Latency.At(stats.P99)
	if !ok {
		return math.NaN()
	}
	return float64(p99)
}
