//go:build unix

package files

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner keeps root, as in a container, from taking over a user's file.
func keepOwner(next *os.File, old fs.FileInfo) {
	if stat, ok := old.Sys().(*syscall.Stat_t); ok {
		// Others may at most keep the group.
		_ = next.Chown(-1, int(stat.Gid))
		_ = next.Chown(int(stat.Uid), -1)
	}
}
