// Command targets measures Stile against its targets. It exits with 1 if one is
// missed, and with 2 if one could not be measured.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/stile-policy/stile/bench/internal/drive/server"
	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/bench/internal/suite/target"
)

// groupVariable names the one group that a child process measures.
const groupVariable = "STILE_BENCH_GROUP"

const (
	exitMissed = 1
	exitError  = 2
)

var errMissed = errors.New("a target is missed")

func main() {
	switch err := run(); {
	case errors.Is(err, errMissed):
		os.Exit(exitMissed)
	case err != nil:
		fmt.Fprintln(os.Stderr, "\ntargets:", err)
		os.Exit(exitError)
	}
}

func run() error {
	var suite target.Suite
	flag.StringVar(&suite.Stile, "stile", "", "the stile `program`, for the groups that start servers")
	flag.StringVar(&suite.Floor, "floor", "", "the floor `program`, for the groups that start servers")
	effort := flag.String("effort", "full", "how much to measure: full, gate or smoke")
	only := flag.String("only", "", "measure only these `groups`, among "+strings.Join(target.Names(), ","))
	flag.Parse()
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q: choose groups with --only", flag.Arg(0))
	}
	var known bool
	if suite.Effort, known = target.Efforts[*effort]; !known {
		return fmt.Errorf("--effort is full, gate or smoke, not %q", *effort)
	}
	groups, err := target.Select(*only)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(groups, func(g target.Group) bool { return g.Serves }) && (suite.Stile == "" || suite.Floor == "") {
		return errors.New("--stile and --floor are required")
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	for _, group := range groups {
		if group.Name == os.Getenv(groupVariable) {
			return measure(ctx, &suite, group)
		}
	}
	fmt.Printf("%s, %s/%s, %d CPUs\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0))
	if *effort == "smoke" {
		fmt.Println("This is a smoke run: its figures are too rough to quote.")
	}
	return measureApart(ctx, groups)
}

// measureApart runs this program again for each group.
func measureApart(ctx context.Context, groups []target.Group) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	var missed []string
	for _, group := range groups {
		child := exec.CommandContext(ctx, self, os.Args[1:]...)
		child.Env = append(os.Environ(), groupVariable+"="+group.Name)
		child.Stdout, child.Stderr = os.Stdout, os.Stderr
		// It has servers to stop.
		child.Cancel = func() error { return child.Process.Signal(os.Interrupt) }
		if err := child.Run(); child.ProcessState.ExitCode() == exitMissed {
			missed = append(missed, group.Name)
		} else if err != nil {
			return fmt.Errorf("measuring the group %s: %w", group.Name, err)
		}
	}
	if len(missed) > 0 {
		fmt.Printf("\nTargets are MISSED in: %s.\n", strings.Join(missed, ", "))
		return errMissed
	}
	fmt.Println("\nEvery target measured is met.")
	return nil
}

func measure(ctx context.Context, suite *target.Suite, group target.Group) (err error) {
	if suite.Sources, err = workload.Open(); err != nil {
		return err
	}
	if suite.Scratch, err = os.MkdirTemp("", "stile-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(suite.Scratch)) }()
	if suite.Certificate, err = server.NewCertificate(suite.Scratch); err != nil {
		return err
	}
	table, err := group.Measure(suite, ctx)
	if err != nil {
		return err
	}
	table.Title += " [" + group.Name + "]"
	if table.Print(os.Stdout) > 0 {
		return errMissed
	}
	return nil
}
