package policyfiles

import (
	"io/fs"
	"maps"
	"os"

	"github.com/stile-policy/stile/webhook/internal/input/files"
)

// fileStat changes when a file does.
type fileStat struct {
	size     int64
	modified int64
	mode     fs.FileMode
	identity identity
}

// snapshot is the state of the files at one moment, or why it could not be had.
type snapshot struct {
	stats map[string]fileStat
	err   error
}

func scan(paths []string) snapshot {
	names, err := files.Find(paths)
	if err != nil {
		return snapshot{err: err}
	}
	stats := make(map[string]fileStat, len(names))
	for _, name := range names {
		info, err := os.Stat(name)
		if err != nil {
			return snapshot{err: err}
		}
		stats[name] = fileStat{info.Size(), info.ModTime().UnixNano(), info.Mode(), identify(info)}
	}
	return snapshot{stats: stats}
}

func (s snapshot) equal(other snapshot) bool {
	if s.err != nil && other.err != nil {
		return s.err.Error() == other.err.Error()
	}
	return s.err == nil && other.err == nil && maps.Equal(s.stats, other.stats)
}
