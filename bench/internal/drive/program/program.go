// Package program is the start and the end that the measuring commands share.
package program

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/stile-policy/stile/bench/internal/input/workload"
)

const (
	exitMissed = 1
	exitError  = 2
)

// ErrMissed means that the measurements were made, and that one is over its limit.
var ErrMissed = errors.New("a target is missed")

// Work is a command's own part. scratch is an empty directory, which is removed afterwards.
type Work func(ctx context.Context, sources *workload.Sources, scratch string) error

// Main parses the flags, and runs a command until it ends or is interrupted.
func Main(name string, work Work) {
	flag.Parse()
	if flag.NArg() > 0 {
		Exit(name, fmt.Errorf("%q is not a flag; --help lists them", flag.Arg(0)))
	}
	Exit(name, Run(work))
}

// Run is [Main] for a command that has parsed its own flags.
func Run(work Work) error {
	sources, err := workload.Open()
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "stile-bench-")
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	err = work(ctx, sources, scratch)
	return errors.Join(err, os.RemoveAll(scratch))
}

// Exit ends the process: with 1 if a target is missed, and with 2 if one could not be measured.
func Exit(name string, err error) {
	switch {
	case errors.Is(err, ErrMissed):
		os.Exit(exitMissed)
	case err != nil:
		fmt.Fprintf(os.Stderr, "\n%s: %v\n", name, err)
		os.Exit(exitError)
	}
	os.Exit(0)
}

// RunChild runs another such command, and returns [ErrMissed] if it misses a target.
func RunChild(child *exec.Cmd) error {
	child.Stderr = os.Stderr
	child.Cancel = func() error { return child.Process.Signal(os.Interrupt) } // It has servers to stop.
	err := child.Run()
	if child.ProcessState.ExitCode() == exitMissed {
		return ErrMissed
	}
	return err
}
