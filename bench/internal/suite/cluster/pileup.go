package cluster

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/stile-policy/stile/bench/internal/figures/proc"
	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/bench/internal/suite/target"
)

const (
	fullPileup = 4000
	// maxJobSeconds is a tenth of a webhook's default timeout.
	maxJobSeconds = 1.0
)

// Pileup puts thousands of policies in one namespace, and then creates a Job there. The
// Job controller runs, so the Job's Pod is admitted too, and both get their reports.
func (s *Suite) Pileup(ctx context.Context) (target.Table, error) {
	count := s.scaled(fullPileup)
	table := target.Table{
		Title: fmt.Sprintf("%d policies in one namespace, and then a Job", count),
		Method: []string{
			"the first Job is timed, with no warming",
			"memory is read once the controller has made its Pod, and both have reports",
			"the yardstick is the same creates, status writes and Job with no webhook, on its own control plane",
			apiServerMethod,
		},
	}
	policies, err := s.crowdPolicies(count)
	if err != nil {
		return table, err
	}
	job, err := s.job(workload.TenantNamespace(0), 0)
	if err != nil {
		return table, err
	}
	run, withJobs := pileup{policies: policies, job: job}, s.with(controllers+",job")
	if err := withJobs.WithPlane(ctx, func(p *Plane) error { return run.measureYardstick(ctx, p) }); err != nil {
		return table, fmt.Errorf("the yardstick: %w", err)
	}
	err = withJobs.WithStile(ctx, nil, func(p *Plane, stile *Stile) (err error) {
		run.plane, run.stile = p, stile
		table.Rows, err = run.measure(ctx)
		return err
	})
	return table, err
}

type pileup struct {
	plane     *Plane
	stile     *Stile
	policies  []Object
	job       Object
	yardstick apiServerMemory
}

func (r *pileup) measureYardstick(ctx context.Context, p *Plane) error {
	const notMutated = 0
	return inOrder(ctx,
		func(ctx context.Context) error { return p.CreateNamespaces(ctx, 1) },
		func(ctx context.Context) error { _, err := p.storeAndMarkReady(ctx, r.policies); return err },
		settle,
		func(ctx context.Context) error { return p.createMutated(ctx, r.job, notMutated) },
		p.awaitJobsPod(notMutated),
		func(ctx context.Context) (err error) { r.yardstick, err = p.readAPIServerMemory(ctx); return },
	)
}

func (r *pileup) measure(ctx context.Context) ([]target.Row, error) {
	var ready, job, pod time.Duration
	var stile proc.Memory
	var apiServer apiServerMemory
	err := inOrder(ctx,
		func(ctx context.Context) error { return r.plane.CreateNamespaces(ctx, 1) },
		func(ctx context.Context) (err error) { ready, err = r.plane.CreatePolicies(ctx, r.policies); return },
		settle,
		func(ctx context.Context) (err error) { job, err = timed(ctx, r.createJob); return },
		func(ctx context.Context) (err error) { pod, err = timed(ctx, r.plane.awaitJobsPod(r.lastID())); return },
		r.awaitReports,
		func(context.Context) (err error) { stile, err = proc.ReadMemory(r.stile.PID()); return },
		func(ctx context.Context) (err error) { apiServer, err = r.plane.readAPIServerMemory(ctx); return },
	)
	if err != nil {
		return nil, err
	}
	return []target.Row{
		{Name: "policies created and Ready", Value: ready.Seconds(), Unit: " s"},
		target.AtMost("the Job's creation", job.Seconds(), " s", maxJobSeconds, fmt.Sprintf("its Pod followed in %.2f s", pod.Seconds())),
		target.AtMost("Stile's peak memory", stile.Peak, " MiB", maxPeakMiB, ""),
		apiServer.over(r.yardstick),
	}, nil
}

func (r *pileup) lastID() int { return workload.TenantID(len(r.policies) - 1) }

func (r *pileup) createJob(ctx context.Context) error {
	return r.plane.createMutated(ctx, r.job, r.lastID())
}

// awaitJobsPod returns a step that waits for a Pod with an id in the first tenant's namespace.
func (c *Client) awaitJobsPod(id int) func(context.Context) error {
	return func(ctx context.Context) error {
		return Poll(ctx, "the Job's Pod", func() error {
			var pods struct{ Items []struct{ Spec podSpec } }
			if err := c.Do(ctx, http.MethodGet, "/api/v1/namespaces/"+workload.TenantNamespace(0)+"/pods", nil, &pods); err != nil {
				return err
			}
			if len(pods.Items) == 0 {
				return errNotYet
			}
			return pods.Items[0].Spec.check(id)
		})
	}
}

func (r *pileup) awaitReports(ctx context.Context) error {
	const jobAndPod = 2
	return pollFor(ctx, 2*pollTimeout, settleSpan, "the reports of the Job and its Pod", func() error {
		reports := 0
		err := eachItem(ctx, r.plane.Client, reportsPath, func(struct{}) { reports++ })
		if err == nil && reports < jobAndPod {
			return fmt.Errorf("there are %d", reports)
		}
		return err
	})
}
