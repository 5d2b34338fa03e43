// Package files finds and reads the files that a user names.
package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Find returns the given files, and the YAML and JSON files under the given
// folders, sorted. A file that is reached twice is listed once. Links are
// followed. Inside a folder, entries that start with a dot are passed over:
// they are a ConfigMap mount's "..data", editors' leftovers and test folders.
//
// The error joins one error for each path that could not be searched; the files
// that were found are returned beside it.
func Find(paths []string) ([]string, error) { return Search(paths, Manifests()) }

// Filter chooses among the entries of folders, by their names.
type Filter struct {
	// Skip leaves out a file or a folder, and Want takes a file.
	Skip, Want func(name string) bool
}

// Manifests is the filter of [Find].
func Manifests() Filter { return Filter{Skip: isHidden, Want: isManifest} }

// FindLogs is like [Find], but also takes logs, rotated or gzipped.
func FindLogs(paths []string) ([]string, error) {
	return Search(paths, Filter{
		Skip: isHidden,
		Want: func(name string) bool {
			return isManifest(strings.TrimSuffix(name, ".gz")) || logName.MatchString(name)
		},
	})
}

func isHidden(name string) bool { return strings.HasPrefix(name, ".") }

var logName = regexp.MustCompile(`(?i)\.(log|jsonl|ndjson)([-.].*)?$`)

// FindNamed is like [Find], but looks for the files that have one name, in
// hidden folders too.
func FindNamed(paths []string, name string) ([]string, error) { return Search(paths, Named(name)) }

// Named is the filter of [FindNamed].
func Named(name string) Filter {
	return Filter{
		Skip: func(entry string) bool { return strings.HasPrefix(entry, "..") || entry == ".git" },
		Want: func(entry string) bool { return entry == name },
	}
}

// isManifest reports whether a file's name is that of a YAML or JSON file.
func isManifest(name string) bool {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".yaml", ".yml", ".json":
		return true
	}
	return false
}

type finder struct {
	Filter

	seen  map[string]bool // by real path, which is what ends a loop of links
	found []string
	errs  []error
}

// Search is like [Find], with any filter.
func Search(paths []string, filter Filter) ([]string, error) {
	f := finder{Filter: filter, seen: map[string]bool{}}
	for _, path := range paths {
		f.start(path)
	}
	slices.Sort(f.found)
	return f.found, errors.Join(f.errs...)
}

func (f *finder) start(path string) {
	switch {
	case path == Stdin:
		f.add(path, path)
	case path == "":
		f.errs = append(f.errs, errors.New("a path is empty"))
	case IsURL(path):
		f.errs = append(f.errs, fmt.Errorf("%s: a URL is not supported here; download or clone it first", Redact(path)))
	default:
		info, err := os.Stat(path)
		switch {
		case err != nil:
			f.errs = append(f.errs, pathError(path, err))
		case info.IsDir():
			f.walk(filepath.Clean(path), realPath(path))
		default:
			f.add(filepath.Clean(path), realPath(path))
		}
	}
}

func (f *finder) walk(dir, realDir string) {
	if !f.firstVisit(realDir) {
		return
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		f.errs = append(f.errs, pathError(dir, err))
	}
	for _, entry := range entries {
		name := entry.Name()
		if f.Skip(name) {
			continue
		}
		path, resolved, mode := filepath.Join(dir, name), filepath.Join(realDir, name), entry.Type()
		if mode&fs.ModeSymlink != 0 {
			info, err := os.Stat(path)
			if err != nil {
				if f.Want(name) {
					f.errs = append(f.errs, fmt.Errorf("%w (it is a broken link)", pathError(path, err)))
				}
				continue
			}
			resolved, mode = realPath(path), info.Mode()
		}
		switch {
		case mode.IsDir():
			f.walk(path, resolved)
		case !f.Want(name):
		case mode.IsRegular():
			f.add(path, resolved)
		default: // Reading a pipe that nobody writes to would never end.
			f.errs = append(f.errs, fmt.Errorf("%s: not a regular file", path))
		}
	}
}

func (f *finder) add(path, resolved string) {
	if f.firstVisit(resolved) {
		f.found = append(f.found, path)
	}
}

func (f *finder) firstVisit(resolved string) bool {
	seen := f.seen[resolved]
	f.seen[resolved] = true
	return !seen
}

// realPath resolves as much as it can: a shell's <(pipe) has no real path.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// pathError names the path once, and not the system call.
func pathError(path string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("%s: %w", Redact(path), err)
}
