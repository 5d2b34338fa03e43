package main

import (
	"fmt"
	"os"
	"runtime"
	"runtime/metrics"
)

// guardMemory makes GOMEMLIMIT a hard limit on what is in use. Stile restarts a verifier
// that ends, whereas a container that runs out of memory loses both programs.
func guardMemory() {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/gomemlimit:bytes"}}
	metrics.Read(samples)
	if live, limit := samples[0].Value.Uint64(), samples[1].Value.Uint64(); live > limit {
		fmt.Fprintf(os.Stderr, "%d bytes of memory are in use, and the limit is %d\n", live, limit)
		os.Exit(1)
	}
	// The object is garbage at once, so its cleanup follows the next collection.
	runtime.AddCleanup(new(*byte), func(struct{}) { guardMemory() }, struct{}{})
}
