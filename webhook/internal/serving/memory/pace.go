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
	// busyHeap keeps a small heap from being collected every thousand requests, for
	// the garbage of net/http. Other garbage, such as that of a long list, is not worth the memory.
	busyHeap, calmHeadroom = 16 << 20, 3 << 20
	// busyReviews between two collections make up much of what was collected.
	busyReviews = 400
	// The headroom of a large heap, in percent of it. Go's own is 100.
	busyPercent, calmPercent = 35, 20
	// The garbage of compiling lies between what is kept, so its pages can never be given back.
	// At the start no review waits, and there is time to collect it often.
	loadingPercent = 5
	// heavyHeadroom is for reviews that each leave megabytes of garbage, and would each pay for several collections.
	heavyHeadroom = 40 << 20
	// goFirstHeap is the size below which Go never collects at 100 percent. It scales with the percentage.
	goFirstHeap = 4 << 20
)

// Pacer sets how far the heap may grow after each collection.
type Pacer struct {
	reviews   atomic.Int64
	sawHeavy  atomic.Bool
	isLoading atomic.Bool
}

// CountReview is called for each review.
func (p *Pacer) CountReview() { p.reviews.Add(1) }

// CountHeavy is called for a review on which hundreds of rules ran.
func (p *Pacer) CountHeavy() { p.sawHeavy.Store(true) }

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
	percent := max(calmPercent, 100*calmHeadroom/live)
	if p.isLoading.Load() {
		percent = loadingPercent
	}
	if p.reviews.Swap(0) >= busyReviews {
		percent = max(100+busyPercent, 100*busyHeap/live) - 100
	}
	if p.sawHeavy.Swap(false) {
		percent = max(percent, 100*heavyHeadroom/live)
	}
	// Setting it stops the world.
	if percent != samples[1].Value.Uint64() {
		debug.SetGCPercent(int(percent))
	}
	// The object is garbage at once, so its cleanup follows the next collection.
	runtime.AddCleanup(new(*byte), p.Start, ctx)
}
