package proc

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// CPU returns the user and system time that all threads of a process have used.
func CPU(pid int) (time.Duration, error) {
	// This is the clock of clock_getcpuclockid(3). It counts nanoseconds, where
	// /proc/PID/stat counts ticks of 10 ms.
	const schedulerClock = 2
	var used unix.Timespec
	if err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &used); err != nil {
		return 0, fmt.Errorf("reading the CPU time of process %d: %w", pid, err)
	}
	return time.Duration(used.Nano()), nil
}

// ReadMemory returns a process's resident memory.
func ReadMemory(pid int) (Memory, error) {
	path := fmt.Sprintf("/proc/%d/status", pid)
	status, err := os.ReadFile(path)
	if err != nil {
		return Memory{}, err
	}
	var memory Memory
	for field, size := range map[string]*float64{"VmRSS": &memory.Resident, "VmHWM": &memory.Peak} {
		_, rest, _ := strings.Cut(string(status), "\n"+field+":")
		if _, err := fmt.Sscanf(rest, "%f kB", size); err != nil {
			return Memory{}, fmt.Errorf("%s has no %s: %w", path, field, err)
		}
		*size /= 1024
	}
	return memory, nil
}

// PeakOf returns the most MiB that were resident in a process that has ended.
func PeakOf(state *os.ProcessState) (float64, error) {
	return float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024, nil
}

// Children returns the running processes that a process has started.
func Children(pid int) (children []int, _ error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		other, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", other)) // It may have ended meanwhile.
		if strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", pid)) {
			children = append(children, other)
		}
	}
	return children, nil
}
