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

func TestLintShowsTheResourceForAnError(t *testing.T) {
	slipped := strings.Replace(tenantPolicy(1, ""), "{runAsUser:", "{runAsUsr:", 1)
	assert.Contains(t, runLine(t, "lint -", slipped).stdout, "--examples prints")
	assert.Regexp(t, `on this CREATE it gives fail, and seems meant to give pass:\s+\{"apiVersion":"v1","kind":"Pod"`, runLine(t, "lint - --examples", slipped).stdout)
	assert.Regexp(t, `(?s)"example": \{.*"object": \{.*"result": "fail",\s+"meant": "pass"`, runLine(t, "lint - --output-format json", slipped).stdout)
}

func TestLintPrintsEachDeprecatedSpellingOnce(t *testing.T) {
	const old = `---
{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p}, spec: {validationFailureAction: audit,
  rules: [{name: r, match: {any: [{resources: {kinds: [Pod]}}]}, validate: {deny: {}}}]}}
`
	policies := strings.Repeat(old, 3)
	text := runLine(t, "lint -", policies).stdout
	assert.Regexp(t, `(?m)^\S+:2:\d+: warning: "audit" is an old spelling, in 3 places; write Audit \[deprecated\]$`, text)
	assert.Equal(t, 2, strings.Count(text, "[deprecated]"))
	assert.Contains(t, text, "0 errors and 2 warnings in 3 policies. In files, --fix can mend 3 places.")
	assert.Equal(t, 6, strings.Count(runLine(t, "lint - --output-format json", policies).stdout, `"id": "deprecated"`))
	assert.Equal(t, 6, strings.Count(runLine(t, "lint - --output-format sarif", policies).stdout, `"ruleId": "deprecated"`))
}

func TestLintPassesOverOtherToolsFilesInAFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"policy.yaml": tenantPolicy(1, ""),
		"patch.yaml":  "- {op: replace, path: /spec/background, value: false}",
		"ready.yaml":  "{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p}, status: {ready: true}}",
	} {
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
	run := runLine(t, "lint .", "")
	assert.Zero(t, run.status, run.stdout)
	assert.Equal(t, 2, strings.Count(run.stderr, "is left out"))
	assert.Equal(t, 1, runLine(t, "lint policy.yaml patch.yaml", "").status, "a file that is named")

	require.NoError(t, os.WriteFile("slip.yaml", []byte("{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: q}, sepc: {}}"), 0o600))
	assert.Equal(t, 1, runLine(t, "lint .", "").status, "a misspelt policy")
}
