//go:build !linux

package loadgen

import (
	"context"
	"time"
)

type alarm struct {
	ctx context.Context
}

// newAlarm returns an alarm whose waits fail once ctx is done.
func newAlarm(ctx context.Context) (*alarm, error) { return &alarm{ctx}, nil }

func (a *alarm) waitUntil(due time.Time) error {
	select {
	case <-time.After(time.Until(due)):
		return nil
	case <-a.ctx.Done():
		return a.ctx.Err()
	}
}

func (a *alarm) close() {}
