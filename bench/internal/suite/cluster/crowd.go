package cluster

import (
	"context"
	"fmt"
	"time"

	"github.com/stile-policy/stile/bench/internal/figures/stats"
	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/bench/internal/suite/target"
)

const (
	fullCrowd        = 1200
	warmDeployments  = 10
	timedDeployments = 31
)

// Crowd times the creation of a Deployment with no policy, and with many in its namespace.
func (s *Suite) Crowd(ctx context.Context) (target.Table, error) {
	count, namespace := s.scaled(fullCrowd), workload.TenantNamespace(0)
	table := target.Table{
		Title:  fmt.Sprintf("%d policies in one namespace", count),
		Method: []string{fmt.Sprintf("medians of %d Deployments, created one at a time after %d untimed", timedDeployments, warmDeployments)},
	}
	policies, err := s.crowdPolicies(count)
	if err != nil {
		return table, err
	}
	err = s.WithStile(ctx, nil, func(p *Plane, stile *Stile) error {
		if err := p.CreateNamespaces(ctx, 1); err != nil {
			return err
		}
		none, err := s.timeDeployments(ctx, p.Client, namespace, 0, 0)
		if err != nil {
			return err
		}
		if _, err := p.CreatePolicies(ctx, policies); err != nil {
			return err
		}
		crowded, err := s.timeDeployments(ctx, p.Client, namespace, 1, workload.TenantID(count-1))
		if err != nil {
			return err
		}
		// A new API server is slow, which would flatter the ratio.
		if err := p.DeleteAll(ctx, policies); err != nil {
			return err
		}
		if err := stile.AwaitMetric(ctx, "stile_policies", 0); err != nil {
			return err
		}
		noneAgain, err := s.timeDeployments(ctx, p.Client, namespace, 2, 0)
		if err != nil {
			return err
		}
		none = min(none, noneAgain)
		table.Rows = []target.Row{target.AtMost("a Deployment's creation, over that with none", crowded/none, "x", maxCrowdOverNone,
			fmt.Sprintf("%.1f ms against %.1f ms", crowded*1000, none*1000))}
		return nil
	})
	return table, err
}

// timeDeployments returns the median seconds that a creation takes. Each
// Deployment must come back with the id, which is 0 if nothing mutates it.
func (s *Suite) timeDeployments(ctx context.Context, c *Client, namespace string, batch, id int) (float64, error) {
	if err := sleep(ctx, settleSpan); err != nil {
		return 0, err
	}
	seconds := make([]float64, warmDeployments+timedDeployments)
	for i := range seconds {
		deployment, err := s.Sources.Deployment(namespace, batch*len(seconds)+i)
		if err != nil {
			return 0, err
		}
		start := time.Now()
		if err := c.createMutated(ctx, Object{Collection: "/apis/apps/v1/namespaces/" + namespace + "/deployments", JSON: deployment}, id); err != nil {
			return 0, err
		}
		seconds[i] = time.Since(start).Seconds()
	}
	return stats.Median(seconds[warmDeployments:]), nil
}
