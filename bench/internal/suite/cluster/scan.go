package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/stile-policy/stile/bench/internal/figures/proc"
	"github.com/stile-policy/stile/bench/internal/figures/stats"
	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/bench/internal/suite/target"
)

const (
	fullPods = 10_000
	// defaultBudget is that of stile serve, in writes a second. Its bucket holds one second's worth.
	defaultBudget     = 50.0
	maxP99OverCalm    = 2.0
	calmSpan          = 15 * time.Second
	longestScan       = 20 * time.Minute
	everyNthPodPasses = 2
)

// Scan reports on Pods that are older than their tenants' policies, and then scans them again.
func (s *Suite) Scan(ctx context.Context) (target.Table, error) {
	r := scanRun{Suite: s, tenants: s.scaled(fullTenants), pods: s.scaled(fullPods)}
	table := target.Table{
		Title: fmt.Sprintf("A scan of %d Pods by %d tenant policies", r.pods, r.tenants),
		Method: []string{
			"half the Pods break their policy; writes are as the API server counts them",
			fmt.Sprintf("%d clients send Pods by dry run, through the API server, during each scan and in the calm after it", podSenders),
		},
	}
	err := s.with(controllers).WithStile(ctx, []string{"--shutdown-delay", "0s", "--reports", "none"}, func(p *Plane, stile *Stile) (err error) {
		r.plane, r.stile = p, stile
		if err = r.fill(ctx); err == nil {
			table.Rows, err = r.measure(ctx)
		}
		return err
	})
	return table, err
}

type scanRun struct {
	*Suite
	plane         *Plane
	stile         *Stile
	tenants, pods int
}

func (r *scanRun) fill(ctx context.Context) error {
	policies, err := r.policyForEach(r.tenants, "tenant-pod-policy")
	if err != nil {
		return err
	}
	return inOrder(ctx,
		func(ctx context.Context) error { return r.plane.CreateNamespaces(ctx, r.tenants) },
		func(ctx context.Context) error { return Parallel(ctx, r.pods, r.createPod) },
		func(ctx context.Context) error { _, err := r.plane.CreatePolicies(ctx, policies); return err },
	)
}

func (r *scanRun) createPod(ctx context.Context, i int) error {
	tenant := i % r.tenants
	namespace := workload.TenantNamespace(tenant)
	text, err := r.Sources.Pod(namespace, i)
	var pod map[string]any
	if err == nil {
		err = json.Unmarshal(text, &pod)
	}
	if err != nil {
		return err
	}
	name, id := fmt.Sprintf("pass-%d", i), workload.TenantID(tenant)
	if i%everyNthPodPasses != 0 {
		name, id = fmt.Sprintf("fail-%d", i), id+1
	}
	pod["metadata"] = map[string]string{"name": name}
	pod["spec"].(map[string]any)["securityContext"] = map[string]int{"runAsUser": id, "runAsGroup": id, "fsGroup": id}
	if text, err = json.Marshal(pod); err != nil {
		return err
	}
	return r.plane.Create(ctx, Object{"/api/v1/namespaces/" + namespace + "/pods", name, text})
}

// scanned is what one scan, from a start of Stile, came to.
type scanned struct {
	writes  float64
	took    time.Duration
	traffic *traffic
	memory  proc.Memory
}

func (r *scanRun) scan(ctx context.Context) (s scanned, err error) {
	// The count starts once the last process has ended, since that may still be writing its Events.
	var before float64
	err = inOrder(ctx, r.stile.stop, func(ctx context.Context) (err error) {
		before, err = r.plane.writesTo(ctx, "policyreports", "events")
		return err
	}, r.stile.start)
	if err != nil {
		return s, err
	}
	start := time.Now()
	s.traffic, err = r.sendPodsDuring(ctx, r.plane.Client, r.tenants, func() error {
		return pollFor(ctx, longestScan, time.Second/2, "the scan", func() error {
			return r.stile.check(ctx, map[string]func(float64) bool{"stile_scans": isSome, "stile_waiting_reports": isNone})
		})
	})
	if s.took = time.Since(start); err == nil {
		s.writes, err = r.plane.writesTo(ctx, "policyreports", "events")
	}
	if s.writes -= before; err == nil {
		s.memory, err = proc.ReadMemory(r.stile.PID())
	}
	return s, err
}

func (r *scanRun) measure(ctx context.Context) ([]target.Row, error) {
	r.stile.args = append(r.stile.args, "--reports", "all")
	var first, second scanned
	var calm *traffic
	var wrong int
	err := inOrder(ctx,
		func(ctx context.Context) error { return sleep(ctx, 10*time.Second) }, // Even a small run's Pods are then old enough.
		func(ctx context.Context) (err error) { first, err = r.scan(ctx); return },
		func(ctx context.Context) (err error) { wrong, err = r.countWrongReports(ctx); return },
		func(ctx context.Context) (err error) { second, err = r.scan(ctx); return },
		func(ctx context.Context) (err error) {
			calm, err = r.sendPodsDuring(ctx, r.plane.Client, r.tenants, func() error { return sleep(ctx, calmSpan) })
			return
		},
	)
	if err != nil {
		return nil, err
	}
	slowdown := func(name string, during *traffic) target.Row {
		busy, idle := during.p99(), calm.p99()
		return target.AtMost(name, float64(busy)/float64(idle), "x", maxP99OverCalm, fmt.Sprintf("%s against %s; %s", busy, idle, during))
	}
	return []target.Row{
		target.AtMost("reports that are wrong, missing or extra", float64(wrong), "", 0, ""),
		target.AtMost("writes a second, past the first second's", (first.writes-defaultBudget)/first.took.Seconds(), "", defaultBudget, fmt.Sprintf("%.0f writes in %s", first.writes, first.took.Round(time.Second))),
		target.AtMost("peak resident memory", max(first.memory.Peak, second.memory.Peak), " MiB", maxPeakMiB, ""),
		slowdown("admission p99, first scan / calm", first.traffic),
		slowdown("admission p99, second scan / calm", second.traffic),
		target.AtMost("Pods refused or wrongly admitted", float64(first.traffic.failed.count+first.traffic.wrong.count), "", 0, first.traffic.failed.describe("")),
		target.AtMost("writes of a second scan", second.writes, "", 0, "it took "+second.took.Round(time.Second).String()),
	}, nil
}

func (t *traffic) p99() time.Duration {
	p99, _ := stats.NewDurations(t.right).At(stats.P99)
	return p99.Round(10 * time.Microsecond)
}

func (r *scanRun) countWrongReports(ctx context.Context) (int, error) {
	type report struct {
		Scope   struct{ Namespace, Name string }
		Results []struct{ Policy, Result string }
	}
	right, all := map[string]bool{}, 0
	err := eachItem(ctx, r.plane.Client, reportsPath, func(got report) {
		if all++; len(got.Results) == 1 && got.Results[0].Policy == got.Scope.Namespace+"/tenant-pod-policy" && got.Results[0].Result == got.Scope.Name[:len("pass")] {
			right[got.Scope.Name] = true
		}
	})
	return max(all, r.pods) - len(right), err
}
