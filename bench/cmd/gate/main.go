// Command gate checks that the working tree has kept its speed. It exits with 1
// if a check fails, and with 2 if one could not be made.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/bench/internal/suite/gate"
)

func main() {
	failed, err := run()
	switch {
	case err != nil:
		fmt.Fprintln(os.Stderr, "\ngate:", err)
		os.Exit(2)
	case len(failed) > 0:
		fmt.Printf("\nThe gate FAILED: %s.\n", strings.Join(failed, ", "))
		os.Exit(1)
	}
}

func run() (failed []string, err error) {
	g := &gate.Gate{Out: os.Stdout}
	flag.StringVar(&g.Base, "base", "", "the `commit` to compare with; by default, the latest that lacks the work at hand")
	flag.StringVar(&g.Go, "go", "go", "the go `command`")
	only := flag.String("only", "", "make only this `check`: budgets, base or ratios")
	update := flag.Bool("update", false, "rewrite the budgets, and check nothing")
	flag.Parse()
	if flag.NArg() > 0 {
		return nil, fmt.Errorf("unexpected argument %q", flag.Arg(0))
	}
	checks := slices.DeleteFunc(slices.Clone(gate.Checks), func(c gate.Check) bool { return *only != "" && c.Name != *only })
	if len(checks) == 0 {
		return nil, fmt.Errorf("--only is budgets, base or ratios, not %q", *only)
	}
	sources, err := workload.Open()
	if err != nil {
		return nil, err
	}
	g.Root = sources.Root
	if g.Scratch, err = os.MkdirTemp("", "stile-gate-"); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(g.Scratch)) }()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if *update {
		return nil, g.UpdateBudgets(ctx)
	}

	start := time.Now()
	for _, check := range checks {
		fmt.Printf("\n== %s (at %.0f s)\n", check.Name, time.Since(start).Seconds())
		passed, err := check.Run(g, ctx)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", check.Name, err)
		}
		if !passed {
			failed = append(failed, check.Name)
		}
	}
	if len(failed) == 0 {
		fmt.Printf("\nThe gate passed, in %.0f s.\n", time.Since(start).Seconds())
	}
	return failed, nil
}
