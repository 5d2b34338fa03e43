package memory

import (
	"io/fs"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
)

// goLimit leaves room for the program's own pages, its sockets, and a burst that the collector cannot keep up with.
// In 256 MiB it gives 160.
func goLimit(container int64) int64 {
	const room = 96 << 20
	return min(max(container-room, container/2), container/5*4)
}

// FitContainer sets Go's memory limit from the container's, and returns it. It
// returns 0 if there is no such limit, or GOMEMLIMIT is set.
func FitContainer() int64 { return fit(ownContainerLimit()) }

// ShareContainer is [FitContainer] beside a verifier that runs, or no longer does.
func ShareContainer(hasVerifier bool) {
	container := ownContainerLimit()
	if hasVerifier {
		container -= verifierShare(container)
	}
	fit(container)
}

// VerifierHeap is the limit for stile-verifier, which leaves room in its share for its own pages. It is 0 if the container has none.
func VerifierHeap() int64 { return verifierShare(ownContainerLimit()) / 4 * 3 }

// verifierShare leaves Stile 256 MiB of the chart's 384.
func verifierShare(container int64) int64 { return container / 3 }

func ownContainerLimit() int64 { return containerLimit(os.DirFS("/sys/fs/cgroup")) }

func fit(container int64) int64 {
	limit := goLimit(container)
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
