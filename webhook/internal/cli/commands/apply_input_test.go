package commands

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestApplyFindsExceptionsWhereItIsTold(t *testing.T) {
	enterDepot(t)
	exception := readFixture(t, "outputs/exceptions.yaml")
	for flags, want := range map[string]int{
		"--exception -": 0, "--exceptions -": 0,
		"- --exceptions-within-policies": 0, "-": 1,
		"-r - --exceptions-within-resources": 0, "-r - --exceptions-with-resources": 0, "-r -": 1,
	} {
		assert.Equal(t, want, runLine(t, applyToDepot+flags, exception).status, flags)
	}
	assert.Contains(t, runLine(t, applyToDepot+"-", exception).stderr, "add --exceptions-within-policies")
}

func TestApplyLooksUpWhatItIsGiven(t *testing.T) {
	enterDepot(t)
	const deny = `validate: {message: "newest is {{ found }}", deny: {}}`
	writeFixture(t, "entry.yaml", `{apiVersion: kyverno.io/v2, kind: GlobalContextEntry, metadata: {name: maps}, spec: {
  kubernetesResource: {version: v1, resource: configmaps, namespace: depot}, projections: [{name: newest, jmesPath: "[0].data.newest"}]}}`)
	writeFixture(t, "context.yaml", `{apiVersion: cli.kyverno.io/v1alpha1, kind: Context, spec: {resources: [
  {apiVersion: v1, kind: ConfigMap, metadata: {namespace: depot, name: tenants}, data: {newest: dairy}}]}}`)
	for _, entry := range []string{
		`{name: map, configMap: {namespace: depot, name: tenants}}, {name: found, variable: {jmesPath: map.data.newest}}`,
		`{name: found, apiCall: {urlPath: /api/v1/configmaps, jmesPath: "items[0].data.newest"}}`,
		`{name: found, globalReference: {name: maps.newest}}`,
	} {
		for _, flags := range []string{"-r existing.yaml", "--target-resource existing.yaml", "--context-file context.yaml"} {
			run := runLine(t, "apply - -r resources.yaml,entry.yaml "+flags, policyOf("asks", "context: ["+entry+"], "+deny))
			assert.Contains(t, run.stdout, "newest is dairy", "%s %s: %s", entry, flags, run.stderr)
		}
	}
}

func TestApplyTakesAKindsScopeFromItsCRD(t *testing.T) {
	enterDepot(t)
	writeFixture(t, "crd.yaml", `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: ovens.depot.example},
  spec: {group: depot.example, scope: Cluster, names: {kind: Oven, plural: ovens}}}`)
	const line, oven = "apply policies.yaml -r - --stdin", "{apiVersion: depot.example/v1, kind: Oven, metadata: {name: big}}"
	assert.Contains(t, runLine(t, line, oven).stdout, "namespace: default")
	assert.Equal(t, "---\napiVersion: depot.example/v1\nkind: Oven\nmetadata:\n  name: big\n", runLine(t, line+" --crd-paths crd.yaml", oven).stdout)
}

func TestApplyTellsEveryErrorAndJudgesTheRest(t *testing.T) {
	enterDepot(t)
	writeFixture(t, "broken.yaml", "a: [")
	run := runLine(t, applyToDepot+"- broken.yaml missing.yaml -o out", policyOf("slips", "contxt: [], validate: {mesage: m, deny: {}}"))
	assert.Equal(t, 1, run.status)
	for _, want := range []string{`did you mean "context"?`, `did you mean "message"?`, "broken.yaml:1", "missing.yaml: no such file", "the results are incomplete"} {
		assert.Contains(t, run.stderr, want)
	}
	assert.Contains(t, run.stdout, "pass: 3, fail: 1")
	assert.NoDirExists(t, "out")
}

func TestApplyWritesGeneratedObjectsAndTargets(t *testing.T) {
	enterDepot(t)
	runLine(t, applyToDepot+"-o out", "")
	assert.Contains(t, readFixture(t, "out/tenants-generated.yaml"), "token: c2VzYW1l\n")
	assert.Contains(t, readFixture(t, "out/bakery-mutated.yaml"), "  name: bakery\n---\napiVersion: v1\ndata:\n  newest: bakery\n")
}

func TestApplyHidesASecretInADiff(t *testing.T) {
	enterDepot(t)
	run := runLine(t, "apply - -r existing.yaml", `{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: rotate}, spec: {rules: [
  {name: rule, match: {any: [{resources: {kinds: [Secret]}}]}, mutate: {patchStrategicMerge: {data: {token: bmV3}}}}]}}`)
	assert.Contains(t, run.stdout, "-  token: (hidden)\n         +  token: (hidden, changed)\n")
}

func TestApplyRunsOldSpellings(t *testing.T) {
	enterDepot(t)
	run := runLine(t, "apply - -r resources.yaml", `{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: old},
  spec: {validationFailureAction: enforce, rules: [{name: turn off the service links that nothing in this cluster has any use for,
    match: {resources: {kinds: [Pod]}}, mutate: {overlay: {spec: {enableServiceLinks: false}}}}]}}`)
	require.Zero(t, run.status, run.stderr)
	assert.Contains(t, run.stdout, "+  enableServiceLinks: false\n")
}

func TestApplyWarnsOfKyvernosLogFlags(t *testing.T) {
	enterShop(t)
	run := runLine(t, applyToShop+"--audit-warn -v 4", "")
	assert.Zero(t, run.status)
	assert.Equal(t, "warning: --v has no effect: this command keeps no log\n", run.stderr)
}

func TestApplyWarnsOfWhatWouldGoUnnoticed(t *testing.T) {
	enterShop(t)
	for _, c := range []struct{ flags, stdin, want string }{
		{"-r -", "{apiVersion: v1, kind: POD}", `no cluster has the kind "POD"`},
		{"-r -", "{apiVersion: apps/v1, kind: deployment}", `no cluster has the kind "deployment"`},
		{"-r -", "{apiVersion: depot.example/v1, kind: 'Oven '}", `no cluster has the kind "Oven "`},
		{"-r -", "{apiVersion: v1, kind: Ｐｏｄ}", `no cluster has the kind "Ｐｏｄ"`},
		{"-r -", "{apiVersion: V1, kind: Service}", `no cluster has the apiVersion "V1"`},
		{"-f -", "policies: [{name: pined}]", `did you mean "pinned"?`},
		{"-f -", "# nothing", "<stdin>: warning: this values file is empty"},
	} {
		run := runLine(t, applyToShop+"--audit-warn "+c.flags, c.stdin)
		assert.Zero(t, run.status, c.stdin)
		assert.Contains(t, run.stderr, c.want)
	}
	assert.Empty(t, runLine(t, applyToShop+"-r -", "{apiVersion: depot.example/v1, kind: VPC}").stderr)
}
