package policyfiles

import (
	"io/fs"
	"maps"
	"os"

	"github.com/stile-policy/stile/webhook/internal/input/files"
)

// stamp changes when a file does.
type stamp struct {
	size     int64
	modified int64
	mode     fs.FileMode
	identity identity
}

// snapshot is the state of the files at one moment, or why it could not be had.
type snapshot struct {
	stamps map[string]stamp
	err    error
}

func scan(paths []string) snapshot {
	names, err := files.Find(paths)
	if err != nil {
		return snapshot{err: err}
	}
	stamps := make(map[string]stamp, len(names))
	for _, name := range names {
		info, err := os.Stat(name)
		if err != nil {
			return snapshot{err: err}
		}
		stamps[name] = stamp{info.Size(), info.ModTime().UnixNano(), info.Mode(), identify(info)}
	}
	return snapshot{stamps: stamps}
}

func (s snapshot) equal(other snapshot) bool {
	if s.err != nil && other.err != nil {
		return s.err.Error() == other.err.Error()
	}
	return s.err == nil && other.err == nil && maps.Equal(s.stamps, other.stamps)
}
