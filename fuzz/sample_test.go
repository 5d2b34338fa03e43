package fuzz

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	_ "github.com/stile-policy/stile/engine/cel"
)

var moreSamples = flag.String("samples", "", "a `folder` with more policies and resources to start from")

// sample is the policies of one file, and the resources of its folder, as JSON.
type sample struct {
	file      []byte
	policies  [][]byte
	resources [][]byte
}

// samples reads the project's example policies.
func samples(t testing.TB) []sample {
	var found []sample
	var folders []string
	resources := map[string][][]byte{}
	for _, root := range []string{"../testdata", "../playground/web/examples", *moreSamples} {
		if root == "" {
			continue
		}
		require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || filepath.Ext(path) != ".yaml" {
				return err
			}
			file, err := os.ReadFile(path)
			docs, _ := engine.ParseFile(path, file)
			folder, one := filepath.Dir(path), sample{file: file}
			for _, doc := range docs {
				if doc.IsPolicy() {
					one.policies = append(one.policies, doc.JSON())
				} else if doc.Kind() != "" && doc.Kind() != "Test" {
					resources[folder] = append(resources[folder], doc.JSON())
					resources[filepath.Dir(folder)] = append(resources[filepath.Dir(folder)], doc.JSON())
				}
			}
			if one.policies != nil {
				found, folders = append(found, one), append(folders, folder)
			}
			return err
		}))
	}
	pod, err := os.ReadFile("../testdata/workloads/pod.json")
	require.NoError(t, err)
	for i := range found {
		if found[i].resources = resources[folders[i]]; found[i].resources == nil {
			found[i].resources = [][]byte{pod}
		}
	}
	require.Greater(t, len(found), 30)
	return found
}
