//go:build !linux

package loopback

import (
	"errors"
	"fmt"
	"os/exec"
)

// Confine does nothing here, and the command's [Raise] fails.
func Confine(*exec.Cmd) {}

// Raise needs Linux.
func Raise() error { return fmt.Errorf("a network namespace: %w", errors.ErrUnsupported) }
