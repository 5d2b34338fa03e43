// Package workload builds what the benchmarks measure: policies, the
// AdmissionReviews that they judge, and the decision that each must get.
// The same arguments always give the same bytes.
package workload

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// ErrNoCorpus is returned for a workload that only the public corpus can supply.
var ErrNoCorpus = errors.New("the policy corpus is absent (../shared/corpus from the repository's root)")

// Sources holds the files that workloads are made from.
type Sources struct {
	// Root is the repository's root.
	Root string

	library      string // "" without the corpus
	pod          []byte
	tenantPolicy []byte
}

// Open finds the repository that holds the working directory, and reads its
// workload files.
func Open() (*Sources, error) {
	root, err := findRoot()
	if err != nil {
		return nil, err
	}
	s := &Sources{Root: root}
	if library := filepath.Join(root, "..", "shared", "corpus", "library"); exists(library) {
		s.library = library
	}
	dir := filepath.Join(root, "testdata", "workloads")
	if s.tenantPolicy, err = os.ReadFile(filepath.Join(dir, "tenant-policy.yaml")); err != nil {
		return nil, err
	}
	podFile := filepath.Join(dir, "pod.json")
	pod, err := os.ReadFile(podFile)
	if err != nil {
		return nil, err
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, pod); err != nil {
		return nil, fmt.Errorf("%s: %w", podFile, err)
	}
	s.pod = compact.Bytes()
	return s, nil
}

// WithoutCorpus returns the sources that the repository holds by itself.
func (s *Sources) WithoutCorpus() *Sources {
	own := *s
	own.library = ""
	return &own
}

// HasCorpus reports whether the public corpus is there.
func (s *Sources) HasCorpus() bool { return s.library != "" }

func findRoot() (string, error) {
	start, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for dir := start; ; dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, "testdata", "workloads")) {
			return dir, nil
		}
		if dir == filepath.Dir(dir) {
			return "", fmt.Errorf("no testdata/workloads in or above %s: run this inside Stile's repository", start)
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
