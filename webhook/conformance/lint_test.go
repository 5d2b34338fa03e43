package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/lint"
	"github.com/stile-policy/stile/webhook/internal/input/files"
)

// shownErrors lists the errors that lint gives under a path, and checks the example of each on the engine.
func shownErrors(t *testing.T, path string) (found []string) {
	names, err := files.Find([]string{path})
	require.NoError(t, err)
	var all []lint.File
	contents := map[string][]byte{}
	for _, name := range names {
		contents[name], err = os.ReadFile(name)
		require.NoError(t, err)
		all = append(all, lint.File{Name: name, Content: contents[name]})
	}
	report, err := lint.Check(t.Context(), all, nil)
	require.NoError(t, err)
	for _, f := range report.Findings {
		if !f.Warning {
			found = append(found, fmt.Sprintf("%s:%d %s", filepath.Base(f.Position.File), f.Position.Line, f.ID))
			checkLintExample(t, f, contents[f.Position.File])
		}
	}
	return found
}

func checkLintExample(t *testing.T, f lint.Finding, file []byte) {
	e := f.Example
	require.NotNil(t, e, "%s has no resource that shows it", f.Error())
	assert.NotEqual(t, e.Meant, e.Result, f.Error())
	policies, problems := engine.Load(f.Position.File, file)
	require.NoError(t, problems.Err())
	request, err := engine.NewRequest(e.Request)
	require.NoError(t, err)
	var result engine.Result
	engine.NewSet(policies...).Apply(t.Context(), request, engine.Options{}, &result)
	var status engine.Status
	for _, rule := range result.Rules() {
		if rule.Policy.ID() == f.Policy && rule.Rule == e.Rule {
			status = rule.Status
		}
	}
	if f.ID != "cluster-refuses" {
		assert.Equal(t, e.Result, status, f.Error())
		return
	}
	// From its file the rule fails the resource, but no cluster takes the policy.
	assert.Equal(t, engine.StatusFail, status, f.Error())
	assert.True(t, slices.ContainsFunc(problems, func(d engine.Diagnostic) bool { return d.ClusterRefuses && d.Pointer == f.Pointer }), f.Error())
}

func TestConformanceOfLint(t *testing.T) {
	needCorpus(t)
	// It scans a subresource in the background, which Kyverno refuses too.
	assert.Equal(t, []string{"require-tekton-securitycontext.yaml:24 cluster-refuses"}, shownErrors(t, corpus+"/library"))
	// The anchor on line 62 is a warning: no object reaches it before line 50 is mended.
	assert.Equal(t, []string{
		"tenant-policy.yaml:50 unknown-field", "tenant-policy.yaml:78 wrong-anchor", "tenant-policy.yaml:79 unknown-field", "tenant-policy.yaml:92 wrong-anchor",
	}, shownErrors(t, corpus+"/../workloads/tenant-policy.yaml"))
}
