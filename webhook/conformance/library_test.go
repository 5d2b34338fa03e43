package conformance

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

var refusedByName = []string{"validate.manifests"}

// libraryPolicies includes those of the tests, but not their assertions on a
// policy's status, which have no spec.
func libraryPolicies(t *testing.T) []engine.Document {
	var policies []engine.Document
	require.NoError(t, filepath.WalkDir(filepath.Join(corpus, "library"), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() || !slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(path)):
			return nil
		}
		content, err := os.ReadFile(path)
		docs, found := engine.ParseFile(path, content)
		assert.NoError(t, found.Err())
		for _, doc := range docs {
			if doc.IsPolicy() && hasSpec(doc) {
				policies = append(policies, doc)
			}
		}
		return err
	}))
	return policies
}

func hasSpec(doc engine.Document) bool {
	var policy struct{ Spec json.RawMessage }
	return json.Unmarshal(doc.JSON(), &policy) == nil && policy.Spec != nil
}

func TestConformanceImagePoliciesCompile(t *testing.T) {
	needCorpus(t)
	paths, err := filepath.Glob(filepath.Join(corpus, "../image-policies/*.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		policies, found := engine.Load(path, content)
		assert.NoError(t, found.Err())
		assert.NotEmpty(t, policies, path)
	}
}

func TestConformanceLibraryCompiles(t *testing.T) {
	needCorpus(t)
	var compiled, refused int
	for _, doc := range libraryPolicies(t) {
		policy, found := engine.Compile(doc)
		switch {
		case policy != nil:
			compiled++
		default:
			refused++
			require.Error(t, found.Err())
			assert.NoError(t, slices.DeleteFunc(found, func(d engine.Diagnostic) bool { return slices.Contains(refusedByName, d.Feature) }).Err())
		}
	}
	require.NotZero(t, compiled)
	t.Logf("%d policies compile, and %d are refused for %s", compiled, refused, strings.Join(refusedByName, " or "))
}
