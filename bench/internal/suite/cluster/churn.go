package cluster

import (
	"context"
	"fmt"
	"net/http"

	"github.com/stile-policy/stile/bench/internal/figures/proc"
	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/bench/internal/suite/target"
)

const (
	fullJobs         = 27_000
	maxHeapGrowthMiB = 2.0
	// standing is the one report that is due: that on the chart's Deployment.
	standing    = 1
	reportsPath = "/apis/wgpolicyk8s.io/v1alpha2/policyreports"
	// controllers leave out those that make Pods, which no kubelet would ever run or finish.
	controllers = "CONTROLLERS=garbagecollector,namespace,clusterrole-aggregation"
)

// Churn creates and deletes five hours' worth of Jobs, with reports and Events on.
func (s *Suite) Churn(ctx context.Context) (target.Table, error) {
	count := s.scaled(fullJobs)
	table := target.Table{Title: fmt.Sprintf("%d Jobs, each created and deleted at once", count)}
	policies, err := s.Sources.ChurnPolicies()
	if err != nil {
		return table, err
	}
	table.Method = []string{fmt.Sprintf("%d policies from %s, of which 5 audit; the live heap is read after a collection", len(policies.Files), policies.Origin)}
	err = s.with(controllers).WithStile(ctx, []string{"--pprof"}, func(p *Plane, stile *Stile) (err error) {
		table.Rows, err = (&churn{p, s, stile, policies}).measure(ctx, count)
		return err
	})
	return table, err
}

type churn struct {
	*Plane
	suite    *Suite
	stile    *Stile
	policies workload.Policies
}

func (c *churn) measure(ctx context.Context, count int) ([]target.Row, error) {
	var early, late, reports, reviews, events float64
	var used proc.Memory
	err := inOrder(ctx, c.install,
		c.awaitWrites("policyreports", standing, pollTimeout, pollInterval),
		func(ctx context.Context) error { return c.cycle(ctx, 0, count/10) },
		func(ctx context.Context) (err error) { early, err = c.stile.LiveHeapMiB(ctx); return },
		func(ctx context.Context) error { return c.cycle(ctx, count/10, count) },
		func(ctx context.Context) (err error) { late, err = c.stile.LiveHeapMiB(ctx); return },
		func(context.Context) (err error) { used, err = proc.ReadMemory(c.stile.PID()); return },
		func(ctx context.Context) (err error) {
			reviews, err = c.stile.Metric(ctx, "stile_reviews_total")
			return
		},
		func(ctx context.Context) (err error) { reports, err = c.writesTo(ctx, "policyreports"); return },
		func(ctx context.Context) (err error) { events, err = c.writesTo(ctx, "events"); return },
		// The lack of reports must be Stile's choice: a Job that stays gets one.
		c.createLastingJob,
		c.awaitWrites("policyreports", standing+1, pollTimeout, pollInterval),
	)
	if err == nil && (reviews < float64(count) || events == 0) {
		err = fmt.Errorf("stile saw %.0f reviews of %d Jobs, and %.0f Events were written", reviews, count, events)
	}
	return []target.Row{
		target.AtMost("peak resident memory", used.Peak, " MiB", maxResidentMiB, ""),
		target.AtMost("live heap, over that after the first tenth", late-early, " MiB", maxHeapGrowthMiB, fmt.Sprintf("from %.1f to %.1f MiB", early, late)),
		target.AtMost("reports written for those Jobs", reports-standing, "", 0, fmt.Sprintf("and %.0f writes of Events", events)),
	}, err
}

func (c *churn) install(ctx context.Context) error {
	if err := c.Create(ctx, Object{Collection: "/api/v1/namespaces", JSON: []byte(`{"metadata":{"name":"ci"}}`)}); err != nil {
		return err
	}
	return c.createClusterPolicies(ctx, c.policies)
}

func (c *churn) cycle(ctx context.Context, from, to int) error {
	return Parallel(ctx, to-from, func(ctx context.Context, i int) error {
		job, err := c.suite.job("ci", from+i)
		if err == nil {
			err = c.Create(ctx, job)
		}
		if err == nil {
			err = c.Do(ctx, http.MethodDelete, job.Path()+"?propagationPolicy=Background", nil, nil)
		}
		return err
	})
}

func (c *churn) createLastingJob(ctx context.Context) error {
	job, err := c.suite.job("ci", 0)
	if err != nil {
		return err
	}
	return c.Create(ctx, job)
}
