package cluster

import (
	"context"
	"encoding/base64"
	"fmt"
	"math/rand/v2"

	"github.com/stile-policy/stile/bench/internal/figures/proc"
	"github.com/stile-policy/stile/bench/internal/figures/stats"
	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/bench/internal/suite/target"
)

const (
	fullNamespaces = 5000
	secretBytes    = 20 << 10
	warmPods       = 300
	starts         = 3
	selectedID     = 4242
)

// selectorPolicy makes Stile follow every namespace's labels.
var selectorPolicy = Object{clusterPoliciesPath, "by-namespace-label", fmt.Appendf(nil, `{
"apiVersion":"kyverno.io/v1","kind":"ClusterPolicy","metadata":{"name":"by-namespace-label"},
"spec":{"rules":[{"name":"set-ids",
"match":{"any":[{"resources":{"kinds":["Pod"],"namespaceSelector":{"matchLabels":{"tenancy":"tool"}}}}]},
"mutate":{"patchStrategicMerge":{"spec":{"securityContext":{"runAsUser":%d,"runAsGroup":%[1]d,"fsGroup":%[1]d}}}}}]}}`, selectedID)}

// Namespaces measures what many namespaces, each with a Secret, add to Stile's memory.
func (s *Suite) Namespaces(ctx context.Context) (target.Table, error) {
	count := s.scaled(fullNamespaces)
	table := target.Table{
		Title: fmt.Sprintf("%d more namespaces, with a Secret of %d KiB each", count, secretBytes>>10),
		Method: []string{fmt.Sprintf("one policy has a namespaceSelector; resident memory is read after %d Pods; medians of %d starts on each side",
			warmPods, starts)},
	}
	err := s.WithStile(ctx, []string{"--shutdown-delay", "0s"}, func(p *Plane, stile *Stile) (err error) {
		table.Rows, err = (&namespaceRun{s, p, stile}).measure(ctx, count)
		return err
	})
	return table, err
}

type namespaceRun struct {
	*Suite
	plane *Plane
	stile *Stile
}

func (r *namespaceRun) measure(ctx context.Context, count int) ([]target.Row, error) {
	if err := r.plane.CreateNamespaces(ctx, 1); err != nil {
		return nil, err
	}
	_, err := r.plane.UntilReady(ctx, clusterPoliciesPath, 1, func(ctx context.Context) error { return r.plane.Create(ctx, selectorPolicy) })
	if err != nil {
		return nil, err
	}
	few, err := r.measureStarts(ctx)
	if err != nil {
		return nil, err
	}
	// A second warming, so that the third adds next to nothing by itself.
	before, err := r.warm(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.addNamespaces(ctx, count); err != nil {
		return nil, err
	}
	after, err := r.warm(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.checkWatching(ctx, count); err != nil {
		return nil, err
	}
	many, err := r.measureStarts(ctx)
	added := func(name string, from, to float64) target.Row {
		return target.AtMost(name, to-from, " MiB", maxNamespacesMiB, fmt.Sprintf("from %.1f to %.1f MiB", from, to))
	}
	return []target.Row{
		added("added while running", before.Resident, after.Resident),
		added("added to the peak at start-up", few.Peak, many.Peak),
		added("added after start-up and warming", few.Resident, many.Resident),
	}, err
}

func (r *namespaceRun) addNamespaces(ctx context.Context, count int) error {
	data := make([]byte, secretBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // It never fails.
	secret := fmt.Appendf(nil, `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"credentials"},"data":{"key":%q}}`,
		base64.StdEncoding.EncodeToString(data))
	return Parallel(ctx, count, func(ctx context.Context, i int) error {
		if err := r.plane.Create(ctx, tenantNamespace(1+i)); err != nil {
			return err
		}
		return r.plane.Create(ctx, Object{"/api/v1/namespaces/" + workload.TenantNamespace(1+i) + "/secrets", "credentials", secret})
	})
}

// checkWatching makes sure that the memory measured holds the namespaces' labels.
func (r *namespaceRun) checkWatching(ctx context.Context, count int) error {
	pods := min(count, 100)
	calls, err := r.stile.CallsDuring(ctx, func() error {
		return Parallel(ctx, pods, func(ctx context.Context, i int) error { return r.admitPod(ctx, r.plane.Client, count-i, selectedID) })
	})
	if err == nil && calls >= float64(max(pods, 4)) {
		return fmt.Errorf("stile made %.0f API calls for Pods in %d namespaces, so it is not watching namespaces", calls, pods)
	}
	return err
}

// warm sends the same Pods whatever the cluster holds, and then reads Stile's memory.
func (r *namespaceRun) warm(ctx context.Context) (proc.Memory, error) {
	err := Parallel(ctx, warmPods, func(ctx context.Context, _ int) error { return r.admitPod(ctx, r.plane.Client, 0, selectedID) })
	if err != nil {
		return proc.Memory{}, err
	}
	return proc.ReadMemory(r.stile.PID())
}

// measureStarts returns the medians of the peak before any Pod, and of the resident memory once warm.
func (r *namespaceRun) measureStarts(ctx context.Context) (proc.Memory, error) {
	var peaks, residents []float64
	for range starts {
		if err := r.stile.Restart(ctx); err != nil {
			return proc.Memory{}, err
		}
		if err := sleep(ctx, settleSpan); err != nil {
			return proc.Memory{}, err
		}
		cold, err := proc.ReadMemory(r.stile.PID())
		if err != nil {
			return proc.Memory{}, err
		}
		warm, err := r.warm(ctx)
		if err != nil {
			return proc.Memory{}, err
		}
		peaks, residents = append(peaks, cold.Peak), append(residents, warm.Resident)
	}
	return proc.Memory{Resident: stats.Median(residents), Peak: stats.Median(peaks)}, nil
}
