// Command cluster measures Stile against its targets on a real control plane. It
// exits with 1 if one is missed, and with 2 if one could not be measured.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"

	"github.com/stile-policy/stile/bench/internal/drive/program"
	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/bench/internal/suite/cluster"
	"github.com/stile-policy/stile/bench/internal/suite/target"
)

const maxScale = 100

var (
	stile     = flag.String("stile", "", "the stile `program`")
	scale     = flag.Float64("scale", 1, "multiply the number of objects by this `factor`")
	only      = flag.String("only", "", fmt.Sprint("measure only these `groups`, among ", cluster.Groups))
	incidents = flag.Bool("incidents", false, "measure only the groups of docs/reliability.md")
	base      = flag.String("base", "", "measure only the groups versus and journal, against this other stile `program`")
	write     = flag.Bool("write", false, "at scale 1, rewrite each group's table in the docs")
)

func main() { program.Main("cluster", run) }

func run(ctx context.Context, sources *workload.Sources, scratch string) error {
	groups := cluster.Groups
	switch {
	case *stile == "":
		return errors.New("--stile is required")
	case !(*scale > 0 && *scale <= maxScale):
		return fmt.Errorf("--scale is above 0 and at most %d, not %g", maxScale, *scale)
	case *base != "":
		groups = []cluster.Group{cluster.Versus(*base), cluster.Journal(*base)}
	case *incidents:
		groups = slices.DeleteFunc(slices.Clone(groups), func(g cluster.Group) bool { return !g.IsIncident() })
	}
	groups, err := target.Choose(groups, *only)
	if err != nil {
		return err
	}
	if *scale != 1 {
		fmt.Printf("This run is at scale %g, and the targets are meant for 1.\n", *scale)
	}
	suite := cluster.Suite{Sources: sources, Scratch: scratch, Stile: *stile, Scale: *scale}
	return target.MeasureEach(ctx, os.Stdout, groups, func(group cluster.Group) error { return suite.Run(ctx, group, *write) })
}
