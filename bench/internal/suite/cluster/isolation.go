package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/stile-policy/stile/bench/internal/figures/proc"
	"github.com/stile-policy/stile/bench/internal/suite/target"
)

const (
	maxGenerationSeconds = 2.0
	maxIsolationMiB      = 200.0
	stormSpan            = 20 * time.Second
)

// Isolation has one tenant overuse all that it can at once, and measures what its
// neighbour feels of that. It does so again after a restart.
func (s *Suite) Isolation(ctx context.Context) (target.Table, error) {
	var table target.Table
	err := s.WithStile(ctx, []string{"--shutdown-delay", "0s"}, func(p *Plane, stile *Stile) (err error) {
		run := isolationRun{s, p, stile, newNoisyTenant(s, p.Client), neighbour{s, p.Client}}
		table.Title = "One tenant overuses everything at once"
		table.Method = append(run.tenant.method(),
			"before the restart, the Policies that were refused are stored with the webhooks off, and after it the tenant does everything again",
			fmt.Sprintf("for %s each time, and %s of calm before, the neighbour creates a trigger of two generate rules every %s, and %d clients send it Pods by dry run, which its policy mutates",
				s.scaledSpan(stormSpan), s.scaledSpan(calmSpan), triggerPause, podSenders),
			fmt.Sprintf("an object that has not come %s after the end is lost", generationPatience),
			"Pods that Stile is never sent show what the shared processors alone do to the p99",
			"Go's memory limit is the one that Stile takes in the chart's container")
		table.Rows, err = run.measure(ctx)
		return err
	})
	return table, err
}

type isolationRun struct {
	*Suite
	plane     *Plane
	stile     *Stile
	tenant    *noisyTenant
	neighbour neighbour
}

func (r *isolationRun) measure(ctx context.Context) ([]target.Row, error) {
	var calm felt
	var before, after []target.Row
	err := inOrder(ctx,
		r.limitMemory,
		r.stile.Restart,
		func(ctx context.Context) error { return r.plane.CreateNamespaces(ctx, 2) },
		r.neighbour.moveIn,
		func(ctx context.Context) (err error) {
			calm, err = r.neighbour.observe(ctx, "calm", func(ctx context.Context) error { return sleep(ctx, r.scaledSpan(calmSpan)) })
			if err != nil {
				return err
			}
			return calm.check()
		},
		r.tenant.moveIn,
		func(ctx context.Context) (err error) { before, err = r.storm(ctx, "first", "", calm); return },
		func(ctx context.Context) error { return r.plane.storeWhileDown(ctx, r.stile, r.tenant.refusedPolicies) },
		r.awaitMutation(r.plane.Client, neighbourIndex, true),
		r.tenant.awaitInForce,
		func(ctx context.Context) (err error) {
			after, err = r.storm(ctx, "second", "restarted: ", calm)
			return
		},
	)
	return append(before, after...), err
}

// limitMemory gives the next Stile the limit that it would take from its container's.
func (r *isolationRun) limitMemory(ctx context.Context) error {
	type container struct {
		Resources struct {
			Limits struct{ Memory resource.Quantity }
		}
	}
	var deployment struct {
		Spec struct {
			Template struct {
				Spec struct{ Containers [1]container }
			}
		}
	}
	if err := r.plane.Do(ctx, http.MethodGet, "/apis/apps/v1/namespaces/stile-system/deployments/stile", nil, &deployment); err != nil {
		return err
	}
	limit := deployment.Spec.Template.Spec.Containers[0].Resources.Limits.Memory.Value()
	if limit == 0 {
		return errors.New("the chart's container has no memory limit")
	}
	const room = 96 << 20 // Stile leaves this much of a container of the chart's size.
	r.stile.environment = []string{fmt.Sprint("GOMEMLIMIT=", limit-room)}
	return nil
}

// storm puts wave into the names of its objects, and prefix before those of its rows.
func (r *isolationRun) storm(ctx context.Context, wave, prefix string, calm felt) ([]target.Row, error) {
	during, err := r.neighbour.observe(ctx, wave, func(ctx context.Context) error {
		return together(ctx,
			func(ctx context.Context) error { return r.tenant.overuse(ctx, wave) },
			func(ctx context.Context) error { return sleep(ctx, r.scaledSpan(stormSpan)) })
	})
	if err != nil {
		return nil, err
	}
	memory, err := proc.ReadMemory(r.stile.PID())
	if err != nil {
		return nil, err
	}
	generated, err := r.tenant.countGenerated(ctx)
	if err != nil {
		return nil, err
	}
	slowdown := func(busy, idle *traffic) (float64, string) {
		return float64(busy.p99()) / float64(idle.p99()), fmt.Sprintf("%s against %s", busy.p99(), idle.p99())
	}
	reviewed, reviewedDetail := slowdown(during.pods, calm.pods)
	unreviewed, unreviewedDetail := slowdown(during.unreviewed, calm.unreviewed)
	generation := func(name, rule string) target.Row {
		return target.AtMost(prefix+name, during.slowest[rule].Seconds(), " s", maxGenerationSeconds,
			fmt.Sprintf("%.2f s in the calm", calm.slowest[rule].Seconds()))
	}
	return []target.Row{
		target.AtMost(prefix+"the neighbour's p99, over the calm", reviewed, "x", maxP99OverCalm, reviewedDetail),
		{Name: prefix + "p99 of Pods never sent to Stile", Value: unreviewed, Unit: "x", Detail: unreviewedDetail},
		target.AtMost(prefix+"Pods refused or wrongly admitted", float64(during.pods.failed.count+during.pods.wrong.count), "", 0,
			during.pods.failed.describe(during.pods.wrong.describe(during.pods.String()))),
		generation("the slowest generation from a watch", fromWatch),
		generation("the slowest that reads the user", fromRequest),
		target.AtMost(prefix+"generated objects lost", float64(during.lost), "", 0, fmt.Sprintf("of %d", during.due)),
		target.AtMost(prefix+"Stile's peak memory", memory.Peak, " MiB", maxIsolationMiB, ""),
		{Name: prefix + "objects generated for the tenant so far", Value: float64(generated), Detail: r.tenant.String()},
	}, nil
}
