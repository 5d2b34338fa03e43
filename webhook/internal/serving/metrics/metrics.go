// Package metrics counts what Stile does, for Prometheus. Every label has a bounded set of values.
package metrics

import (
	"crypto/tls"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/stile-policy/stile/webhook/internal/serving/server"
	"github.com/stile-policy/stile/webhook/internal/serving/tally"
)

// Metrics is safe for concurrent use.
type Metrics struct {
	// Tally has the counts of each policy and rule. It is an observer of its own, since it counts even if nothing scrapes.
	Tally *tally.Tally

	registry *prometheus.Registry
	factory  promauto.Factory
	// These are looked up once, since every review touches them.
	reviews   [len(server.Phases)][len(server.Outcomes)]prometheus.Counter
	durations [len(server.Phases)]prometheus.Observer

	refusals, strangers, apiCalls, dropped *prometheus.CounterVec

	calls callCounts
}

// New returns metrics that are all zero.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m := &Metrics{Tally: tally.New(), registry: registry, factory: promauto.With(registry)}
	reviews := m.counter("reviews_total", "Reviews that were decided.", "phase", "outcome")
	durations := m.factory.NewHistogramVec(prometheus.HistogramOpts{
		Namespace: "stile", Name: "review_duration_seconds", Help: "Time from a review's headers to its reply.",
		Buckets: prometheus.ExponentialBuckets(25e-6, 4, 10),
	}, []string{"phase"})
	for i, phase := range server.Phases {
		m.durations[i] = durations.WithLabelValues(phase)
		for j, outcome := range server.Outcomes {
			m.reviews[i][j] = reviews.WithLabelValues(phase, outcome)
		}
	}
	m.refusals = m.counter("refused_reviews_total", "Reviews that got an HTTP error, and so the webhook's failure policy.", "code")
	m.strangers = m.counter("refused_callers_total", "Requests whose sender was not shown to be an API server, by the check that it failed.", "check")
	for _, check := range []string{server.ByPath, server.ByAddress, server.ByCertificate} {
		m.strangers.WithLabelValues(check) // An alert on an increase needs the zero.
	}
	m.apiCalls = m.counter("api_calls_total", "Calls to the API server. The code is 0 if no answer came.", "method", "code")
	m.dropped = m.counter("dropped_total", "Things that a full cache, queue or label set could not take.", "what")
	// The chart's alert on these must see the first loss, and its dashboard a flat line.
	for _, what := range []string{"requests", "ledger", "report_results", "decisions", "panics"} {
		m.dropped.WithLabelValues(what)
	}
	m.refusals.WithLabelValues("503")
	m.Tally.OnFoldedFault = func() { m.Dropped("policy_labels") }
	return m
}

func (m *Metrics) counter(name, help string, labels ...string) *prometheus.CounterVec {
	return m.factory.NewCounterVec(prometheus.CounterOpts{Namespace: "stile", Name: name, Help: help}, labels)
}

// Counters adds a counter with a series, at zero, for each value of its label. The functions count one.
func (m *Metrics) Counters(name, help, label string, values ...string) map[string]func() {
	counter, series := m.counter(name, help, label), map[string]func(){}
	for _, value := range values {
		series[value] = counter.WithLabelValues(value).Inc
	}
	return series
}

// Counter adds a counter with no label. The function counts one.
func (m *Metrics) Counter(name, help string) func() {
	return m.counter(name, help).WithLabelValues().Inc
}

// Gauge adds a value that is read at each scrape.
func (m *Metrics) Gauge(name, help string, read func() int) {
	m.factory.NewGaugeFunc(prometheus.GaugeOpts{Namespace: "stile", Name: name, Help: help}, func() float64 { return float64(read()) })
}

// WatchCertificate shows when the certificate in use expires.
func (m *Metrics) WatchCertificate(current func() *tls.Certificate) {
	m.Gauge("certificate_expiry_timestamp_seconds", "When the certificate in use expires.", func() int { return int(current().Leaf.NotAfter.Unix()) })
}

// Decided counts a review.
func (m *Metrics) Decided(d server.Decision) {
	m.reviews[d.Phase][d.Outcome].Inc()
	m.durations[d.Phase].Observe(d.Took.Seconds())
}

// Refused counts a review that was not decided.
func (m *Metrics) Refused(status int) { m.refusals.WithLabelValues(strconv.Itoa(status)).Inc() }

// RefusedCaller counts a request from a stranger.
func (m *Metrics) RefusedCaller(check string) { m.strangers.WithLabelValues(check).Inc() }

// CalledAPIServer counts a call.
func (m *Metrics) CalledAPIServer(method string, status int) {
	m.apiCalls.WithLabelValues(method, strconv.Itoa(status)).Inc()
}

// Dropped counts something that did not fit. what must be a constant.
func (m *Metrics) Dropped(what string) { m.dropped.WithLabelValues(what).Inc() }
