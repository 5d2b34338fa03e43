package main

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var crdName = regexp.MustCompile(`(?ms)^  group: (\S+).*?^    kind: (\S+)`)

type groupKind struct{ group, kind []byte }

// libraryCRDs maps each file of third-party kinds to those kinds. A test
// gets only those that it names, because they are slow to install.
type libraryCRDs map[string][]groupKind

func readLibraryCRDs(corpus string) (libraryCRDs, error) {
	files, err := filepath.Glob(filepath.Join(corpus, "library", ".chainsaw", "crds", "*.yaml"))
	crds := libraryCRDs{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		for _, match := range crdName.FindAllSubmatch(text, -1) {
			crds[file] = append(crds[file], groupKind{match[1], match[2]})
		}
	}
	return crds, err
}

// neededBy returns the files with a kind that a library test or its policy names.
func (l libraryCRDs) neededBy(corpus, test string) (needed []string, err error) {
	if !strings.HasPrefix(test, "library/") {
		return nil, nil
	}
	var text []byte
	for _, folder := range []string{test, filepath.Dir(test)} {
		files, _ := filepath.Glob(filepath.Join(corpus, folder, "*.yaml")) // The pattern is well formed.
		for _, file := range files {
			more, err := os.ReadFile(file)
			if err != nil {
				return nil, err
			}
			text = append(text, more...)
		}
	}
	isNamed := func(k groupKind) bool { return bytes.Contains(text, k.group) && bytes.Contains(text, k.kind) }
	for file, kinds := range l {
		if slices.ContainsFunc(kinds, isNamed) {
			needed = append(needed, file)
		}
	}
	return needed, nil
}
