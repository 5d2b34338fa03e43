package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stile-policy/stile/bench/internal/figures/proc"
	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/bench/internal/suite/target"
)

const (
	fullTenants = 3500
	idleSpan    = 10 * time.Second
	// settleSpan lets the work that follows a change finish.
	settleSpan = time.Second
)

// Tenants creates a policy for each tenant, renames them all, and restarts Stile.
func (s *Suite) Tenants(ctx context.Context) (target.Table, error) {
	count := s.scaled(fullTenants)
	table := target.Table{
		Title: fmt.Sprintf("%d tenant policies (%d rules) in a cluster", count, count*workload.RulesPerTenant),
		Method: []string{
			fmt.Sprintf("%d clients write; the yardstick is the same creates and status writes with no webhook, on its own control plane", writers),
			"the writes of all webhook configurations count together, less the first, as the API server counts them",
			apiServerMethod,
			fmt.Sprintf("%d clients send Pods by dry run during the renaming and the restart, and check each", podSenders),
		},
	}
	run := tenantRun{Suite: s}
	var err error
	if run.old, err = s.policyForEach(count, "tenant-pod-policy"); err != nil {
		return table, err
	}
	if run.renamed, err = s.policyForEach(count, "tenant-pod-policy-v2"); err != nil {
		return table, err
	}
	if err := s.WithPlane(ctx, func(p *Plane) error { return run.measureYardstick(ctx, p) }); err != nil {
		return table, fmt.Errorf("the yardstick: %w", err)
	}
	err = s.WithStile(ctx, nil, func(p *Plane, stile *Stile) error {
		run.plane, run.stile = p, stile
		for _, step := range []func(context.Context) ([]target.Row, error){run.create, run.idle, run.rename, run.restart} {
			rows, err := step(ctx)
			if err != nil {
				return err
			}
			table.Rows = append(table.Rows, rows...)
		}
		return nil
	})
	return table, err
}

type tenantRun struct {
	*Suite
	old, renamed []Object
	plane        *Plane
	stile        *Stile

	yardstick          time.Duration
	yardstickAPIServer apiServerMemory
}

func (r *tenantRun) measureYardstick(ctx context.Context, p *Plane) error {
	return inOrder(ctx,
		func(ctx context.Context) error { return p.CreateNamespaces(ctx, len(r.old)) },
		func(ctx context.Context) (err error) { r.yardstick, err = p.storeAndMarkReady(ctx, r.old); return },
		func(ctx context.Context) (err error) { r.yardstickAPIServer, err = p.readAPIServerMemory(ctx); return },
	)
}

func (r *tenantRun) create(ctx context.Context) ([]target.Row, error) {
	var took time.Duration
	var before, after float64
	var stile proc.Memory
	var apiServer apiServerMemory
	err := inOrder(ctx,
		// Stile's webhook for policies must be in force, or the first creates would go round it.
		r.stile.awaitRegistered,
		settle,
		func(ctx context.Context) (err error) {
			before, err = r.plane.writesTo(ctx, webhookConfigurations...)
			return
		},
		func(ctx context.Context) error { return r.plane.CreateNamespaces(ctx, len(r.old)) },
		func(ctx context.Context) (err error) { took, err = r.plane.CreatePolicies(ctx, r.old); return },
		func(ctx context.Context) (err error) {
			after, err = r.plane.writesTo(ctx, webhookConfigurations...)
			return
		},
		func(context.Context) (err error) { stile, err = proc.ReadMemory(r.stile.PID()); return },
		func(ctx context.Context) (err error) { apiServer, err = r.plane.readAPIServerMemory(ctx); return },
	)
	if err != nil {
		return nil, err
	}
	rewrites := after - before
	if rewrites == 0 {
		return nil, errors.New("the API server counted no write of a webhook configuration, though the first policy needs one")
	}
	return []target.Row{
		target.AtMost("created and Ready, over the yardstick", took.Seconds()/r.yardstick.Seconds(), "x", maxReadyOverYardstick,
			fmt.Sprintf("%.1f s against %.1f s", took.Seconds(), r.yardstick.Seconds())),
		target.AtMost("webhook configurations written a second", (rewrites-1)/took.Seconds(), "", maxRewritesPerSecond,
			fmt.Sprintf("%.0f writes in %.1f s", rewrites, took.Seconds())),
		target.AtMost("Stile's resident memory", stile.Resident, " MiB", maxResidentMiB, fmt.Sprintf("peak %.1f MiB", stile.Peak)),
		apiServer.over(r.yardstickAPIServer),
	}, nil
}

