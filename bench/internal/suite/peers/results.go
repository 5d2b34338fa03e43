package peers

import (
	"fmt"
	"math"
	"strings"

	"github.com/stile-policy/stile/bench/internal/figures/chart"
	"github.com/stile-policy/stile/bench/internal/figures/page"
	"github.com/stile-policy/stile/bench/internal/figures/stats"
)

// Results is all that a run measured. Its tables give times, and leave the ratios
// that have a target to the targets' own tables, so that each has one value.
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
	return block{text: fmt.Sprintf("Measured on %s, in %d rounds.\nPeers: %s.\nPolicies: %s.\n",
		page.Escape(r.hardware), r.effort.Rounds, page.Escape(strings.Join(r.peers, "; ")), r.workload)}
}

// unmeasured stands for a figure that the run could not give.
const unmeasured = "–"

// withUnit takes only a positive value for a figure. A difference of two noisy times may be negative.
func withUnit(value float64, unit string) string {
	if !(value > 0) || math.IsInf(value, 0) {
		return unmeasured
	}
	return page.Number(value) + unit
}

func duration(micros float64) string {
	if micros >= 999.5 {
		return withUnit(micros/1000, " ms")
	}
	return withUnit(micros, " µs")
}

func bar(name string, micros float64) chart.Bar {
	return chart.Bar{Name: name, Value: micros, Label: duration(micros), Highlight: name == stileName}
}

func (r *Results) cpuBlock() block {
	bars := chart.Bars{Title: "Server CPU time for each review"}
	t := page.NewTable("Server", "CPU for each review", "Resident memory", "Reviews a second")
	for _, s := range r.servers {
		switch {
		case s.name == floorName: // The target "server" compares Stile's CPU time with the floor's.
		case s.cpu == nil:
			t.Row(s.name, unmeasured, unmeasured, page.Whole(s.topRate))
		default:
			cpu := stats.Median(s.cpu)
			t.Row(s.name, duration(cpu), withUnit(s.resident, " MiB"), page.Whole(s.topRate))
			bars.Bars = append(bars.Bars, bar(s.name, cpu))
		}
	}
	return block{bars, t.String()}
}

func quantiles(latency stats.Durations) []string {
	return stats.Each([]stats.Quantile{stats.P50, stats.P99, stats.P999}, func(q stats.Quantile) string {
		if value, ok := latency.At(q); ok {
			return duration(micros(value))
		}
		return unmeasured
	})
}

func (r *Results) latencyBlock() block {
	rate := page.Whole(r.fixedRate) + " reviews a second"
	bars := chart.Bars{Title: "p99 latency at " + rate}
	fixed, closed := page.NewTable("At "+rate, "p50", "p99", "p99.9"), page.NewTable("In a closed loop", "p50", "p99", "p99.9")
	for _, s := range r.servers {
		fixed.Row(s.name, quantiles(s.fixed)...)
		closed.Row(s.name, quantiles(s.closed)...)
		p99, _ := s.fixed.At(stats.P99) // Too few samples draw as no figure.
		bars.Bars = append(bars.Bars, bar(s.name, micros(p99)))
	}
	return block{bars, fixed.String() + "\n" + closed.String()}
}

func (r *Results) inProcessBlock() block {
	bars := chart.Bars{Title: "Time for each review, in process"}
	t := page.NewTable("From the request's bytes", "Time", "Allocations")
	for _, c := range r.inProcess {
		elapsed := stats.Median(c.micros)
		t.Row(c.name, duration(elapsed), page.Whole(stats.Median(c.allocations)))
		bars.Bars = append(bars.Bars, bar(c.name, elapsed))
	}
	return block{bars, t.String()}
}

func (r *Results) tenantsBlock() block {
	sizes := stats.Each(r.tenants[0].costs, func(c cost) string { return c.name })
	lines := chart.Lines{Title: "Time to mutate one tenant's Pod", Steps: sizes, StepUnit: "rules loaded", Unit: "µs"}
	var columns []string
	for _, s := range r.tenants {
		columns = append(columns, "As "+s.name)
		lines.Lines = append(lines.Lines, chart.Line{Name: s.name, Values: stats.Each(s.costs, func(c cost) float64 { return stats.Median(c.micros) })})
	}
	t := page.NewTable("Rules", columns...)
	for i, size := range sizes {
		t.Row(size, stats.Each(lines.Lines, func(line chart.Line) string { return duration(line.Values[i]) })...)
	}
	return block{lines, t.String()}
}

func (r *Results) applyBlock() block {
	t := page.NewTable("Command", "Time for each Pod", "CPU for each Pod", "Times Stile's CPU", "Start-up")
	for _, c := range r.commands {
		t.Row(c.name, duration(median(c.perResource, elapsedOf)), duration(median(c.perResource, cpuOf)),
			withUnit(stats.MedianRatio(stats.Each(c.perResource, cpuOf), stats.Each(r.commands[0].perResource, cpuOf)), "×"),
			duration(median(c.startUp, elapsedOf)))
	}
	return block{text: fmt.Sprintf("%s\nFrom runs of 1 and of %s Pods; rounds: %d.\n", t, page.Whole(float64(1+r.effort.Resources)), r.effort.Commands)}
}

// String returns the tables, as Markdown.
func (r *Results) String() string {
	var text strings.Builder
	for _, b := range blocks {
		text.WriteString("\n" + b.render(r).text)
	}
	return text.String()
}
