// Package measure times an operation and counts what it allocates, in ways that
// hold on a busy machine.
package measure

import (
	"math"
	"runtime"
	"runtime/debug"
	"time"
)

// Operation is one unit of work. It fails if its outcome is wrong.
type Operation = func() error

// Time returns the nanoseconds that an operation takes, over count calls. On
// Linux that is the thread's CPU time, which stands still while others run.
func Time(operation Operation, count int) (float64, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	start, err := threadTime()
	if err != nil {
		return 0, err
	}
	if err := repeat(operation, count); err != nil {
		return 0, err
	}
	end, err := threadTime()
	return float64(end-start) / float64(count), err
}

func repeat(operation Operation, count int) error {
	for range count {
		if err := operation(); err != nil {
			return err
		}
	}
	return nil
}

// Calibrate returns how many calls of an operation fill a turn: at least one.
func Calibrate(operation Operation, turn time.Duration) (int, error) {
	for count := 1; ; count *= 4 {
		each, err := Time(operation, count)
		if err != nil {
			return 0, err
		}
		if each*float64(count) >= float64(turn/4) {
			return int(math.Ceil(float64(turn) / each)), nil
		}
	}
}

// TakeTurns gives each contender a turn in each round, and returns each one's samples. The
// first to go changes from round to round, so that none always inherits another's caches.
func TakeTurns[C, S any](rounds int, contenders []C, turn func(C) (S, error)) ([][]S, error) {
	samples := make([][]S, len(contenders))
	for round := range rounds {
		for place := range contenders {
			i := (round + place) % len(contenders)
			sample, err := turn(contenders[i])
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], sample)
		}
	}
	return samples, nil
}

// Allocated is what one call of an operation allocates, on average.
type Allocated struct {
	Objects, Bytes float64
}

// Allocations measures an operation that repeats itself every period calls. It
// is not rounded, so one allocation in a whole period shows.
//
// The counters are the whole process's. What the runtime allocates now and then
// can only add to them, so the least of several periods is the operation's own.
// It fills the cache of each type switch on one call in a thousand, so that can take many periods.
func Allocations(operation Operation, period int) (Allocated, error) {
	const leastPeriods, mostPeriods, patience = 5, 200, 2 * time.Second
	// A collection, or a move to another processor, would empty a sync.Pool.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	least := Allocated{math.Inf(1), math.Inf(1)}
	var before, after runtime.MemStats
	start := time.Now()
	for i := 0; i < leastPeriods || i < mostPeriods && least.Objects > 0 && time.Since(start) < patience; i++ {
		runtime.ReadMemStats(&before)
		if err := repeat(operation, period); err != nil {
			return Allocated{}, err
		}
		runtime.ReadMemStats(&after)
		least.Objects = min(least.Objects, float64(after.Mallocs-before.Mallocs)/float64(period))
		least.Bytes = min(least.Bytes, float64(after.TotalAlloc-before.TotalAlloc)/float64(period))
	}
	return least, nil
}

// LiveHeap returns the bytes of heap that are reachable.
func LiveHeap() float64 {
	// The second collection empties what the first left in pools.
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
