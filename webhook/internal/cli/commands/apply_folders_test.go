package commands

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// enterFolder makes a working folder that has the given files.
func enterFolder(t *testing.T, sets ...map[string]string) {
	t.Chdir(t.TempDir())
	for _, set := range sets {
		for name, content := range set {
			require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o750))
			writeFixture(t, name, content)
		}
	}
}

const (
	namedHead  = "apiVersion: kyverno.io/v1\nkind: ClusterPolicy\nmetadata: {name: named}\n"
	otherHead  = "apiVersion: kyverno.io/v1\nkind: ClusterPolicy\nmetadata: {name: other}\n"
	namedRules = "rules: [{name: r, match: {any: [{resources: {kinds: [Pod]}}]}, validate: {pattern: {metadata: {name: '?*'}}}}]"
	chainsaw   = "apiVersion: chainsaw.kyverno.io/v1alpha1\nkind: Test\nmetadata: {name: t}\n"
)

var garden = map[string]string{
	"policies/named.yaml": namedHead + "spec: {" + namedRules + "}",
	"pods/pod.yaml":       "{apiVersion: v1, kind: Pod, metadata: {name: hose}}",
}

func TestApplyPassesOverOtherToolsFiles(t *testing.T) {
	for name, others := range map[string]map[string]string{
		"JSON patch":       {"policies/x.yaml": "- {op: replace, path: /spec/background, value: false}"},
		"text":             {"policies/x.yaml": "v1.2.3"},
		"chart":            {"policies/x.yaml": "{apiVersion: v2, name: chart, version: 1.0.0}"},
		"kustomization":    {"policies/x.yaml": "{kind: Kustomization, resources: [named.yaml]}"},
		"status":           {"policies/x.yaml": otherHead + "spec: {}\nstatus: {conditions: [{type: Ready}]}"},
		"part of a policy": {"policies/x.yaml": namedHead + "spec: {background: false}"},
		"listed patch": {
			"policies/x.yaml":             otherHead + "spec: {rules: [{name: r, $patch: delete}]}",
			"policies/kustomization.yaml": "patches: [{path: x.yaml}]",
		},
		"whole patch": {
			"policies/x.yaml":             namedHead + "spec: {background: false, " + namedRules + "}",
			"policies/kustomization.yaml": "patchesStrategicMerge: [./x.yaml]",
		},
		"Chainsaw stub": {
			"policies/x.yaml":             namedHead + "spec: {(length(rules)): 1}",
			"policies/chainsaw-test.yaml": chainsaw + "spec: {steps: [{try: [{apply: {file: named.yaml}}, {assert: {file: x.yaml}}]}]}",
		},
		"among resources": {"pods/x.yaml": "resources: [pod.yaml]", "pods/patch.yaml": "- {op: remove, path: /spec}"},
	} {
		t.Run(name, func(t *testing.T) {
			enterFolder(t, garden, others)
			run := runLine(t, "apply policies -r pods", "")
			assert.Zero(t, run.status, run.stderr)
			assert.Regexp(t, `x.yaml[:\d]* warning: .* left out`, run.stderr)
			assert.Contains(t, run.stdout, "pass: 1, fail: 0")
			assert.Equal(t, 1, runLine(t, "apply policies/named.yaml policies/x.yaml -r pods/pod.yaml -r pods/x.yaml", "").status)
		})
	}
}

