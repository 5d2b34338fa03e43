package policyfiles

import (
	"io/fs"
	"syscall"
)

// identity shows a change that keeps a file's size and modification time, as
// `cp -p` and reproducible builds can.
type identity struct {
	inode   uint64
	changed syscall.Timespec
}

func identify(info fs.FileInfo) identity {
	stat := info.Sys().(*syscall.Stat_t)
	return identity{stat.Ino, stat.Ctim}
}
