package peers

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/stile-policy/stile/bench/internal/drive/inproc"
	"github.com/stile-policy/stile/bench/internal/figures/measure"
	"github.com/stile-policy/stile/bench/internal/figures/page"
	"github.com/stile-policy/stile/bench/internal/figures/stats"
	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/bench/internal/suite/peers/psa"
)

// operation is something done to one review after another, in this process.
type operation struct {
	name string
	next func() error
}

// cost is what an operation took for each review, in each round.
type cost struct {
	name                string
	micros, allocations []float64
}

// scaling is a tenant's review among each of [Effort.Rules].
type scaling struct {
	name  string
	costs []cost
}

func (c *Comparison) measureInProcess(ctx context.Context, r *Results) error {
	if _, err := inproc.New(c.denied); err != nil {
		return err
	}
	stile, err := inproc.New(c.allowed)
	if err != nil {
		return err
	}
	operations := []operation{
		{"json.Valid", inproc.Valid(c.allowed.Reviews)},
		{stileName, stile.Next},
		{"json.Unmarshal into a map", inproc.Unmarshal(c.allowed.Reviews)},
	}
	if c.Programs.PSA != "" {
		if _, err := psaOperation(c.denied); err != nil {
			return fmt.Errorf("%s: %w", psaName, err)
		}
		next, err := psaOperation(c.allowed)
		if err != nil {
			return fmt.Errorf("%s: %w", psaName, err)
		}
		operations = append(operations, operation{psaName, next})
	}
	r.inProcess, err = c.timeOperations(ctx, operations)
	return err
}

// psaOperation checks each decision in full once, and after that by its bytes.
func psaOperation(w workload.Workload) (func() error, error) {
	judge, err := psa.New()
	if err != nil {
		return nil, err
	}
	verified := make([][]byte, len(w.Reviews))
	for i, review := range w.Reviews {
		if verified[i], err = judge.Decide(review.Body); err != nil {
			return nil, err
		}
		if err := review.Check(verified[i], w.Want); err != nil {
			return nil, err
		}
	}
	i := 0
	return func() error {
		i = (i + 1) % len(verified)
		reply, err := judge.Decide(w.Reviews[i].Body)
		if err == nil && !bytes.Equal(reply, verified[i]) {
			return fmt.Errorf("the reply to %s has changed to %.300q", w.Reviews[i].UID, reply)
		}
		return err
	}, nil
}

func (c *Comparison) measureTenants(ctx context.Context, r *Results) error {
	for _, line := range []struct {
		name  string
		scope workload.Scope
	}{{"Policies", workload.Namespaced}, {"ClusterPolicies", workload.ClusterWide}} {
		var operations []operation
		for _, rules := range c.Effort.Rules {
			w, err := c.Sources.Tenants(rules/workload.RulesPerTenant, line.scope, workload.Mutate, workload.TypicalPod)
			if err != nil {
				return err
			}
			decider, err := inproc.New(w)
			if err != nil {
				return err
			}
			operations = append(operations, operation{page.Whole(float64(rules)), decider.Next})
		}
		costs, err := c.timeOperations(ctx, operations)
		if err != nil {
			return err
		}
		r.tenants = append(r.tenants, scaling{line.name, costs})
	}
	return nil
}

func (c *Comparison) timeOperations(ctx context.Context, operations []operation) ([]cost, error) {
	costs := stats.Each(operations, func(o operation) cost { return cost{name: o.name} })
	samples, err := measure.TakeTurns(c.Effort.Rounds, operations, func(o operation) (sample, error) {
		if err := ctx.Err(); err != nil {
			return sample{}, err
		}
		return o.repeatFor(c.Effort.InProcess, len(c.allowed.Reviews))
	})
	for i, rounds := range samples {
		costs[i].micros = stats.Each(rounds, func(s sample) float64 { return s.micros })
		costs[i].allocations = stats.Each(rounds, func(s sample) float64 { return s.allocations })
	}
	return costs, err
}

type sample struct{ micros, allocations float64 }

// repeatFor reads the clock only between batches. It takes elapsed time, since
// a thread's CPU time would miss the waits for the collector.
func (o operation) repeatFor(length time.Duration, batch int) (sample, error) {
	runtime.GC() // No operation pays for the garbage of the one before.
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	var count float64
	var elapsed time.Duration
	for start := time.Now(); elapsed < length; elapsed = time.Since(start) {
		for range batch {
			if err := o.next(); err != nil {
				return sample{}, fmt.Errorf("%s: %w", o.name, err)
			}
			count++
		}
	}
	runtime.ReadMemStats(&after)
	return sample{micros(elapsed) / count, float64(after.Mallocs-before.Mallocs) / count}, nil
}
