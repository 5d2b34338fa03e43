package commands

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLintFailsOnlyForWhatWeakensAPolicy(t *testing.T) {
	t.Chdir(t.TempDir())
	sound := tenantPolicy(1, "")
	require.NoError(t, os.WriteFile("real.yaml", []byte(strings.Replace(sound, "{runAsUser:", "{runAsUsr:", 1)), 0o640))
	require.NoError(t, os.Symlink("real.yaml", "p.yaml"))
	for format, want := range map[string]string{"text": `error: PodSecurityContext has no field "runAsUsr" [unknown-field]`, "json": `"fixable": true`, "sarif": `"ruleId": "unknown-field"`} {
		run := runLine(t, "lint p.yaml --output-format "+format, "")
		assert.Equal(t, 1, run.status)
		assert.Contains(t, run.stdout, want)
	}

	run := runLine(t, "lint p.yaml --fix", "")
	assert.Zero(t, run.status)
	assert.Contains(t, run.stdout, "Made 1 edit. Left: 0 errors and 1 warning")
	mended, err := os.ReadFile("real.yaml")
	require.NoError(t, err)
	assert.Equal(t, sound, string(mended))

	for line, want := range map[string]string{"lint": "needs a path", "lint - --fix": "needs their paths", "lint -": "found no policy", "lint absent": "absent"} {
		run := runLine(t, line, "")
		assert.Equal(t, 1, run.status, line)
		assert.Contains(t, run.stderr, want, line)
	}
}
