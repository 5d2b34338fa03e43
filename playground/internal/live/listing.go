package live

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"
)

const (
	maxEntries     = 5000
	maxFiles       = 500
	maxFileBytes   = 1 << 20
	maxFolderBytes = 4 << 20
)

// listing is what a folder holds, as far as can be told without reading it.
type listing struct {
	files    []stamp
	problems []string
}

type stamp struct {
	name           string
	size, modified int64
	mode           fs.FileMode
}

func (l listing) equal(other listing) bool {
	return slices.Equal(l.files, other.files) && slices.Equal(l.problems, other.problems)
}

func (l listing) isYoung() bool {
	return slices.ContainsFunc(l.files, func(s stamp) bool { return time.Since(time.Unix(0, s.modified)).Abs() < clockGrain })
}

func list(root *os.Root) listing {
	var found listing
	var entries int
	var total int64
	report := func(name string, err error) { found.problems = append(found.problems, problem(name, err)) }
	_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error { // It returns no error.
		if err != nil {
			report(name, err)
			return nil
		}
		if entries++; entries > maxEntries {
			report(name, fmt.Errorf("left out with all that follows: the folder has over %d entries", maxEntries))
			return fs.SkipAll
		}
		if name != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules") {
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		isManifest := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
		isLink := entry.Type() == fs.ModeSymlink
		if entry.IsDir() || !isManifest && !isLink {
			return nil
		}
		switch info, err := root.Stat(name); {
		case err != nil && isLink:
			report(name, errors.New("the link is not followed: it is broken, is absolute or leads out of the folder"))
		case errors.Is(err, fs.ErrNotExist): // It has just been removed.
		case err != nil:
			report(name, err)
		case info.IsDir():
			report(name, errors.New("a link to a folder is not followed"))
		case !isManifest:
		case !info.Mode().IsRegular():
			report(name, errors.New("not a regular file"))
		case info.Size() > maxFileBytes:
			report(name, errTooLarge)
		case len(found.files) == maxFiles || total+info.Size() > maxFolderBytes:
			report(name, fmt.Errorf("left out with all that follows: the limit is %d files and %d MiB", maxFiles, maxFolderBytes>>20))
			return fs.SkipAll
		default:
			total += info.Size()
			found.files = append(found.files, stamp{name, info.Size(), info.ModTime().UnixNano(), info.Mode()})
		}
		return nil
	})
	return found
}
