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
	"slices"

	"github.com/stile-policy/stile/bench/internal/drive/loopback"
	"github.com/stile-policy/stile/bench/internal/drive/program"
	"github.com/stile-policy/stile/bench/internal/drive/server"
	"github.com/stile-policy/stile/bench/internal/figures/page"
	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/bench/internal/suite/target"
)

// groupVariable names the one group that a child process measures.
const groupVariable = "STILE_BENCH_GROUP"

var (
	stile  = flag.String("stile", "", "the stile `program`, for the groups that start servers")
	floor  = flag.String("floor", "", "the floor `program`, for the groups that start servers")
	wire   = flag.String("wire", "", "the wire `program`, for the groups that start servers")
	effort = flag.String("effort", "full", "how much to measure: full, gate or smoke")
	only   = flag.String("only", "", fmt.Sprint("measure only these `groups`, among ", target.Groups))
	write  = flag.Bool("write", false, "at the full effort, rewrite each group's table in "+page.Performance)
)

func main() { program.Main("targets", run) }

func run(ctx context.Context, sources *workload.Sources, scratch string) error {
	suite := target.Suite{Sources: sources, Scratch: scratch, Stile: *stile, Floor: *floor, Wire: *wire}
	var known bool
	if suite.Effort, known = target.Efforts[*effort]; !known {
		return fmt.Errorf("--effort is full, gate or smoke, not %q", *effort)
	}
	groups, err := target.Choose(target.Groups, *only)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(groups, func(g target.Group) bool { return g.Setting != target.InProcess }) && (*stile == "" || *floor == "" || *wire == "") {
		return errors.New("--stile, --floor and --wire are required")
	}
	for _, group := range groups {
		if group.Name == os.Getenv(groupVariable) {
			return measure(ctx, &suite, group)
		}
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if *effort == "smoke" {
		fmt.Println("This is a smoke run: its figures are too rough to quote.")
	}
	return target.MeasureEach(ctx, os.Stdout, groups, func(group target.Group) error {
		child := exec.CommandContext(ctx, self, os.Args[1:]...)
		child.Env, child.Stdout = append(os.Environ(), groupVariable+"="+group.Name), os.Stdout
		if group.Setting == target.Confined {
			loopback.Confine(child)
		}
		return program.RunChild(child)
	})
}

func measure(ctx context.Context, suite *target.Suite, group target.Group) (err error) {
	if group.Setting == target.Confined {
		if err := loopback.Raise(); err != nil {
			return err
		}
	}
	if suite.Certificate, err = server.NewCertificate(suite.Scratch); err != nil {
		return err
	}
	return suite.Output(*write).Measure(group.Name, func() (target.Table, error) { return group.Measure(suite, ctx) })
}
