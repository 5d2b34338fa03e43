package measure

import (
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

func threadTime() (time.Duration, error) {
	var used unix.Timespec
	err := unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &used)
	return time.Duration(used.Nano()), os.NewSyscallError("clock_gettime", err)
}

// Pin ties the calling goroutine to the first CPU that it may use. Two
// processes that take turns need it: one CPU can be slower than another for
// seconds on end, and each process would otherwise stay on its own.
func Pin() error {
	runtime.LockOSThread()
	var allowed, first unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return os.NewSyscallError("sched_getaffinity", err)
	}
	cpu := 0
	for !allowed.IsSet(cpu) {
		cpu++
	}
	first.Set(cpu)
	return os.NewSyscallError("sched_setaffinity", unix.SchedSetaffinity(0, &first))
}
