package memory

import (
	"io/fs"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
)

// limitPercent leaves room for the program's own pages and its sockets.
const limitPercent = 80

// FitContainer sets Go's memory limit from the container's, and returns it. It
// returns 0 if there is no such limit, or GOMEMLIMIT is set.
func FitContainer() int64 {
	limit := containerLimit(os.DirFS("/sys/fs/cgroup")) / 100 * limitPercent
	if limit == 0 || os.Getenv("GOMEMLIMIT") != "" {
		return 0
	}
	debug.SetMemoryLimit(limit)
	return limit
}

// containerLimit reads cgroup v2 or v1, whose root in a container is the container's own group.
func containerLimit(cgroups fs.FS) int64 {
	const none = 1 << 60 // v1 writes a huge number where v2 writes "max"
	for _, name := range []string{"memory.max", "memory/memory.limit_in_bytes"} {
		text, _ := fs.ReadFile(cgroups, name) // A missing file is no limit.
		if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil && limit < none {
			return limit
		}
	}
	return 0
}
