//go:build unix

package main

import (
	"os"

	"golang.org/x/sys/unix"
)

// takeStdout keeps the standard output for the answers. What anything else prints there goes to the standard error.
func takeStdout() (*os.File, error) {
	own, err := unix.FcntlInt(uintptr(unix.Stdout), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(own), "answers"), unix.Dup2(unix.Stderr, unix.Stdout)
}
