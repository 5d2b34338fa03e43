//go:build !linux

package measure

import "time"

var started = time.Now()

// threadTime falls back on the wall clock.
func threadTime() (time.Duration, error) { return time.Since(started), nil }

// Pin does nothing: choosing a CPU needs Linux.
func Pin() error { return nil }
