package gitrepo

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/stile-policy/stile/webhook/internal/input/files"
)

// Snapshot is the files of one commit, in memory. Their paths start with
// "HOST/OWNER/REPOSITORY@BRANCH", and no path or link leads to any other file.
// It is safe for concurrent use.
type Snapshot struct {
	root    string
	objects store
	tree    tree
}

var errOutside = errors.New("this leads out of the Git repository")

// Holds reports whether a path starts in the snapshot.
func (s *Snapshot) Holds(name string) bool {
	return strings.HasPrefix(filepath.ToSlash(name)+"/", s.root+"/")
}

// Read returns the content of a file.
func (s *Snapshot) Read(name string) ([]byte, error) {
	at, err := s.resolve(name)
	if err != nil {
		return nil, err
	}
	content, err := s.objects.read(plumbing.BlobObject, s.tree[at].hash)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return content, nil
}

// resolve follows the links in a path, and returns its key in the tree.
func (s *Snapshot) resolve(name string) (string, error) {
	if !s.Holds(name) {
		return "", fmt.Errorf("%s: %w", files.Redact(name), errOutside)
	}
	at, err := s.follow(strings.Split(filepath.ToSlash(name)[len(s.root):], "/"))
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return at, nil
}

// The limits of Linux.
const (
	maxLinks     = 40
	maxLinkBytes = 4096
)

func (s *Snapshot) follow(steps []string) (string, error) {
	at, links := ".", 0
	for len(steps) > 0 {
		next := path.Join(at, steps[0])
		steps = steps[1:]
		switch found := s.tree[next]; {
		case next == "..":
			return "", errOutside
		case found == nil:
			return "", errors.New("no such file or folder in the Git repository")
		case found.mode == filemode.Submodule:
			return "", errors.New("a submodule is not fetched; give its own URL")
		case found.mode != filemode.Symlink:
			at = next
			continue
		}
		target, err := s.objects.read(plumbing.BlobObject, s.tree[next].hash)
		links++
		switch {
		case err != nil:
			return "", err
		case links > maxLinks || len(target) > maxLinkBytes:
			return "", errors.New("its links go on for too long")
		case path.IsAbs(string(target)):
			return "", errOutside
		}
		steps = append(strings.Split(string(target), "/"), steps...)
	}
	return at, nil
}

// Find is [files.Find] in the snapshot.
func (s *Snapshot) Find(paths []string) ([]string, error) { return s.Search(paths, files.Manifests()) }

// Search returns the given files, and those that a filter wants under the given folders, each once and sorted.
func (s *Snapshot) Search(paths []string, filter files.Filter) ([]string, error) {
	search := search{Snapshot: s, Filter: filter, seen: map[string]bool{}}
	for _, name := range paths {
		search.visit(name, true)
	}
	slices.Sort(search.found)
	return search.found, errors.Join(search.errs...)
}

type search struct {
	*Snapshot
	files.Filter
	seen  map[string]bool // by key in the tree, which is what ends a loop of links
	found []string
	errs  []error
}

func (s *search) visit(name string, isWanted bool) {
	at, err := s.resolve(name)
	if err != nil {
		if isWanted {
			s.errs = append(s.errs, err)
		}
		return
	}
	isFolder := s.tree[at].mode == filemode.Dir
	if s.seen[at] || (!isFolder && !isWanted) {
		return
	}
	s.seen[at] = true
	if !isFolder {
		s.found = append(s.found, filepath.Clean(name))
	}
	for _, child := range s.tree[at].names {
		if !s.Skip(child) {
			s.visit(path.Join(name, child), s.Want(child))
		}
	}
}
