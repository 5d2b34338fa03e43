package peers

import (
	"fmt"
	"strings"

	"github.com/stile-policy/stile/bench/internal/figures/chart"
	"github.com/stile-policy/stile/bench/internal/figures/proc"
	"github.com/stile-policy/stile/bench/internal/figures/stats"
)

// Results is all that a run measured. The first of each list is what the others
// are compared with.
type Results struct {
	effort             Effort
	hardware, workload string
	peers              []string

	servers   []serverResult
	fixedRate float64
	commands  []commandResult
	inProcess []cost
	tenants   []scaling
}

// block is a generated part of the page. Its chart, if any, goes above its text.
type block struct {
	chart figureChart
	text  string
}

type figureChart interface {
	SVG() []byte
	Caption() string
}

// blocks lists the page's generated parts, by the names in their markers.
var blocks = []struct {
	name   string
	render func(*Results) block
}{
	{"hardware", (*Results).hardwareBlock},
	{"cpu", (*Results).cpuBlock},
	{"latency", (*Results).latencyBlock},
	{"in-process", (*Results).inProcessBlock},
	{"tenants", (*Results).tenantsBlock},
	{"apply", (*Results).applyBlock},
}

func (r *Results) hardwareBlock() block {
	text := fmt.Sprintf("Measured on %s, in %d rounds.\nPeers: %s.\nPolicies: %s.\n",
		escape(r.hardware), r.effort.Rounds, escape(strings.Join(r.peers, "; ")), r.workload)
	if r.effort.Rough {
		text += "\n**This was a smoke run: its figures are too rough to quote.**\n"
	}
	return block{text: text}
}

func bar(name string, micros float64) chart.Bar {
	return chart.Bar{Name: name, Value: micros, Label: duration(micros), Highlight: name == stileName}
}

func (r *Results) cpuBlock() block {
	bars := chart.Bars{Title: "Server CPU time for each review"}
	t := newTable("Server", "CPU for each review", "Times the floor", "Resident memory", "Reviews a second")
	for _, s := range r.servers {
		if s.cpu == nil {
			t.row(s.name, unmeasured, unmeasured, unmeasured, whole(s.topRate))
			continue
		}
		cpu := stats.Median(s.cpu)
		t.row(s.name, duration(cpu), times(stats.MedianRatio(s.cpu, r.servers[0].cpu)),
			withUnit(float64(s.resident)/proc.MiB, " MiB"), whole(s.topRate))
		bars.Bars = append(bars.Bars, bar(s.name, cpu))
	}
	return block{bars, t.String()}
}

func quantiles(latency stats.Durations) []string {
	return each([]stats.Quantile{stats.P50, stats.P99, stats.P999}, func(q stats.Quantile) string {
		if value, ok := latency.At(q); ok {
			return duration(micros(value))
		}
		return unmeasured
	})
}

func (r *Results) latencyBlock() block {
	rate := whole(r.fixedRate) + " reviews a second"
	bars := chart.Bars{Title: "p99 latency at " + rate}
	fixed, closed := newTable("At "+rate, "p50", "p99", "p99.9"), newTable("In a closed loop", "p50", "p99", "p99.9")
	for _, s := range r.servers {
		fixed.row(s.name, quantiles(s.fixed)...)
		closed.row(s.name, quantiles(s.closed)...)
		p99, _ := s.fixed.At(stats.P99) // Too few samples draw as no figure.
		bars.Bars = append(bars.Bars, bar(s.name, micros(p99)))
	}
	return block{bars, fixed.String() + "\n" + closed.String()}
}

func (r *Results) inProcessBlock() block {
	bars := chart.Bars{Title: "Time for each review, in process"}
	t := newTable("From the request's bytes", "Time", "Times json.Valid", "Allocations")
	for _, c := range r.inProcess {
		elapsed := stats.Median(c.micros)
		t.row(c.name, duration(elapsed), times(stats.MedianRatio(c.micros, r.inProcess[0].micros)), whole(stats.Median(c.allocations)))
		bars.Bars = append(bars.Bars, bar(c.name, elapsed))
	}
	return block{bars, t.String()}
}

func (r *Results) tenantsBlock() block {
	sizes := each(r.tenants[0].costs, func(c cost) string { return c.name })
	lines := chart.Lines{Title: "Time to mutate one tenant's Pod", Steps: sizes, StepUnit: "rules loaded", Unit: "µs"}
	var columns []string
	for _, s := range r.tenants {
		columns = append(columns, "As "+s.name, "Times "+sizes[0]+" rules")
		lines.Lines = append(lines.Lines, chart.Line{Name: s.name, Values: each(s.costs, func(c cost) float64 { return stats.Median(c.micros) })})
	}
	t := newTable("Rules", columns...)
	for i, size := range sizes {
		var figures []string
		for _, s := range r.tenants {
			rounds := s.costs[i].micros
			figures = append(figures, duration(stats.Median(rounds)), times(stats.MedianRatio(rounds, s.costs[0].micros)))
		}
		t.row(size, figures...)
	}
	return block{lines, t.String()}
}

func (r *Results) applyBlock() block {
	t := newTable("Command", "Time for each Pod", "CPU for each Pod", "Times Stile's CPU", "Start-up")
	for _, c := range r.commands {
		t.row(c.name, duration(median(c.perResource, elapsedOf)), duration(median(c.perResource, cpuOf)),
			times(stats.MedianRatio(each(c.perResource, cpuOf), each(r.commands[0].perResource, cpuOf))),
			duration(median(c.startUp, elapsedOf)))
	}
	return block{text: fmt.Sprintf("%s\nFrom runs of 1 and of %s Pods; rounds: %d.\n", t, whole(float64(1+r.effort.Resources)), r.effort.Commands)}
}

// String returns the tables, as Markdown.
func (r *Results) String() string {
	var text strings.Builder
	for _, b := range blocks {
		text.WriteString("\n" + b.render(r).text)
	}
	return text.String()
}
