package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stile-policy/stile/bench/internal/figures/stats"
	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/bench/internal/suite/target"
)

const (
	maxRateLostPercent = 5.0
	fullSwitches       = 12
	// With thousands of policies stored, the API server collects about once in a round, and runs at half its rate meanwhile.
	roundSpan = 3 * time.Second
	// rewarmSpan lets the API server finish with a new configuration, and Stile with the policies' statuses, before a round is timed.
	rewarmSpan = 700 * time.Millisecond
	// warmSpan is for a new API server, which is slow.
	warmSpan = 3 * time.Second
)

// Bystander measures what tenants' policies cost the Pods of a namespace that has none.
//
// The API server is slower merely for storing policies, and no two of its processes
// are alike. So both sides share one, which keeps the policies while Stile is disarmed.
func (s *Suite) Bystander(ctx context.Context) (target.Table, error) {
	count := s.scaled(fullTenants)
	run := bystanderRun{Suite: s, switches: s.scaled(fullSwitches)}
	table := target.Table{
		Title: "Pods in a namespace with no policy",
		Method: []string{
			fmt.Sprintf("%d clients create Pods by dry run, in rounds of %s that each start after a collection in the API server", rateClients, s.scaledSpan(roundSpan)),
			"the yardstick is the same API server, with the same policies stored, after `stile disarm` has removed every webhook",
			fmt.Sprintf("Stile is armed or disarmed %d times, and a tenant's Pod shows each change to be in force", run.switches),
			"each change gives the ratio of the rounds before and after it, and the median of all counts",
		},
	}
	policies, err := s.policyForEach(count, "tenant-pod-policy")
	if err != nil {
		return table, err
	}
	// The bystander is named like the tenants and sorts among them, so no range of names leaves it out.
	bystander := workload.TenantNamespace(count/2) + "-b"
	if run.pod, err = s.trialPod(bystander); err != nil {
		return table, err
	}
	err = s.WithStile(ctx, []string{"--shutdown-delay", "0s"}, func(p *Plane, stile *Stile) error {
		run.plane, run.stile = p, stile
		if err := p.Create(ctx, namespaceNamed(bystander)); err != nil {
			return err
		}
		for _, tenants := range []int{1, count} {
			if err := run.growTo(ctx, policies[:tenants]); err != nil {
				return err
			}
			rows, err := run.measure(ctx)
			if err != nil {
				return err
			}
			table.Rows = append(table.Rows, rows...)
		}
		return nil
	})
	return table, err
}

type bystanderRun struct {
	*Suite
	plane             *Plane
	stile             *Stile
	pod               Object
	switches, tenants int
}

// growTo adds the tenants that are not there yet. It goes round the webhook, which halves the time.
func (r *bystanderRun) growTo(ctx context.Context, policies []Object) error {
	first, added := r.tenants, policies[r.tenants:]
	r.tenants = len(policies)
	_, err := r.plane.UntilReady(ctx, policiesPath, len(added), func(ctx context.Context) error {
		err := Parallel(ctx, len(added), func(ctx context.Context, i int) error { return r.plane.Create(ctx, tenantNamespace(first+i)) })
		if err != nil {
			return err
		}
		return r.plane.storeWhileDown(ctx, r.stile, added)
	})
	return err
}

func (r *bystanderRun) measure(ctx context.Context) ([]target.Row, error) {
	if _, err := r.plane.rateOf(ctx, r.pod, r.scaledSpan(warmSpan)); err != nil {
		return nil, err
	}
	// The rounds go armed, disarmed, disarmed, armed, and so on, so that a drift favours neither side.
	rates := map[bool][]float64{}
	var reviews float64
	for stay := range r.switches + 1 {
		armed, rounds := stay%2 == 0, 2
		if stay == 0 || stay == r.switches {
			rounds = 1
		}
		if err := r.setArmed(ctx, armed); err != nil {
			return nil, err
		}
		more, err := r.stile.growthDuring(ctx, "stile_reviews_total", func() error {
			for range rounds {
				// Every round starts at the same point of the collector's cycle, or chance would decide how many collections it meets.
				if err := r.plane.collect(ctx); err != nil {
					return err
				}
				rate, err := r.plane.rateOf(ctx, r.pod, r.scaledSpan(roundSpan))
				if err != nil {
					return err
				}
				rates[armed] = append(rates[armed], rate)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		reviews += more
	}
	name := fmt.Sprintf("%d tenants", r.tenants)
	if r.tenants == 1 {
		name = "one tenant"
	}
	return []target.Row{
		target.AtMost(name+": the rate lost", 100*(1-stats.MedianRatio(rates[true], rates[false])), "%", maxRateLostPercent,
			fmt.Sprintf("%.0f Pods a second against %.0f", stats.Median(rates[true]), stats.Median(rates[false]))),
		target.AtMost(name+": reviews that reached Stile", reviews, "", 0, ""),
	}, nil
}

// setArmed returns once the first and the last tenant's Pods are mutated, or once they are not.
func (r *bystanderRun) setArmed(ctx context.Context, armed bool) error {
	steps := []func(context.Context) error{r.plane.command("disarm")}
	if armed {
		steps = []func(context.Context) error{r.plane.command("arm"), r.stile.awaitRegistered}
	}
	for _, tenant := range []int{0, r.tenants - 1} {
		steps = append(steps, r.awaitMutation(r.plane.Client, tenant, armed))
	}
	steps = append(steps, r.plane.awaitPodWebhooks(armed))
	if err := inOrder(ctx, steps...); err != nil {
		return err
	}
	_, err := r.plane.rateOf(ctx, r.pod, rewarmSpan)
	return err
}

// awaitMutation returns a step that waits until a tenant's Pod is admitted with its policy's mutation, or without.
func (s *Suite) awaitMutation(c *Client, tenant int, wanted bool) func(context.Context) error {
	return func(ctx context.Context) error {
		return Poll(ctx, fmt.Sprintf("a tenant's Pod to be mutated: %t", wanted), func() error {
			err := s.admitPod(ctx, c, tenant, workload.TenantID(tenant))
			switch {
			case wanted:
				return err
			case err == nil:
				return errNotYet
			case errors.Is(err, errWrong):
				return nil
			}
			return err
		})
	}
}
