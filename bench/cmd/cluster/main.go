// Command cluster measures Stile against its targets on a real control plane. It
// exits with 1 if one is missed, and with 2 if one could not be measured.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/stile-policy/stile/bench/internal/suite/cluster"
)

func main() {
	only := flag.String("only", "", "measure only these `groups`, among "+strings.Join(cluster.Names(), ","))
	cluster.Main("cluster", func(ctx context.Context, suite *cluster.Suite) (missed []string, err error) {
		groups, err := cluster.Select(*only)
		if err != nil {
			return nil, err
		}
		for _, group := range groups {
			table, err := suite.Run(ctx, group, os.Stdout)
			if err != nil {
				return nil, fmt.Errorf("measuring the group %s: %w", group.Name, err)
			}
			if cluster.IsMissed(table) {
				missed = append(missed, group.Name)
			}
		}
		return missed, nil
	})
}
