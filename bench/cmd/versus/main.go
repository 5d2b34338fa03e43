// Command versus measures the server's CPU time for a review over that of another
// build. It exits with 1 if that has grown by over 2%, and with 2 if it could not be measured.
package main

import (
	"context"
	"errors"
	"flag"
	"os"

	"github.com/stile-policy/stile/bench/internal/suite/cluster"
	"github.com/stile-policy/stile/bench/internal/suite/target"
)

func main() {
	base := flag.String("base", "", "the stile `program` to compare with")
	cluster.Main("versus", func(ctx context.Context, suite *cluster.Suite) (missed []string, err error) {
		if *base == "" {
			return nil, errors.New("--base is required")
		}
		measure := func(s *cluster.Suite, ctx context.Context) (target.Table, error) { return s.Versus(ctx, *base) }
		table, err := suite.Run(ctx, cluster.Group{Name: "versus", Measure: measure}, os.Stdout)
		if cluster.IsMissed(table) {
			missed = append(missed, "versus")
		}
		return missed, err
	})
}
