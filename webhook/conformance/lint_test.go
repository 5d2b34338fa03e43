package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine/lint"
	"github.com/stile-policy/stile/webhook/internal/input/files"
)

func lintErrors(t *testing.T, path string) (found []string) {
	names, err := files.Find([]string{path})
	require.NoError(t, err)
	var all []lint.File
	for _, name := range names {
		content, err := os.ReadFile(name)
		require.NoError(t, err)
		all = append(all, lint.File{Name: filepath.Base(name), Content: content})
	}
	report, err := lint.Check(t.Context(), all, nil)
	require.NoError(t, err)
	for _, f := range report.Findings {
		if !f.Warning {
			found = append(found, fmt.Sprintf("%s:%d %s", f.Position.File, f.Position.Line, f.ID))
		}
	}
	return found
}

func TestConformanceOfLint(t *testing.T) {
	needCorpus(t)
	// It scans a subresource in the background, which Kyverno refuses too.
	assert.Equal(t, []string{"require-tekton-securitycontext.yaml:24 cluster-refuses"}, lintErrors(t, corpus+"/library"))
	assert.Equal(t, []string{
		"tenant-policy.yaml:50 unknown-field", "tenant-policy.yaml:62 wrong-anchor", "tenant-policy.yaml:78 wrong-anchor",
		"tenant-policy.yaml:79 unknown-field", "tenant-policy.yaml:92 wrong-anchor",
	}, lintErrors(t, corpus+"/../workloads/tenant-policy.yaml"))
}