func (r *tenantRun) idle(ctx context.Context) ([]target.Row, error) {
	if err := sleep(ctx, settleSpan); err != nil {
		return nil, err
	}
	before, err := proc.CPU(r.stile.PID())
	if err != nil {
		return nil, err
	}
	if err := sleep(ctx, idleSpan); err != nil {
		return nil, err
	}
	after, err := proc.CPU(r.stile.PID())
	used := after - before
	return []target.Row{target.AtMost("idle CPU, of one core", 100*used.Seconds()/idleSpan.Seconds(), "%", maxIdlePercent,
		fmt.Sprintf("%s in %s", used.Round(100*time.Microsecond), idleSpan))}, err
}

// rename takes the order that needs most memory: no old policy goes until every new one is Ready.
func (r *tenantRun) rename(ctx context.Context) ([]target.Row, error) {
	count, start := len(r.old), time.Now()
	var calls float64
	pods, err := r.sendPodsDuring(ctx, r.plane.Client, count, func() (err error) {
		calls, err = r.stile.CallsDuring(ctx, func() error {
			if _, err := r.plane.CreatePolicies(ctx, r.renamed); err != nil {
				return err
			}
			if err := r.plane.DeleteAll(ctx, r.old); err != nil {
				return err
			}
			if err := r.stile.AwaitMetric(ctx, "stile_policies", float64(count)); err != nil {
				return err
			}
			return sleep(ctx, settleSpan)
		})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("renaming: %w", err)
	}
	stile, stileErr := proc.ReadMemory(r.stile.PID())
	apiServer, apiServerErr := proc.ReadMemory(r.plane.APIServerPID)
	return []target.Row{
		target.AtMost("renaming: errors and timeouts", float64(pods.failed.count), "", 0,
			pods.failed.describe(fmt.Sprintf("the slowest Pod took %s", pods.slowest()))),
		target.AtMost("renaming: wrong decisions", float64(pods.wrong.count), "", 0, pods.wrong.describe(pods.String())),
		target.AtMost("renaming: Stile's peak memory", stile.Peak, " MiB", maxPeakMiB, fmt.Sprintf("%.1f MiB at the end", stile.Resident)),
		target.AtMost("renaming: API calls for each policy", calls/float64(count), "", maxCallsPerPolicy,
			fmt.Sprintf("%.0f calls in %.1f s", calls, time.Since(start).Seconds())),
		{Name: "renaming: the API server's memory", Value: apiServer.Resident, Unit: " MiB"},
	}, errors.Join(stileErr, apiServerErr)
}

func (r *tenantRun) restart(ctx context.Context) ([]target.Row, error) {
	count := len(r.renamed)
	pods, err := r.sendPodsDuring(ctx, r.plane.Client, count, func() error {
		if err := r.stile.Restart(ctx); err != nil {
			return err
		}
		return sleep(ctx, 2*settleSpan)
	})
	if err == nil {
		// Refusing every Pod for ever would admit none unchecked, too.
		err = r.admitPod(ctx, r.plane.Client, count-1, workload.TenantID(count-1))
	}
	if err != nil {
		return nil, fmt.Errorf("restarting: %w", err)
	}
	stile, err := proc.ReadMemory(r.stile.PID())
	return []target.Row{
		target.AtMost("restart: Pods admitted unchecked", float64(pods.wrong.count), "", 0, pods.wrong.describe(pods.String())),
		target.AtMost("restart: Stile's peak memory", stile.Peak, " MiB", maxPeakMiB, fmt.Sprintf("%.1f MiB at the end", stile.Resident)),
	}, err
}
