// Command peers measures Stile beside other admission engines, prints the
// figures, and writes them into a page.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/stile-policy/stile/bench/internal/input/workload"
	"github.com/stile-policy/stile/bench/internal/suite/peers"
)

func main() {
	o, err := parseOptions(os.Args[1:], os.Stderr)
	if err == nil {
		err = o.run()
	}
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "peers:", err)
		os.Exit(1)
	}
}

func (o *options) run() (err error) {
	if o.page != "" {
		if err := peers.CheckPage(o.page); err != nil {
			return err
		}
	}
	if o.Sources, err = workload.Open(); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if o.Scratch, err = os.MkdirTemp("", "stile-peers-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(o.Scratch)) }()
	results, err := o.Run(ctx)
	if err != nil {
		return err
	}
	fmt.Print(results)
	if o.page == "" {
		return nil
	}
	return results.WritePage(o.page)
}
