// Command incidents replays reported incidents on a real control plane, and prints
// what was reported beside what Stile does. It exits with 1 if a target is
// missed, and with 2 if one could not be measured.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/stile-policy/stile/bench/internal/suite/cluster"
	"github.com/stile-policy/stile/bench/internal/suite/incident"
	"github.com/stile-policy/stile/bench/internal/suite/target"
)

var (
	only = flag.String("only", "", "replay only these `incidents`, among "+strings.Join(incident.Names(), ","))
	page = flag.String("page", "", "rewrite the incidents block of this Markdown `file`")
)

func main() { cluster.Main("incidents", replay) }

func replay(ctx context.Context, suite *cluster.Suite) (missed []string, err error) {
	chosen, err := incident.Select(*only)
	if err == nil && *page != "" {
		err = incident.CheckPage(*page)
	}
	if err != nil {
		return nil, err
	}
	outcomes := incident.Replay(ctx, chosen, func(ctx context.Context, group cluster.Group) (target.Table, error) {
		return suite.Run(ctx, group, os.Stdout)
	})
	fmt.Print("\nWhat was reported, and what Stile does\n", outcomes.Text())
	// An interrupted run must not replace figures with blanks.
	if *page != "" && ctx.Err() == nil {
		err = incident.WritePage(*page, outcomes.Markdown()+"\n"+suite.Setting()+"\n")
	}
	return outcomes.Missed(), errors.Join(outcomes.Err(), err)
}
