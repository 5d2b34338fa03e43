package commands

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const dump = `apiVersion: v1
kind: List
items:
- {apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: owner}, spec: {rules: [{name: r, match: {any: [{resources: {kinds: [ConfigMap, Secret]}}]},
   validate: {message: "<script>{{request.object.data.a}}", pattern: {metadata: {labels: {owner: "?*"}}}}}]}}
- {apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: admission-only}, spec: {background: false, rules: [{name: r,
   match: {any: [{resources: {kinds: [ConfigMap]}}]}, validate: {deny: {}}}]}}
- {apiVersion: policies.kyverno.io/v1, kind: MutatingPolicy, metadata: {name: label}, spec: {
   matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]},
   mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: 'Object{metadata: Object.metadata{labels: {"owner": "a"}}}'}}]}}
- {apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: x, namespace: lab}, spec: {exceptions: [{policyName: owner, ruleNames: [r]}],
   match: {any: [{resources: {kinds: [Secret]}}]}}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: good, namespace: fine, labels: {owner: a}}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: bad, namespace: shop}, data: {a: text}}
- {apiVersion: v1, kind: Secret, metadata: {name: key, namespace: shop}, data: {a: c2VjcmV0}}
`

func TestScanOfADump(t *testing.T) {
	for _, format := range scanFormats {
		run := runLine(t, "scan -r - --output-format "+format, dump)
		assert.Equal(t, 1, run.status, format)
		assert.Contains(t, run.stdout, "mutation is not applied", format)
		for _, absent := range []string{"admission-only", "good", "c2VjcmV0"} {
			assert.NotContains(t, run.stdout, absent, format)
		}
	}
	assert.NotContains(t, runLine(t, "scan -r - --output-format html", dump).stdout, "<script")

	var report struct{ Summary map[string]int }
	require.NoError(t, json.Unmarshal([]byte(runLine(t, "scan -r - --exception-namespace lab --output-format json", dump).stdout), &report))
	assert.Equal(t, map[string]int{"pass": 2, "fail": 2, "skip": 1, "warn": 0, "error": 0}, report.Summary)
	assert.Zero(t, runLine(t, "scan -r - -n fine", dump).status)
}

func TestScanSaysWhatIsMissing(t *testing.T) {
	_, objects, _ := strings.Cut(dump, "[Secret]}}]}}}\n")
	for line, want := range map[string]string{
		"scan": "either --cluster or --resource", "scan -r - --output-format htm": `"html"`, "scan -r -": "found no policy", "scan absent.yaml -r -": "absent.yaml",
	} {
		run := runLine(t, line, "apiVersion: v1\nkind: List\nitems:\n"+objects)
		assert.Equal(t, 1, run.status, line)
		assert.Contains(t, run.stderr, want, line)
	}
}

func TestScanRefusesADumpThatCannotAnswer(t *testing.T) {
	const selecting = dump + `- {apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: prod}, spec: {rules: [{name: r,
   match: {any: [{resources: {kinds: [ConfigMap], namespaceSelector: {matchLabels: {tier: prod}}}}]}, validate: {deny: {}}}]}}
`
	run := runLine(t, "scan -r - -n fine", selecting)
	assert.Equal(t, 1, run.status)
	assert.Contains(t, run.stderr, `lacks the Namespace "fine"`)
	assert.Zero(t, runLine(t, "scan -r - -n fine", selecting+"- {apiVersion: v1, kind: Namespace, metadata: {name: fine}}\n").status)

	run = runLine(t, "scan -r - -n nope", dump)
	assert.Equal(t, 1, run.status)
	assert.Contains(t, run.stderr, `no object in the namespace "nope"`)
}

func TestScanLeavesOutAnExceptionWhoseTimeIsUp(t *testing.T) {
	const created = `creationTimestamp: "2020-01-01T00:00:00Z", `
	for metadata, warning := range map[string]string{
		`labels: {cleanup.kyverno.io/ttl: "2020-01-31"}`:    "its time was up at 2020-01-31T00:00:00Z",
		created + `labels: {cleanup.kyverno.io/ttl: 2d}`:    "its time was up at 2020-01-03T00:00:00Z",
		`labels: {cleanup.kyverno.io/ttl: never}`:           `is "never"`,
		created + `labels: {cleanup.kyverno.io/ttl: 5000w}`: "",
		`labels: {cleanup.kyverno.io/ttl: 2d}`:              "",
	} {
		run := runLine(t, "scan -r - --exception-namespace lab", strings.Replace(dump, "namespace: lab}", "namespace: lab, "+metadata+"}", 1))
		assert.Equal(t, warning == "", strings.Contains(run.stdout, "skip: 1"), metadata)
		assert.Contains(t, run.stderr, warning, metadata)
	}
}
