package conformance

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/cli/offline"
	"github.com/stile-policy/stile/webhook/internal/cli/suite"
	"github.com/stile-policy/stile/webhook/internal/input/files"
)

// ownCases are the project's own, and so run without the corpus.
const ownCases = "../../testdata/cases"

func manifestsIn(t *testing.T, folder string) []string {
	manifests, err := files.FindNamed([]string{folder}, suite.DefaultFileName)
	require.NoError(t, err)
	require.NotEmpty(t, manifests)
	return manifests
}

// forEachCase runs the manifests as `stile test` does. Each must load, and check something.
func forEachCase(t *testing.T, manifests []string, judge func(*testing.T, suite.Check)) {
	for _, c := range suite.Run(t.Context(), offline.Disk{}, manifests, suite.Options{}) {
		t.Run(filepath.Base(filepath.Dir(c.Path)), func(t *testing.T) {
			require.NoError(t, c.Diagnostics.Err())
			require.NotEmpty(t, c.Checks)
			for _, check := range c.Checks {
				judge(t, check)
			}
		})
	}
}

func TestOwnCases(t *testing.T) {
	forEachCase(t, manifestsIn(t, ownCases), func(t *testing.T, check suite.Check) {
		assert.Empty(t, check.Failure, "line %d: %s", check.Position.Line, check.Subject())
	})
}

func TestFlippedExpectationsFail(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(folder, os.DirFS(ownCases)))
	manifests := manifestsIn(t, folder)
	for _, manifest := range manifests {
		text, err := os.ReadFile(manifest)
		require.NoError(t, err)
		flipped := regexp.MustCompile(`result: \w+`).ReplaceAllStringFunc(string(text), func(expectation string) string {
			if expectation == "result: pass" {
				return "result: fail"
			}
			return "result: pass"
		})
		require.NoError(t, os.WriteFile(manifest, []byte(flipped), 0o600))
	}
	forEachCase(t, manifests, func(t *testing.T, check suite.Check) {
		assert.NotEmpty(t, check.Failure, "line %d: %s holds with another result too", check.Position.Line, check.Subject())
	})
}
