package commands

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func writePolicy(t *testing.T, file, name, rule string) {
	require.NoError(t, os.WriteFile(file, []byte(`{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: `+name+`},
  spec: {rules: [{name: r, match: {any: [{resources: {kinds: [Service]}}]}, `+rule+`}]}}`), 0o600))
}

func service(name string) string {
	return "---\n{apiVersion: v1, kind: Service, metadata: {name: " + name + "}}\n"
}

func TestAnObjectBeingCreatedIsNotFoundByItsOwnLookUp(t *testing.T) {
	t.Chdir(t.TempDir())
	writePolicy(t, "p.yaml", "p", `context: [{name: all, apiCall: {urlPath: /api/v1/services, jmesPath: "items[].metadata.name"}}],
    validate: {deny: {conditions: {all: [{key: "{{ request.name }}", operator: AnyIn, value: "{{ all }}"}]}}}`)
	both := service("a") + service("b")
	assert.Contains(t, runLine(t, "apply p.yaml -r -", both).stdout, "pass: 2, fail: 0")
	assert.Contains(t, runLine(t, "apply p.yaml -r - --set request.operation=UPDATE", both).stdout, "pass: 0, fail: 2")
}

func TestAMissingCloneSourceIsAWarning(t *testing.T) {
	t.Chdir(t.TempDir())
	writePolicy(t, "p.yaml", "p", `generate: {apiVersion: v1, kind: Secret, name: s, namespace: b, clone: {namespace: a, name: s}}`)
	run := runLine(t, "apply p.yaml -r -", service("a"))
	assert.Zero(t, run.status)
	assert.Contains(t, run.stdout, "the source Secret a/s is not found")
}

func TestApplyWarnsOfOddInputs(t *testing.T) {
	t.Chdir(t.TempDir())
	const label = `mutate: {patchStrategicMerge: {metadata: {labels: {a: b}}}}`
	writePolicy(t, "a.yaml", "a", label)
	writePolicy(t, "z.yaml", "z", label)
	require.NoError(t, os.WriteFile("kustomization.yaml", []byte("resources: [a.yaml]"), 0o600))
	require.NoError(t, os.WriteFile("empty.yaml", nil, 0o600))
	for policies, want := range map[string]string{
		".":                 "kustomization.yaml:1:1: warning",
		"z.yaml a.yaml":     "in the order of their names",
		"a.yaml empty.yaml": "empty.yaml: warning: this file is empty",
	} {
		run := runLine(t, "apply "+policies+" -r -", service("a"))
		assert.Zero(t, run.status, policies)
		assert.Contains(t, run.stderr, want)
	}
	assert.Equal(t, 1, runLine(t, "apply a.yaml ./kustomization.yaml -r -", service("a")).status)
}

func TestKyvernosOtherCommands(t *testing.T) {
	assert.Regexp(t, `^Version: \S+\nGit commit ID: \S+\n$`, runLine(t, "version", "").stdout)
	assert.Contains(t, runLine(t, "create test --policy p.yaml", "").stderr, `"create" of kyverno is not supported`)
}

func TestLenientAcceptsAFailureThatMeansADifferentObject(t *testing.T) {
	enterShop(t)
	editFixture(t, manifestFile, "patched.yaml\n  result: pass", "patched.yaml\n  result: fail")
	assert.Equal(t, 1, runLine(t, "test . --lenient", "").status)
	editFixture(t, "patched.yaml", "owner: shop", "owner: bank")
	assert.Equal(t, 1, runLine(t, "test .", "").status)
	assert.Zero(t, runLine(t, "test . --lenient", "").status)
}
