package commands

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// enterShop makes a copy of testdata/shop the working folder.
func enterShop(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/shop")))
	t.Chdir(dir)
}

func editFixture(t *testing.T, file, from, to string) {
	content := readFixture(t, file)
	require.Contains(t, content, from)
	writeFixture(t, file, strings.Replace(content, from, to, 1))
}

func readFixture(t *testing.T, file string) string {
	content, err := os.ReadFile(file)
	require.NoError(t, err)
	return string(content)
}

func writeFixture(t *testing.T, file, content string) {
	require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
}

type commandRun struct {
	status         int
	stdout, stderr string
}

// runLine runs a command line whose arguments hold no spaces.
func runLine(t *testing.T, line, stdin string) commandRun {
	var stdout, stderr strings.Builder
	status := Run(t.Context(), strings.Fields(line), strings.NewReader(stdin), &stdout, &stderr)
	return commandRun{status, stdout.String(), stderr.String()}
}

const manifestFile = "kyverno-test.yaml"

func TestTestPassesARightCase(t *testing.T) {
	enterShop(t)
	want := "ok   kyverno-test.yaml (4 tests)\n\nTest Summary: 4 tests passed and 0 tests failed; 1 case passed\n"
	assert.Equal(t, commandRun{stdout: want}, runLine(t, "test .", ""))
}

func TestTestFailsAfterOneChange(t *testing.T) {
	for name, c := range map[string]struct{ file, from, to, want string }{
		"pass to fail": {manifestFile, "result: pass", "result: fail",
			"kyverno-test.yaml:11:15: pinned/no-latest on Pod default/good: want fail, got pass"},
		"fail to pass": {manifestFile, "result: fail", "result: pass",
			`/spec/template/spec/containers/0/image: found "app:latest", expected`},
		"fail to skip":         {manifestFile, "result: fail", "result: skip", "want skip, got fail"},
		"unmatched to pass":    {manifestFile, "result: skip", "result: pass", `want pass, got no result: the rule does not apply, because "ConfigMap" is not in kinds`},
		"unmatched to fail":    {manifestFile, "result: skip", "result: fail", "want fail, got no result"},
		"mutation to fail":     {manifestFile, "patched.yaml\n  result: pass", "patched.yaml\n  result: fail", "want fail, got pass"},
		"patched field":        {"patched.yaml", "owner: shop", "owner: bank", "-    owner: bank\n    +    owner: shop"},
		"patched type":         {"patched.yaml", `tea: "3"`, "tea: 3", "the patched resource differs from patched.yaml:1:1"},
		"patched name":         {"patched.yaml", "name: prices", "name: other", "patched.yaml has no v1 ConfigMap default/prices"},
		"no such policy":       {manifestFile, "policy: pinned", "policy: pined", `no such policy (did you mean "pinned"?)`},
		"no such rule":         {manifestFile, "no-latest\n  kind: ConfigMap", "other\n  kind: ConfigMap", "the policy has no such rule"},
		"no such resource":     {manifestFile, "[prices]", "[price]", `no such resource (did you mean "prices"?)`},
		"another namespace":    {manifestFile, "shop/bad", "bank/bad", "no such resource (it has Deployment shop/bad)"},
		"another controller":   {manifestFile, "autogen-no", "autogen-cronjob-no", "(these ran: autogen-no-latest)"},
		"missing file":         {manifestFile, "[resources.yaml]", "[gone.yaml]", "kyverno-test.yaml:6:13: error: gone.yaml: no such file"},
		"unknown field":        {manifestFile, "patchedResources:", "patchResources:", `did you mean "patchedResources"?`},
		"wrong type":           {manifestFile, "[good]", "good", "kyverno-test.yaml:11:3: error: expected a list, found a string"},
		"unknown result":       {manifestFile, "result: pass", "result: passed", "result must be pass, fail, skip, warn or error"},
		"unsupported field":    {manifestFile, "results:", "httpPayloads: [e.yaml]\nresults:", "the field httpPayloads is not supported"},
		"one field twice":      {manifestFile, "result: skip", "result: skip\n  Result: pass", `"Result" and "result" are the same field`},
		"broken policy":        {"policies.yaml", "pattern:", "patern:", "policies.yaml:15:7: error:"},
		"policies of one name": {"policies.yaml", "name: owned", "name: pinned", "ClusterPolicy pinned is already defined at policies.yaml:1:1"},
	} {
		t.Run(name, func(t *testing.T) {
			enterShop(t)
			editFixture(t, c.file, c.from, c.to)
			run := runLine(t, "test .", "")
			assert.Equal(t, 1, run.status)
			assert.Contains(t, run.stdout, c.want)
		})
	}
}

