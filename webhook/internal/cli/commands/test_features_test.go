package commands

import (
	"encoding/json"
	"encoding/xml"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// enterHarbor makes a copy of the case that has look-ups and background rules the working folder.
func enterHarbor(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/harbor")))
	t.Chdir(dir)
}

func TestTestPassesACaseWithACluster(t *testing.T) {
	for name, c := range map[string]struct{ from, to string }{
		"as it is":           {"results:", "results:"},
		"row on the trigger": {"[port/log]", "[ferry]"},
		"generatedResources": {"generatedResource: expected.yaml", "generatedResources: [source.yaml, expected.yaml]"},
		"context file":       {"clusterResources: [cluster.yaml]", "clusterResources: [crds.yaml]\ncontext: context.yaml"},
		"policy by policy":   {"results:", "values: {policies: [{name: harbor, resources: [{name: ferry, values: {a: b}}, {name: tug, values: {a: b}}]}]}\nresults:"},
		"each item":          {"(length(name)): 5", "~.(split(message, ', ')): {(length(@) > `3`): true}"},
	} {
		t.Run(name, func(t *testing.T) {
			enterHarbor(t)
			writeFixture(t, "crds.yaml", "spec: {crds: [crd.yaml]}")
			writeFixture(t, "context.yaml", readFixture(t, "cluster.yaml"))
			editFixture(t, "context.yaml", "  crds: [crd.yaml]\n", "")
			editFixture(t, manifestFile, c.from, c.to)
			run := runLine(t, "test .", "")
			assert.Zero(t, run.status)
			assert.Contains(t, run.stdout, "5 tests passed")
		})
	}
}

func TestTestFailsAfterOneChangeToACluster(t *testing.T) {
	for name, c := range map[string]struct{ file, from, to, want string }{
		"no exception":       {"exceptions.yaml", "[tug]", "[barge]", "want skip, got fail"},
		"generated field":    {"expected.yaml", "gate: north", "gate: south", "the generated resource differs from expected.yaml:1:1"},
		"generated label":    {"expected.yaml", "managed-by: kyverno", "managed-by: helm", "the generated resource differs"},
		"generated name":     {"expected.yaml", "namespace: ferry", "namespace: yacht", "expected.yaml has no v1 Secret ferry/key"},
		"no clone source":    {"source.yaml", "name: key", "name: lock", "the source Secret port/key is not found"},
		"patched target":     {"expected.yaml", "last: ferry", "last: yacht", "the patched resource differs from expected.yaml:9:1"},
		"unselected target":  {"policies.yaml", "name: log}", "name: diary}", "no resource of the test makes the rule select this target"},
		"no ConfigMap":       {"cluster.yaml", "name: berths", "name: quays", "is not among the cluster's resources"},
		"another label":      {"cluster.yaml", "state: busy", "state: idle", `message: found "3 berths, 2 crane`},
		"missing CRD file":   {"cluster.yaml", "crd.yaml", "gone.yaml", "cluster.yaml:4:10: error: gone.yaml: no such file"},
		"failed call":        {manifestFile, "statusCode: 200", "statusCode: 503", "HTTP 503"},
		"unmocked call":      {manifestFile, "example/now", "example/then", "no call is made"},
		"bad status":         {manifestFile, "statusCode: 200", "statusCode: 2.5", "expected a whole number"},
		"path as url":        {manifestFile, "https://tides.example", "", "a path of the API server goes in urlPath"},
		"no projection":      {manifestFile, "name: pilots", "name: cooks", "globalContextEntries has no crew.pilots"},
		"two sources":        {manifestFile, "fieldPath:", "resources: []\n  fieldPath:", "give one of data, resources and resourceFiles"},
		"forbidden result":   {manifestFile, "{status: pass}", "{status: fail}", "the result is what `error` forbids"},
		"false expression":   {manifestFile, ")): 5", ")): 6", "(length(name)): found 5, expected 6"},
		"broken expression":  {manifestFile, "(length(name))", "(length(name]))", "kyverno-test.yaml:24:5: error:"},
		"check on nothing":   {manifestFile, "ruleType: Validation", "ruleType: Mutation", "this check matches no rule's result"},
		"binding in a check": {manifestFile, "(length(name))", "(length(name))->size", "a binding is not supported in checks"},
	} {
		t.Run(name, func(t *testing.T) {
			enterHarbor(t)
			editFixture(t, c.file, c.from, c.to)
			run := runLine(t, "test .", "")
			assert.Equal(t, 1, run.status)
			assert.Contains(t, run.stdout, c.want)
		})
	}
}

func TestTestLenientAcceptsOnlyWhatKyvernoDoes(t *testing.T) {
	for name, c := range map[string]struct {
		file, from, to string
		status         int
	}{
		"unmatched resource":        {manifestFile, "result: skip", "result: pass", 0},
		"no such rule":              {manifestFile, "rule: add-owner", "rule: other", 0},
		"one of two resources":      {manifestFile, "[good]", "[good, gone]", 0},
		"not in patchedResources":   {"patched.yaml", "name: prices", "name: other", 0},
		"no name, so all are tried": {manifestFile, "[good]", "[gone]", 1},
		"no such policy":            {manifestFile, "policy: pinned", "policy: other", 1},
		"wrong result":              {manifestFile, "result: fail", "result: pass", 1},
		"wrong patch":               {"patched.yaml", "owner: shop", "owner: bank", 1},
		"broken policy":             {"policies.yaml", "pattern:", "patern:", 1},
	} {
		t.Run(name, func(t *testing.T) {
			enterShop(t)
			editFixture(t, c.file, c.from, c.to)
			strict, lenient := runLine(t, "test .", ""), runLine(t, "test . --lenient --detailed-results", "")
			assert.Equal(t, 1, strict.status)
			assert.Equal(t, c.status, lenient.status)
			if c.status == 0 {
				assert.Contains(t, strict.stdout, "so does --lenient")
				assert.Contains(t, lenient.stdout, ": accepted: ")
			}
		})
	}
}

func TestTestWritesOneDocumentInEachFormat(t *testing.T) {
	enterShop(t)
	editFixture(t, manifestFile, "result: pass", "result: fail")
	const want = `[{"ID": 1, "POLICY": "pinned", "RULE": "no-latest", "RESOURCE": "v1/Pod/default/good",
		"RESULT": "Fail", "REASON": "want fail, got pass", "FILE": "kyverno-test.yaml", "LINE": 11}]`
	run := runLine(t, "test . --fail-only -o json", "")
	assert.Equal(t, 1, run.status)
	assert.JSONEq(t, want, run.stdout)
	assert.Contains(t, run.stderr, "Test Summary: 3 tests passed and 1 tests failed")
	fromYAML, err := yaml.YAMLToJSON([]byte(runLine(t, "test . --fail-only -o yaml", "").stdout))
	require.NoError(t, err)
	assert.JSONEq(t, want, string(fromYAML))

	editFixture(t, manifestFile, "[prices]", `["a|<b>\n\e]]>"]`)
	assert.Contains(t, runLine(t, "test . -o markdown", "").stdout, `| a\|\<b\>  \]\]\> | Fail |`)
	assert.True(t, json.Valid([]byte(runLine(t, "test . -o json", "").stdout)))

	require.NoError(t, os.Mkdir("more", 0o700))
	writeFixture(t, "more/"+manifestFile, "results: 3")
	type counts struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
		Errors   int `xml:"errors,attr"`
	}
	var junit struct {
		Suites []counts `xml:"testsuite"`
	}
	require.NoError(t, xml.Unmarshal([]byte(runLine(t, "test . -o junit", "").stdout), &junit))
	assert.Equal(t, []counts{{4, 2, 0}, {1, 0, 1}}, junit.Suites)
}
