// Command worker runs benchmarks a few milliseconds at a time, as the gate asks
// on standard input. The gate builds it from each of the trees that it compares.
package main

import (
	"fmt"
	"os"

	"github.com/stile-policy/stile/bench/internal/drive/worker"
	"github.com/stile-policy/stile/bench/internal/figures/measure"
)

func main() {
	err := measure.Pin()
	if err == nil {
		err = worker.Serve(os.Stdin, os.Stdout)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "worker:", err)
		os.Exit(1)
	}
}
