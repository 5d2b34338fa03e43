// Package memory fits the garbage collector to a server that must stay small.
package memory

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

const (
	// The heap may grow by the greater of these. Go's own percentage is 100.
	headroomBytes, headroomPercent = 3 << 20, 20
	// The garbage of compiling lies between what is kept, so its pages can never be given back.
	// At the start no review waits, and there is time to collect it often.
	loadingPercent = 5
	// goFirstHeap is the size below which Go never collects at 100 percent. It scales with the percentage.
	goFirstHeap = 4 << 20
)

// Pacer sets how far the heap may grow after each collection.
type Pacer struct {
	isLoading atomic.Bool
}

// SetLoading says whether the server is compiling its first policies.
func (p *Pacer) SetLoading(isLoading bool) { p.isLoading.Store(isLoading) }

// Start paces until ctx ends. It leaves that to GOGC if the variable is set.
func (p *Pacer) Start(ctx context.Context) {
	if os.Getenv("GOGC") != "" || ctx.Err() != nil {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/gogc:percent"}}
	metrics.Read(samples)
	live := max(samples[0].Value.Uint64(), goFirstHeap)
	percent := max(headroomPercent, 100*headroomBytes/live)
	if p.isLoading.Load() {
		percent = loadingPercent
	}
	// Setting it stops the world.
	if percent != samples[1].Value.Uint64() {
		debug.SetGCPercent(int(percent))
	}
	// The object is garbage at once, so its cleanup follows the next collection.
	runtime.AddCleanup(new(*byte), p.Start, ctx)
}
