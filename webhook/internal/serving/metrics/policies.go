package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/serving/tally"
)

var (
	ruleResults     = counterFamily("stile_rule_results_total", "Rules that failed or ended in an error, in Enforce or Audit.", "policy", "result")
	ruleEvaluations = counterFamily("stile_rule_evaluations_total", "Results of rules, apart from those of scans.", "policy", "rule", "action", "result")
	policyCPU       = counterFamily("stile_policy_cpu_seconds_total", "Time spent in a policy's rules and not waiting, estimated from samples.", "policy")
	ruleDuration    = histogramFamily("stile_rule_duration_seconds", "Time of a rule that had a result, estimated from samples.", tally.FineBounds[:], "type")
)

// Policies says how to show the policies' series.
type Policies struct {
	// Current gives nil while they are not loaded.
	Current func() *engine.Set
	// KyvernoNames adds Kyverno's series, one of which has Version.
	KyvernoNames bool
	Version      string
}

// WatchPolicies shows what [Metrics.Tally] has counted.
func (m *Metrics) WatchPolicies(policies Policies) {
	m.registry.MustRegister(&policyCollector{m, policies})
}

type policyCollector struct {
	metrics *Metrics
	Policies
}

// Describe names nothing, which spares the registry a check of each series.
func (*policyCollector) Describe(chan<- *prometheus.Desc) {}

func (c *policyCollector) Collect(out chan<- prometheus.Metric) {
	p, details := newPage(), c.metrics.Tally.Details()
	p.addStile(details)
	if c.KyvernoNames {
		p.add(kyvernoInfo.series(c.Version), 1)
		p.addKyverno(details)
		p.addRuleInfo(c.Current())
		c.metrics.calls.addTo(p)
	}
	p.send(out)
}

func (p *page) addStile(details *tally.Details) {
	for i := range details.Counts {
		if c := &details.Counts[i]; !c.IsOfScan() {
			p.add(ruleEvaluations.series(c.Policy, c.Name, actionOf(&c.Outcome), string(c.Status)), float64(c.Count))
		}
	}
	for name, faults := range details.Faults {
		if faults.Failures > 0 {
			p.add(ruleResults.series(name, string(engine.StatusFail)), float64(faults.Failures))
		}
		if faults.Errors > 0 {
			p.add(ruleResults.series(name, string(engine.StatusError)), float64(faults.Errors))
		}
	}
	for name, cpu := range details.CPU {
		p.add(policyCPU.series(name), cpu.Seconds())
	}
	for ruleType, h := range details.RuleTimes {
		p.merge(ruleDuration.series(string(ruleType)), &h)
	}
}

func actionOf(o *tally.Outcome) string {
	if o.Type != engine.RuleValidate {
		return "none"
	}
	return either(o.Enforced, "enforce", "audit")
}

func either(condition bool, then, otherwise string) string {
	if condition {
		return then
	}
	return otherwise
}
