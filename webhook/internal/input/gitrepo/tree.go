package gitrepo

import (
	"bytes"
	"errors"
	"path"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// entry is a file, a folder, a link or a submodule.
type entry struct {
	mode filemode.FileMode
	hash plumbing.Hash
	// names are those in a folder.
	names []string
}

// tree holds a commit's entries by their paths. The root is ".".
type tree map[string]*entry

var errMalformed = errors.New("the server sent a malformed commit")

// readTree decodes commits and trees itself. go-git's package for them links
// OpenPGP, which the server, being the same binary, would pay for in memory.
func readTree(objects store, commit plumbing.Hash, left *allowance) (tree, error) {
	content, err := objects.read(plumbing.CommitObject, commit)
	if err != nil {
		return nil, err
	}
	firstLine, _, _ := bytes.Cut(content, []byte("\n"))
	root, ok := strings.CutPrefix(string(firstLine), "tree ")
	if !ok {
		return nil, errMalformed
	}
	t := tree{".": {mode: filemode.Dir, hash: plumbing.NewHash(root)}}
	return t, t.addFolder(objects, ".", left)
}

// addFolder charges for each path, because folders can share a tree and so multiply.
func (t tree) addFolder(objects store, folder string, left *allowance) error {
	content, err := objects.read(plumbing.TreeObject, t[folder].hash)
	if err != nil {
		return err
	}
	for len(content) > 0 {
		name, child, rest := cutEntry(content)
		at := path.Join(folder, name)
		if child == nil || t[at] != nil {
			return errMalformed
		}
		if err := left.spend(objectCost + uint64(len(at))); err != nil {
			return err
		}
		content, t[at] = rest, child
		t[folder].names = append(t[folder].names, name)
		if child.mode != filemode.Dir {
			continue
		}
		if err := t.addFolder(objects, at, left); err != nil {
			return err
		}
	}
	return nil
}

// cutEntry reads "MODE NAME", a zero byte and a hash. The entry is nil if that is malformed.
func cutEntry(content []byte) (name string, first *entry, rest []byte) {
	head, rest, _ := bytes.Cut(content, []byte{0})
	modeText, name, _ := strings.Cut(string(head), " ")
	mode, err := filemode.New(modeText)
	first = &entry{mode: mode}
	if err != nil || len(rest) < len(first.hash) || name == ".." || strings.Contains(name, "/") {
		return "", nil, nil
	}
	copy(first.hash[:], rest)
	return name, first, rest[len(first.hash):]
}
