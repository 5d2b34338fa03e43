// Stile-verifier fetches and verifies images for stile, which starts it and talks to it over pipes.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/stile-policy/stile/webhook/internal/images/protocol"
	"github.com/stile-policy/stile/webhook/internal/images/verifier"
)

func main() {
	if len(os.Args) > 1 {
		fmt.Printf("%s (protocol %s) is started by stile, and takes no arguments.\n", protocol.Program, protocol.Version())
		return
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
	answers, err := takeStdout()
	if err != nil {
		return err
	}
	// A signal to the whole group must leave stile its verifier while it drains. The end of the input ends this.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	guardMemory()
	return protocol.Serve(context.Background(), os.Stdin, answers, func(settings protocol.Settings) protocol.Answerer {
		return verifier.New(settings).Answer
	})
}
