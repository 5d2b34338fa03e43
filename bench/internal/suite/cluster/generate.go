package cluster

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/stile-policy/stile/bench/internal/figures/proc"
	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/bench/internal/suite/target"
)

const (
	// createdWhileDown namespaces come while there is no leader.
	createdWhileDown = 50
	longestGenerate  = 10 * time.Minute
)

var generatePolicy = Object{clusterPoliciesPath, "defaults", []byte(`{"apiVersion":"kyverno.io/v1","kind":"ClusterPolicy","metadata":{"name":"defaults"},
"spec":{"rules":[{"name":"settings","match":{"any":[{"resources":{"kinds":["Namespace"],"selector":{"matchLabels":{"tenancy":"tool"}}}}]},
"generate":{"generateExisting":true,"synchronize":true,"apiVersion":"v1","kind":"ConfigMap","name":"settings","namespace":"{{request.object.metadata.name}}",
"data":{"data":{"tenant":"{{request.object.metadata.name}}"}}}}]}}`)}

const generatedPath = "/api/v1/configmaps?labelSelector=generate.kyverno.io/policy-name"

// Generate makes an object in every namespace, and kills the leader halfway.
func (s *Suite) Generate(ctx context.Context) (target.Table, error) {
	g := generateRun{count: s.scaled(fullTenants)}
	table := target.Table{
		Title:  fmt.Sprintf("A generate rule over %d namespaces", g.count),
		Method: []string{fmt.Sprintf("of two replicas, the leader gets SIGKILL halfway, and %d more namespaces come before the other leads", createdWhileDown)},
	}
	err := s.with(controllers).WithStile(ctx, nil, func(p *Plane, leader *Stile) (err error) {
		g.Plane, g.leader = p, leader
		if g.follower, err = p.newStile(nil); err != nil {
			return err
		}
		defer g.follower.kill()
		table.Rows, err = g.measure(ctx)
		return err
	})
	return table, err
}

type generateRun struct {
	*Plane
	leader, follower *Stile
	count            int
}

type generated struct {
	Metadata struct{ Namespace, Name string }
	Data     map[string]string
}

func (g *generateRun) measure(ctx context.Context) ([]target.Row, error) {
	if err := inOrder(ctx, func(ctx context.Context) error { return g.CreateNamespaces(ctx, g.count) }, g.follower.launch); err != nil {
		return nil, err
	}
	base, err := g.writesTo(ctx, "configmaps")
	if err != nil {
		return nil, err
	}
	awaitWrites := func(count int) func(context.Context) error {
		return g.awaitWrites("configmaps", base+float64(count), longestGenerate, time.Second/2)
	}
	start, total := time.Now(), g.count+createdWhileDown
	var took, restored time.Duration
	var writes float64
	var wrong int
	var used proc.Memory
	err = inOrder(ctx,
		func(ctx context.Context) error { return g.Create(ctx, generatePolicy) },
		awaitWrites(g.count/2),
		func(ctx context.Context) error {
			g.leader.kill()
			return Parallel(ctx, createdWhileDown, func(ctx context.Context, i int) error { return g.Create(ctx, tenantNamespace(g.count+i)) })
		},
		awaitWrites(total),
		func(ctx context.Context) error { return g.follower.AwaitMetric(ctx, "stile_waiting_jobs", 0) },
		func(ctx context.Context) (err error) {
			took = time.Since(start)
			writes, err = g.writesTo(ctx, "configmaps")
			return
		},
		func(ctx context.Context) (err error) { wrong, err = g.countWrong(ctx, total); return },
		func(ctx context.Context) (err error) { restored, err = g.disturb(ctx); return },
		func(context.Context) (err error) { used, err = proc.ReadMemory(g.follower.PID()); return },
	)
	return []target.Row{
		target.AtMost("objects that are wrong, missing or extra", float64(wrong), "", 0, "converged in "+took.Round(time.Second).String()),
		target.AtMost("writes beyond one for each object", writes-base-float64(total), "", 0, ""),
		{Name: "an edited and a deleted object are restored in", Value: restored.Seconds(), Unit: " s"},
		target.AtMost("the new leader's peak resident memory", used.Peak, " MiB", maxResidentMiB, ""),
	}, err
}

func (g *generateRun) countWrong(ctx context.Context, total int) (int, error) {
	right, all := map[string]bool{}, 0
	err := eachItem(ctx, g.Client, generatedPath, func(got generated) {
		if all++; got.Metadata.Name == "settings" && len(got.Data) == 1 && got.Data["tenant"] == got.Metadata.Namespace {
			right[got.Metadata.Namespace] = true
		}
	})
	return max(all, total) - len(right), err
}

func (g *generateRun) disturb(ctx context.Context) (time.Duration, error) {
	path := func(tenant int) string {
		return "/api/v1/namespaces/" + workload.TenantNamespace(tenant) + "/configmaps/settings"
	}
	start := time.Now()
	err := cmp.Or(
		g.Do(ctx, http.MethodPatch, path(0), []byte(`{"data":{"tenant":"other","more":"x"}}`), nil),
		g.Do(ctx, http.MethodDelete, path(1), nil, nil),
	)
	for tenant := 0; tenant < 2 && err == nil; tenant++ {
		err = Poll(ctx, "an object to be restored", func() error {
			var got generated
			if err := g.Do(ctx, http.MethodGet, path(tenant), nil, &got); err != nil || len(got.Data) == 1 && got.Data["tenant"] == got.Metadata.Namespace {
				return err
			}
			return errNotYet
		})
	}
	return time.Since(start), err
}
