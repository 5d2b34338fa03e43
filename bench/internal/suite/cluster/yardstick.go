package cluster

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/stile-policy/stile/bench/internal/figures/proc"
	"github.com/stile-policy/stile/bench/internal/suite/target"
)

// readyPatch is as large as Stile's status write.
const readyPatch = `{"status":{"conditions":[{"type":"Ready","status":"True","reason":"Succeeded","message":"Ready",` +
	`"observedGeneration":1,"lastTransitionTime":"2026-01-01T00:00:00Z"}]}}`

// storeAndMarkReady is the yardstick for [Client.CreatePolicies]. It writes each
// status once its policy exists, as Stile does.
func (c *Client) storeAndMarkReady(ctx context.Context, policies []Object) (time.Duration, error) {
	count := len(policies)
	created := make(chan Object, count)
	create := func(ctx context.Context, i int) error {
		err := c.Create(ctx, policies[i])
		if err == nil {
			created <- policies[i]
		}
		return err
	}
	markReady := func(ctx context.Context, _ int) error {
		select {
		case policy := <-created:
			return c.Do(ctx, http.MethodPatch, policy.Path()+"/status", []byte(readyPatch), nil)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return c.UntilReady(ctx, policiesPath, count, func(ctx context.Context) error {
		return together(ctx,
			func(ctx context.Context) error { return Parallel(ctx, count, create) },
			func(ctx context.Context) error { return Parallel(ctx, count, markReady) })
	})
}

const apiServerMethod = "on both sides the API server's resident memory is read at the top of its collector's cycle: " +
	"a collection is forced, and its metrics are read until their garbage brings the next"

// apiServerMemory is in MiB.
type apiServerMemory struct{ resident, liveHeap float64 }

// readAPIServerMemory reads the resident memory when the heap has grown as far as
// the collector lets it. At any other moment the figure depends on when the last
// collection happened to run, and so on the pace of the writes.
func (p *Plane) readAPIServerMemory(ctx context.Context) (apiServerMemory, error) {
	read := func(name string) (float64, error) {
		page, err := p.metrics(ctx)
		if err != nil {
			return 0, err
		}
		return sumSeries(page, name)
	}
	const collections = "go_gc_duration_seconds_count"
	var forced, liveBytes float64
	var memory proc.Memory
	err := inOrder(ctx,
		p.collect,
		p.collect, // The second empties the pools.
		func(context.Context) (err error) { forced, err = read(collections); return },
		func(context.Context) (err error) { liveBytes, err = read("go_gc_heap_live_bytes"); return },
		func(ctx context.Context) error {
			return pollFor(ctx, pollTimeout, 0, "the API server's next collection", func() error {
				count, err := read(collections)
				if err == nil && count == forced {
					return errNotYet
				}
				return err
			})
		},
		func(context.Context) (err error) { memory, err = proc.ReadMemory(p.APIServerPID); return },
	)
	return apiServerMemory{memory.Resident, liveBytes / (1 << 20)}, err
}

func (m apiServerMemory) over(yardstick apiServerMemory) target.Row {
	return target.AtMost("the API server's memory, over the yardstick", m.resident/yardstick.resident, "x", maxAPIServerOverYardstick,
		fmt.Sprintf("%.0f against %.0f MiB; live heap %.0f against %.0f MiB", m.resident, yardstick.resident, m.liveHeap, yardstick.liveHeap))
}

// collect has the API server collect its garbage.
func (p *Plane) collect(ctx context.Context) error {
	return p.Do(ctx, http.MethodGet, "/debug/pprof/heap?gc=1", nil, nil)
}
