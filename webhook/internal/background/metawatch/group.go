package metawatch

import (
	"context"
	"sync"
)

// Group runs one watch for each key that is wanted. Its zero value is ready, for one goroutine's use.
type Group[K comparable] struct {
	stops map[K]func()
}

// Keep starts run for each key that is new, and ends the runs of the keys that are not wanted any more.
func (g *Group[K]) Keep(ctx context.Context, wanted []K, run func(context.Context, K)) {
	kept := make(map[K]func(), len(wanted))
	for _, key := range wanted {
		if kept[key] == nil {
			kept[key] = g.stops[key]
		}
		delete(g.stops, key)
		if kept[key] == nil {
			running, cancel := context.WithCancel(ctx)
			var done sync.WaitGroup
			done.Go(func() { run(running, key) })
			kept[key] = func() { cancel(); done.Wait() }
		}
	}
	g.Stop()
	g.stops = kept
}

// Stop ends every run, and waits for it.
func (g *Group[K]) Stop() {
	for _, stop := range g.stops {
		stop()
	}
	g.stops = nil
}
