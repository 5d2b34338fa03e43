package loadgen

import (
	"context"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// alarm waits on a timerfd. An idle Go program's own timers fire up to 1 ms late
// on Linux, which would be charged to a server that answers in a tenth of that.
type alarm struct {
	fd     int
	file   *os.File
	detach func() bool
}

// newAlarm returns an alarm whose waits fail once ctx is done.
func newAlarm(ctx context.Context) (*alarm, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("creating a timer: %w", err)
	}
	file := os.NewFile(uintptr(fd), "timerfd")
	// It fails only if the alarm is closed, and then nothing is waiting.
	interrupt := func() { _ = file.SetReadDeadline(time.Now()) }
	return &alarm{fd, file, context.AfterFunc(ctx, interrupt)}, nil
}

func (a *alarm) waitUntil(due time.Time) error {
	wait := time.Until(due)
	if wait <= 0 {
		return nil
	}
	if err := unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(wait))}, nil); err != nil {
		return fmt.Errorf("setting a timer: %w", err)
	}
	var expirations [8]byte
	_, err := a.file.Read(expirations[:])
	return err
}

func (a *alarm) close() {
	a.detach()
	_ = a.file.Close() // Nothing was written to it.
}
