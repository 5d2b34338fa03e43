// Command peers measures Stile beside other admission engines, prints the
// figures, and writes them into a page.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/stile-policy/stile/bench/internal/drive/program"
	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/bench/internal/suite/peers"
)

func main() {
	o, err := parseOptions(os.Args[1:], os.Stderr)
	if errors.Is(err, flag.ErrHelp) {
		return
	}
	if err == nil {
		err = program.Run(o.run)
	}
	program.Exit("peers", err)
}

func (o *options) run(ctx context.Context, sources *workload.Sources, scratch string) error {
	if o.write {
		if err := peers.CheckPage(sources.Root); err != nil {
			return err
		}
	}
	o.Sources, o.Scratch = sources, scratch
	results, err := o.Run(ctx)
	if err != nil {
		return err
	}
	fmt.Print(results)
	if !o.write {
		return nil
	}
	return results.WritePage(sources.Root)
}