func TestTestAcceptsOtherSpellings(t *testing.T) {
	for name, c := range map[string]struct{ from, to string }{
		"Pod rule for a controller": {"autogen-no-latest", "no-latest"},
		"no rule":                   {"  rule: add-owner\n", ""},
		"no resources":              {"  resources: [good]\n", ""},
		"status":                    {"result: fail", "status: fail"},
		"resource and namespace":    {"resources: [shop/bad]", "resource: bad\n  namespace: shop"},
		"resourceSpecs":             {"resources: [shop/bad]", "resourceSpecs: [{group: apps, version: v1, namespace: shop, name: bad}]"},
		"patchedResource":           {"patchedResources", "patchedResource"},
		"another case":              {"policies:", "Policies:"},
		"empty unsupported field":   {"results:", "httpPayloads: []\nresults:"},
		"operation":                 {"[good]\n  result: pass", "[good]\n  result: skip\n  operation: DELETE"},
	} {
		t.Run(name, func(t *testing.T) {
			enterShop(t)
			editFixture(t, manifestFile, c.from, c.to)
			run := runLine(t, "test .", "")
			assert.Zero(t, run.status)
			assert.Contains(t, run.stdout, "4 tests passed")
		})
	}
}

func TestTestReadsAFailedMutationAsAMismatch(t *testing.T) {
	enterShop(t)
	editFixture(t, manifestFile, "patched.yaml\n  result: pass", "patched.yaml\n  result: fail")
	editFixture(t, "patched.yaml", "name: prices", "name: other")
	assert.Zero(t, runLine(t, "test .", "").status)
	editFixture(t, manifestFile, "patched.yaml\n", "patched.yaml\n  failOnMissingResources: true\n")
	assert.Equal(t, 1, runLine(t, "test .", "").status)
}

func TestTestFailsWithNothingToTest(t *testing.T) {
	enterShop(t)
	writeFixture(t, "empty.yaml", "# nothing yet\n")
	writeFixture(t, "idle.yaml", "policies: [policies.yaml]\n")
	for line, want := range map[string]string{
		"test":                                   "name at least one folder",
		"test . -f other.yaml":                   "found no other.yaml under .",
		"test . -f empty.yaml":                   "this file holds no test",
		"test . -f idle.yaml":                    "this test expects no results",
		"test . gone":                            "gone: no such file or directory",
		"test . -t policy=none":                  "no test matches the selector",
		"test . -t kind=Pod":                     `"kind=Pod" is not one of`,
		"test . -o sarif":                        "--output-format must be json, yaml, markdown or junit",
		"test . --registry --secret-namespace A": "--secret-namespace must be",
		"test . --require-tests=false":           "--require-tests cannot be turned off",
	} {
		run := runLine(t, line, "")
		assert.Equal(t, 1, run.status, line)
		assert.Contains(t, run.stdout+run.stderr, want, line)
	}
}

func TestTestRunsOnlyTheSelectedRows(t *testing.T) {
	enterShop(t)
	editFixture(t, manifestFile, "result: pass", "result: fail")
	run := runLine(t, "test . --detailed-results -t policy=pin*,resource=b?d", "")
	assert.Zero(t, run.status)
	assert.Contains(t, run.stdout, "(1 test)\n  pinned/autogen-no-latest on Deployment shop/bad: fail, as expected\n")
}
