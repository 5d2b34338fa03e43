//go:build !linux

package proc

import (
	"errors"
	"fmt"
	"os"
	"time"
)

var errNotLinux = fmt.Errorf("measuring a process needs Linux: %w", errors.ErrUnsupported)

// CPU needs Linux.
func CPU(int) (time.Duration, error) { return 0, errNotLinux }

// ReadMemory needs Linux.
func ReadMemory(int) (Memory, error) { return Memory{}, errNotLinux }

// PeakOf is not supported.
func PeakOf(*os.ProcessState) (float64, error) { return 0, errNotLinux }

// Children needs Linux.
func Children(int) ([]int, error) { return nil, errNotLinux }
