package metrics

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/stile-policy/stile/webhook/internal/serving/tally"
)

// family is a metric whose series are worked out at a scrape.
type family struct {
	desc      *prometheus.Desc
	valueType prometheus.ValueType
	bounds    []float64 // nil unless it is a histogram
}

func counterFamily(name, help string, labels ...string) *family {
	return &family{desc: prometheus.NewDesc(name, help, labels, nil), valueType: prometheus.CounterValue}
}

func gaugeFamily(name, help string, labels ...string) *family {
	return &family{desc: prometheus.NewDesc(name, help, labels, nil), valueType: prometheus.GaugeValue}
}

func histogramFamily(name, help string, bounds []float64, labels ...string) *family {
	return &family{desc: prometheus.NewDesc(name, help, labels, nil), bounds: bounds}
}

// series is a family and its labels' values, joined by a byte that UTF-8 does not have.
type series struct {
	family *family
	labels string
}

const separator = "\xff"

func (f *family) series(labels ...string) series {
	for i, label := range labels {
		labels[i] = strings.ToValidUTF8(label, "?")
	}
	return series{f, strings.Join(labels, separator)}
}

// page sums what has the same labels, since one series twice would fail the whole scrape.
type page struct {
	values     map[series]float64
	histograms map[series]*tally.Histogram
}

func newPage() *page {
	return &page{values: map[series]float64{}, histograms: map[series]*tally.Histogram{}}
}

func (p *page) add(s series, value float64) { p.values[s] += value }

func (p *page) merge(s series, h *tally.Histogram) {
	if p.histograms[s] == nil {
		p.histograms[s] = new(tally.Histogram)
	}
	p.histograms[s].Merge(h)
}

func (p *page) send(out chan<- prometheus.Metric) {
	for s, value := range p.values {
		metric, err := prometheus.NewConstMetric(s.family.desc, s.family.valueType, value, strings.Split(s.labels, separator)...)
		out <- orInvalid(s, metric, err)
	}
	for s, h := range p.histograms {
		buckets, sum := make(map[float64]uint64, len(s.family.bounds)), uint64(0)
		for i, bound := range s.family.bounds {
			sum += h.Buckets[i]
			buckets[bound] = sum
		}
		metric, err := prometheus.NewConstHistogram(s.family.desc, h.Count, h.Seconds, buckets, strings.Split(s.labels, separator)...)
		out <- orInvalid(s, metric, err)
	}
}

// orInvalid fails the scrape and not the server.
func orInvalid(s series, metric prometheus.Metric, err error) prometheus.Metric {
	if err != nil {
		return prometheus.NewInvalidMetric(s.family.desc, err)
	}
	return metric
}