func TestAMistakeInAFolderStaysAnError(t *testing.T) {
	const misspelt = otherHead + "spec: {backgrund: false, " + namedRules + "}"
	for name, others := range map[string]map[string]string{
		"field":           {"policies/x.yaml": misspelt},
		"with a status":   {"policies/x.yaml": misspelt + "\nstatus: {}"},
		"spec":            {"policies/x.yaml": otherHead + "sepc: {" + namedRules + "}"},
		"same name":       {"policies/x.yaml": namedHead + "spec: {rulez: []}"},
		"second policy":   {"policies/x.yaml": namedHead + "spec: {background: false, " + namedRules + "}"},
		"kind":            {"policies/x.yaml": "{apiVersion: kyverno.io/v1, kind: ClusterPolcy, metadata: {name: x}, spec: {}}"},
		"no kind":         {"policies/x.yaml": "{apiVersion: kyverno.io/v1, Kind: ClusterPolicy}"},
		"no apiVersion":   {"policies/x.yaml": "{apiversion: kyverno.io/v1, kind: ClusterPolicy}"},
		"neither":         {"policies/x.yaml": "{apiversion: kyverno.io/v1, Kind: ClusterPolicy, spec: {" + namedRules + "}}"},
		"in a list":       {"policies/x.yaml": "- apiVersion: kyverno.io/v1\n  kind: ClusterPolicy"},
		"after a list":    {"policies/x.yaml": "- op: remove\n---\n" + misspelt},
		"syntax":          {"policies/x.yaml": otherHead + "spec: ["},
		"resource's kind": {"pods/x.yaml": "{apiVersion: v1, Kind: Pod, metadata: {name: x}}"},
		"asserted policy": {
			"policies/x.yaml":             misspelt,
			"policies/chainsaw-test.yaml": chainsaw + "spec: {steps: [{try: [{assert: {file: x.yaml}}]}]}",
		},
		"applied policy": {
			"policies/x.yaml":             misspelt + "\nstatus: {}",
			"policies/chainsaw-test.yaml": chainsaw + "spec: {steps: [{try: [{apply: {file: ./x.yaml}}, {assert: {file: x.yaml}}]}]}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			enterFolder(t, garden, others)
			run := runLine(t, "apply policies -r pods", "")
			assert.Equal(t, 1, run.status)
			assert.Regexp(t, `x.yaml:[:\d]+ error: `, run.stderr)
		})
	}
}

func TestApplyTakesWhatPipelinesPassToKyverno(t *testing.T) {
	enterFolder(t, garden)
	for flags, want := range map[string]string{
		"--resource=pods/pod.yaml,":          "--resource has an empty item",
		"-r pods --resources ,pods":          "--resource has an empty item",
		"-r pods --crd-paths=, --set a=b,":   "--set has an empty item",
		"-r pods --batch-size 5":             "--batch-size has no effect",
		"-r pods --show-performance -v 2":    "--show-performance has no effect",
		"-r pods -n garden":                  "--namespace has no effect: it goes with --cluster",
		"-r pods -b main --password hunter2": "--password has no effect: no path is a Git URL",
	} {
		run := runLine(t, "apply policies "+flags, "")
		assert.Zero(t, run.status, run.stderr)
		assert.Contains(t, run.stderr, want)
		assert.Contains(t, run.stdout, "pass: 1, fail: 0")
	}
}

func TestOutputIsEmptyIfNoPolicyMutates(t *testing.T) {
	enterFolder(t, garden, map[string]string{"out.yaml": "stale"})
	require.Zero(t, runLine(t, "apply policies -r pods -o out", "").status)
	entries, err := os.ReadDir("out")
	require.NoError(t, err)
	assert.Empty(t, entries)
	require.Zero(t, runLine(t, "apply policies -r pods -o out.yaml", "").status)
	assert.Empty(t, readFixture(t, "out.yaml"))
}

func TestOutputHasWhatAMutatingPolicyRanOn(t *testing.T) {
	enterFolder(t, garden, map[string]string{"pods/map.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: seeds}}"})
	run := runLine(t, "apply - -r pods -o out", `{apiVersion: policies.kyverno.io/v1, kind: MutatingPolicy, metadata: {name: m}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]},
  mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{metadata: Object.metadata{labels: {'a': 'b'}}}"}}]}}`)
	require.Zero(t, run.status, run.stderr)
	assert.FileExists(t, "out/hose-mutated.yaml")
	assert.NoFileExists(t, "out/seeds-mutated.yaml")
}
