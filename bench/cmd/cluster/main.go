// Command cluster measures Stile against its targets on a real control plane. It
// exits with 1 if one is missed, and with 2 if one could not be measured.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/stile-policy/stile/bench/internal/cluster"
	"github.com/stile-policy/stile/bench/internal/workload"
)

const (
	exitMissed = 1
	exitError  = 2
	maxScale   = 100
)

func main() {
	switch missed, err := run(); {
	case err != nil:
		fmt.Fprintln(os.Stderr, "\ncluster:", err)
		os.Exit(exitError)
	case len(missed) > 0:
		fmt.Printf("\nTargets are MISSED in: %s.\n", strings.Join(missed, ", "))
		os.Exit(exitMissed)
	}
	fmt.Println("\nEvery target measured is met.")
}

// run returns the groups in which a target is missed.
func run() (missed []string, err error) {
	var suite cluster.Suite
	flag.StringVar(&suite.Stile, "stile", "", "the stile `program`")
	flag.Float64Var(&suite.Scale, "scale", 1, "multiply the number of policies and namespaces by this `factor`")
	only := flag.String("only", "", "measure only these `groups`, among "+strings.Join(cluster.Names(), ","))
	flag.Parse()
	switch {
	case flag.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q: choose groups with --only", flag.Arg(0))
	case suite.Stile == "":
		return nil, errors.New("--stile is required")
	case !(suite.Scale > 0 && suite.Scale <= maxScale):
		return nil, fmt.Errorf("--scale is above 0 and at most %d, not %g", maxScale, suite.Scale)
	}
	groups, err := cluster.Select(*only)
	if err != nil {
		return nil, err
	}
	if suite.Sources, err = workload.Open(); err != nil {
		return nil, err
	}
	if suite.Scratch, err = os.MkdirTemp("", "stile-bench-"); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(suite.Scratch)) }()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	fmt.Printf("%s, %s/%s, %d CPUs\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0))
	if suite.Scale != 1 {
		fmt.Printf("This run is at scale %g, and the targets are meant for 1.\n", suite.Scale)
	}
	for _, group := range groups {
		start := time.Now()
		table, err := group.Measure(&suite, ctx)
		table.Title += fmt.Sprintf(" [%s, %s]", group.Name, time.Since(start).Round(time.Second))
		// What was measured before an error is still worth seeing.
		if len(table.Rows) > 0 && table.Print(os.Stdout) > 0 {
			missed = append(missed, group.Name)
		}
		if err != nil {
			return nil, fmt.Errorf("measuring the group %s: %w", group.Name, err)
		}
	}
	return missed, nil
}
