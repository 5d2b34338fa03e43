package commands

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const applyToShop = "apply policies.yaml -r resources.yaml "

func TestApplyShowsViolationsAndMutations(t *testing.T) {
	enterShop(t)
	run := runLine(t, applyToShop, "")
	assert.Equal(t, 1, run.status)
	assert.Empty(t, run.stderr)
	assert.Contains(t, run.stdout, "Deployment shop/bad (resources.yaml:10:1)\n  fail   pinned/autogen-no-latest\n")
	assert.Contains(t, run.stdout, `/spec/template/spec/containers/0/image: found "app:latest", expected`)
	assert.Contains(t, run.stdout, "  mutate owned/add-owner\n")
	assert.Contains(t, run.stdout, "+    owner: shop\n")
	assert.Contains(t, run.stdout, "pass: 2, fail: 1, warn: 0, error: 0, skip: 0\n")
	assert.NotContains(t, run.stdout, "Pod default/good")
	assert.Contains(t, runLine(t, applyToShop+"--detailed-results", "").stdout, "  pass   pinned/no-latest\n")
}

func TestApplyExitStatus(t *testing.T) {
	enterShop(t)
	const unmatched = `{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}}`
	for line, want := range map[string]int{
		applyToShop + "--warn-exit-code 3":                           1,
		applyToShop + "--audit-warn":                                 0,
		applyToShop + "--audit-warn --warn-exit-code 3":              3,
		"apply policies.yaml -r - --warn-exit-code 3":                0,
		"apply policies.yaml -r - --warn-exit-code 3 --warn-no-pass": 3,
	} {
		assert.Equal(t, want, runLine(t, line, unmatched).status, line)
	}

	editFixture(t, "policies.yaml", "Audit", "Enforce")
	assert.Equal(t, 1, runLine(t, applyToShop+"--audit-warn", "").status)
	editFixture(t, "policies.yaml", "name: pinned", "name: pinned\n  annotations: {policies.kyverno.io/scored: \"false\"}")
	assert.Equal(t, 3, runLine(t, applyToShop+"--warn-exit-code 3", "").status)
}

func TestApplyRefusesBadInput(t *testing.T) {
	enterShop(t)
	for _, c := range []struct{ line, stdin, want string }{
		{"apply -r resources.yaml", "", "name at least one policy"},
		{"apply policies.yaml", "", "name the resources with --resource"},
		{"apply - -r -", "", "only one input can come from standard input"},
		{"apply patched.yaml -r resources.yaml", "", "error: found no policy"},
		{"apply policies.yaml -r -", "# empty", "error: found no resource"},
		{"apply policies.yaml -r -", "name: x", "<stdin>:1:1: error: this document has no apiVersion or no kind"},
		{"apply policies.yaml -r -", "{apiVersion: v1, kind: Pod, metadata: {namespace: 7}}", "metadata.namespace must be a string"},
		{"apply policies.yaml -r ,", "", "name the resources with --resource"},
		{applyToShop + "--registry --registry-credential-helper ecr", "", "--registry-credential-helper must be one of"},
		{applyToShop + "--http-payload a.json", "", "--http-payload is not supported: it is for the Envoy and HTTP modes"},
		{applyToShop + "-e e.yaml", "", "e.yaml: no such file"},
		{applyToShop + "--output-format sarf", "", `did you mean "sarif"?`},
		{applyToShop + "-p --output-format junit", "", "must be yaml or json"},
		{applyToShop + "-t --output-format json", "", "--table cannot go with"},
		{applyToShop + "-p --explain", "", "--explain goes only with"},
		{applyToShop + "--generated-exception-ttl -1h", "", "cannot be negative"},
		{applyToShop + "--set team", "", "expected KEY=VALUE"},
		{applyToShop + "-f -", "globalValue: {}", `did you mean "globalValues"?`},
		{applyToShop + "-f -", "globalValues: {request.operation: create}", "request.operation must be CREATE"},
		{applyToShop + "-f -", "globalValues: {a..b: 1}", `the key "a..b" must have`},
		{applyToShop + "-f -", "subresources: [{subresource: {name: exec}}]", "such as pods/exec"},
		{applyToShop + "-u -", "clusterRoles: admin", "expected a list, found a string"},
	} {
		run := runLine(t, c.line, c.stdin)
		assert.Equal(t, 1, run.status, c.line)
		assert.Contains(t, run.stderr, c.want, c.line)
		assert.Empty(t, run.stdout, c.line)
	}
}

func TestApplyJudgesTheResourcesBesideABrokenOne(t *testing.T) {
	enterShop(t)
	run := runLine(t, applyToShop+"-r - --audit-warn -o out.yaml", "a: [")
	assert.Equal(t, 1, run.status)
	assert.Contains(t, run.stderr, "<stdin>:1")
	assert.Contains(t, run.stdout, "pass: 2, fail: 0, warn: 1")
	assert.NoFileExists(t, "out.yaml")
}

func TestApplyWritesTheMutatedResources(t *testing.T) {
	enterShop(t)
	const (
		resource = "{apiVersion: v1, kind: ConfigMap, metadata: {name: ../a}, count: 9007199254740993}"
		want     = "---\napiVersion: v1\ncount: 9007199254740993\nkind: ConfigMap\nmetadata:\n  labels:\n    owner: shop\n  name: ../a\n  namespace: default\n"
	)
	run := runLine(t, "apply policies.yaml -r - --stdin -o out", resource)
	require.Zero(t, run.status, run.stderr)
	assert.Equal(t, want, run.stdout)
	assert.Contains(t, run.stderr, "pass: 1")
	assert.Equal(t, want, readFixture(t, filepath.Join("out", "..%2Fa-mutated.yaml")))

	require.Zero(t, runLine(t, "apply policies.yaml -r - -o all.yaml", resource).status)
	assert.Equal(t, want, readFixture(t, "all.yaml"))
}

func TestApplyPrintsNoControlCharacters(t *testing.T) {
	enterShop(t)
	run := runLine(t, "apply policies.yaml -r -", `{apiVersion: v1, kind: ConfigMap, metadata: {name: "a\e[2J\nb\u009b\u202e"}}`)
	assert.Contains(t, run.stdout, "ConfigMap default/a\ufffd[2J b\ufffd\ufffd (")
	assert.Contains(t, run.stdout, "+    owner: shop\n")
	assert.NotRegexp(t, `[\x1b\x{9b}\x{202e}]`, run.stdout)
}
