package metrics

import (
	"cmp"
	"maps"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
)

// maxViolationSeries includes the three that take the rest, one for each result.
const maxViolationSeries, foldedViolationSeries = 200, 3

// Violation is the labels of a series of stile_violations.
type Violation struct{ Policy, Rule, Result string }

// Folded is the series that counts v if that gets none of its own.
func (v Violation) Folded() Violation { return Violation{"(other)", "(other)", v.Result} }

var (
	violationsDesc = prometheus.NewDesc("stile_violations", "Results in the policy reports that are fail, error or warn.", []string{"policy", "rule", "result"}, nil)
	violatorsDesc  = prometheus.NewDesc("stile_violating_resources", "Objects whose policy report has a fail, an error or a warn.", nil, nil)
)

type violationGauges func() (counts map[Violation]int, objects int, ok bool)

// WatchViolations adds the gauges of present violations. They are absent while read gives false.
func (m *Metrics) WatchViolations(read func() (counts map[Violation]int, objects int, ok bool)) {
	m.registry.MustRegister(violationGauges(read))
}

func (violationGauges) Describe(out chan<- *prometheus.Desc) {
	out <- violationsDesc
	out <- violatorsDesc
}

func (read violationGauges) Collect(out chan<- prometheus.Metric) {
	counts, objects, ok := read()
	if !ok {
		return
	}
	out <- prometheus.MustNewConstMetric(violatorsDesc, prometheus.GaugeValue, float64(objects))
	for v, count := range foldViolations(counts) {
		if series, err := prometheus.NewConstMetric(violationsDesc, prometheus.GaugeValue, float64(count), v.Policy, v.Rule, v.Result); err == nil {
			out <- series
		}
	}
}

// foldViolations goes by the names, so that a series does not come and go with the others' counts.
func foldViolations(counts map[Violation]int) map[Violation]int {
	folded, room := map[Violation]int{}, maxViolationSeries-foldedViolationSeries
	for _, v := range slices.SortedFunc(maps.Keys(counts), func(a, b Violation) int {
		return cmp.Or(cmp.Compare(a.Policy, b.Policy), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Result, b.Result))
	}) {
		if room == 0 || v == v.Folded() {
			folded[v.Folded()] += counts[v]
			continue
		}
		folded[v] = counts[v]
		room--
	}
	return folded
}
