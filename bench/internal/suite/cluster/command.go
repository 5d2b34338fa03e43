package cluster

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/bench/internal/suite/target"
)

const (
	exitMissed = 1
	exitError  = 2
	maxScale   = 100
)

// Command is a program's own work. It returns the names of what missed a target.
type Command func(context.Context, *Suite) (missed []string, err error)

// Main reads the flags, adding --stile and --scale, and runs a command. It exits
// with 1 if a target is missed, and with 2 if one could not be measured.
func Main(program string, command Command) {
	switch missed, err := runCommand(command); {
	case err != nil:
		fmt.Fprintf(os.Stderr, "\n%s: %v\n", program, err)
		os.Exit(exitError)
	case len(missed) > 0:
		fmt.Printf("\nTargets are MISSED in: %s.\n", strings.Join(missed, ", "))
		os.Exit(exitMissed)
	}
	fmt.Println("\nEvery target measured is met.")
}

func runCommand(command Command) (missed []string, err error) {
	var suite Suite
	flag.StringVar(&suite.Stile, "stile", "", "the stile `program`")
	flag.Float64Var(&suite.Scale, "scale", 1, "multiply the number of objects by this `factor`")
	flag.Parse()
	switch {
	case flag.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q: choose with --only", flag.Arg(0))
	case suite.Stile == "":
		return nil, errors.New("--stile is required")
	case !(suite.Scale > 0 && suite.Scale <= maxScale):
		return nil, fmt.Errorf("--scale is above 0 and at most %d, not %g", maxScale, suite.Scale)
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
	fmt.Println(suite.Setting())
	return command(ctx, &suite)
}

// Setting says what the figures are measured on.
func (s *Suite) Setting() string {
	setting := fmt.Sprintf("Measured on %d CPUs, %s/%s, %s.", runtime.GOMAXPROCS(0), runtime.GOOS, runtime.GOARCH, runtime.Version())
	if s.Scale != 1 {
		setting += fmt.Sprintf(" This run is at scale %g, and the targets are meant for 1.", s.Scale)
	}
	return setting
}

// Run measures a group, and prints its figures. What was measured before an error is still worth seeing.
func (s *Suite) Run(ctx context.Context, group Group, out io.Writer) (target.Table, error) {
	start := time.Now()
	table, err := group.Measure(s, ctx)
	if timed := table; len(table.Rows) > 0 {
		timed.Title += fmt.Sprintf(" [%s, %s]", group.Name, time.Since(start).Round(time.Second))
		timed.Print(out)
	}
	return table, err
}

// IsMissed reports whether any figure of a table is over its limit.
func IsMissed(table target.Table) bool { return slices.ContainsFunc(table.Rows, target.Row.Missed) }
