// Command gate checks that the working tree has kept its speed. It exits with 1
// if a check fails, and with 2 if one could not be made.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/stile-policy/stile/bench/internal/drive/program"
	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/bench/internal/suite/gate"
)

var (
	base      = flag.String("base", "", "the `commit` to compare with; by default, the latest that lacks the work at hand")
	goCommand = flag.String("go", "go", "the go `command`")
	only      = flag.String("only", "", "make only this `check`: budgets, base or ratios")
	update    = flag.Bool("update", false, "rewrite the budgets, and check nothing")
)

func main() { program.Main("gate", run) }

func run(ctx context.Context, sources *workload.Sources, scratch string) error {
	checks := slices.DeleteFunc(slices.Clone(gate.Checks), func(c gate.Check) bool { return *only != "" && c.Name != *only })
	if len(checks) == 0 {
		return fmt.Errorf("--only is budgets, base or ratios, not %q", *only)
	}
	g := &gate.Gate{Root: sources.Root, Scratch: scratch, Go: *goCommand, Base: *base, Out: os.Stdout}
	if *update {
		return g.UpdateBudgets(ctx)
	}
	var failed []string
	start := time.Now()
	for _, check := range checks {
		fmt.Printf("\n== %s (at %.0f s)\n", check.Name, time.Since(start).Seconds())
		passed, err := check.Run(g, ctx)
		if err != nil {
			return fmt.Errorf("%s: %w", check.Name, err)
		}
		if !passed {
			failed = append(failed, check.Name)
		}
	}
	if len(failed) > 0 {
		fmt.Printf("\nThe gate FAILED: %s.\n", strings.Join(failed, ", "))
		return program.ErrMissed
	}
	fmt.Printf("\nThe gate passed, in %.0f s.\n", time.Since(start).Seconds())
	return nil
}
