// Package gate keeps a change from losing Stile's speed. It has three checks:
// exact budgets for allocations, limits on the scaling ratios, and a comparison
// with the base commit.
package gate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/stile-policy/stile/bench/internal/drive/program"
	"github.com/stile-policy/stile/bench/internal/suite/target"
)

// Gate checks one working tree.
type Gate struct {
	// Root is the repository's root.
	Root string
	// Scratch is a directory for programs and the base's tree.
	Scratch string
	// Go is the go command.
	Go string
	// Base is the revision to compare with, or "" to choose one.
	Base string
	Out  io.Writer
}

// Check is one of the gate's checks. An error means that it could not judge.
type Check struct {
	Name string
	Run  func(*Gate, context.Context) (passed bool, err error)
}

// Checks are all the checks, the quickest first.
var Checks = []Check{{"budgets", (*Gate).Budgets}, {"base", (*Gate).AgainstBase}, {"ratios", (*Gate).Ratios}}

// Ratios holds Stile to the targets that are measured in process and compare it with itself.
func (g *Gate) Ratios(ctx context.Context) (bool, error) {
	targets, err := g.build(ctx, g.Root, "targets", "targets")
	if err != nil {
		return false, err
	}
	var groups []string
	for _, group := range target.Groups {
		if group.Setting == target.InProcess {
			groups = append(groups, group.Name)
		}
	}
	command := exec.CommandContext(ctx, targets, "--effort", "gate", "--only", strings.Join(groups, ","))
	command.Dir, command.Stdout = g.Root, g.Out
	err = program.RunChild(command)
	if errors.Is(err, program.ErrMissed) {
		return false, nil
	}
	return err == nil, err
}

// build builds a command of a tree's bench module, once. Nothing of the tree's
// place goes into it, so equal sources give equal programs, and share a cache.
func (g *Gate) build(ctx context.Context, tree, command, name string) (string, error) {
	program := filepath.Join(g.Scratch, name)
	if _, err := os.Stat(program); err == nil {
		return program, nil
	}
	_, err := output(ctx, filepath.Join(tree, "bench"), g.Go, "build", "-trimpath", "-buildvcs=false", "-o", program, "./cmd/"+command)
	return program, err
}

// output runs a program, and returns what it printed less the last newline.
func output(ctx context.Context, dir, program string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, program, args...)
	var stderr bytes.Buffer
	command.Dir, command.Stderr = dir, &stderr
	command.Env = append(command.Environ(), "GOWORK=off", "CGO_ENABLED=0")
	stdout, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSuffix(string(stdout), "\n"), nil
}
