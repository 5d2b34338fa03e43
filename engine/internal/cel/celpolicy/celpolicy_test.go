package celpolicy_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	_ "github.com/stile-policy/stile/engine/cel"
)

const (
	configMaps = `resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]`
	matching   = `matchConstraints: {` + configMaps + `}, `
	stamping   = `mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{data: {'stamp': 'yes'}}"}}]`
)

func load(kind, spec string) ([]*engine.Policy, engine.Diagnostics) {
	return engine.Load("policy.yaml", []byte("{apiVersion: policies.kyverno.io/v1, kind: "+kind+", metadata: {name: p, namespace: port}, spec: {"+spec+"}}"))
}

func configMap(namespace, name, rest string) string {
	return `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "` + namespace + `", "name": "` + name + `", "labels": {"name": "` + name + `"}}` + rest + `}`
}

// cluster has three ConfigMaps, in namespaces that are labelled with their names.
type cluster struct{}

func (cluster) Lookup(_ context.Context, query engine.Query) (engine.Data, error) {
	switch {
	case query.Type == engine.QueryNamespaceLabels:
		return engine.ParseData([]byte(`{"name": "` + query.Namespace + `"}`))
	case query.URL == "/api/v1/configmaps":
		return engine.ParseData([]byte(`{"items": [` + configMap("port", "a", "") + "," + configMap("port", "b", "") + "," + configMap("bank", "c", "") + `]}`))
	}
	return engine.Data{}, errors.New("no answer")
}

type stage func(*engine.Set, context.Context, *engine.Request, engine.Options, *engine.Result)

// results lists each result's status, with the name of its target if it has one.
func results(t *testing.T, run stage, kind, spec, object string) string {
	policies, problems := load(kind, spec)
	require.NoError(t, problems.Err(), spec)
	request, err := engine.NewRequest(engine.Attributes{Object: []byte(object)})
	require.NoError(t, err)
	var result engine.Result
	run(engine.NewSet(policies...), t.Context(), request, engine.Options{Host: cluster{}}, &result)
	var words []string
	for _, rule := range result.Rules() {
		words = append(words, string(rule.Status))
		for _, origin := range rule.Origins {
			words = append(words, origin.Name)
		}
	}
	return strings.Join(words, " ")
}

func TestTargets(t *testing.T) {
	const onlyB = `[{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [configmaps], resourceNames: [b]}]`
	for constraints, want := range map[string]string{
		configMaps:                "pass a pass b pass c",
		"resourceRules: " + onlyB: "pass b",
		configMaps + ", excludeResourceRules: " + onlyB:                 "pass a pass c",
		configMaps + ", objectSelector: {matchLabels: {name: a}}":       "pass a",
		configMaps + ", namespaceSelector: {matchLabels: {name: bank}}": "pass c",
		`expression: "resource.List('v1', 'configmaps', '')"`:           "pass a pass b pass c",
		`expression: "resource.List('v1', 'configmaps', '').items[1]"`:  "pass b",
		`expression: "resource.List('v1', 'secrets', '')"`:              "error",
	} {
		spec := matching + "evaluation: {mutateExisting: {enabled: true}}, targetMatchConstraints: {" + constraints + "}, " + stamping
		assert.Equal(t, want, results(t, (*engine.Set).Plan, "MutatingPolicy", spec, configMap("port", "trigger", "")), constraints)
	}
}

func TestANamespacedPolicyHasTargetsOnlyInItsNamespace(t *testing.T) {
	for namespace, want := range map[string]string{"port": "pass a", "bank": "error", "": "error"} {
		spec := matching + "evaluation: {mutateExisting: {enabled: true}}, targetMatchConstraints: {expression: object.target}, " + stamping
		trigger := configMap("port", "trigger", `, "target": `+configMap(namespace, "a", ""))
		assert.Equal(t, want, results(t, (*engine.Set).Plan, "NamespacedMutatingPolicy", spec, trigger), namespace)
	}
}

func TestAMutationOfStoredObjects(t *testing.T) {
	const spec = matching + "evaluation: {mutateExisting: {enabled: true}}, " + stamping
	bare, stamped := configMap("port", "a", ""), configMap("port", "a", `, "data": {"stamp": "yes"}`)
	assert.Equal(t, "pass", results(t, (*engine.Set).Apply, "MutatingPolicy", spec, bare), "a request does not set the second rule off")
	assert.Equal(t, "pass a", results(t, (*engine.Set).Plan, "MutatingPolicy", spec, bare))
	assert.Equal(t, "fail", results(t, (*engine.Set).Scan, "MutatingPolicy", spec, bare))
	assert.Equal(t, "pass", results(t, (*engine.Set).Scan, "MutatingPolicy", spec, stamped))
}

func TestMistakesAreRefused(t *testing.T) {
	const validations = "validations: [{expression: 'true'}]"
	template := func(text string) string {
		return matching + "generate: [{template: {interpolate: cel, value: '" + text + "'}}]"
	}
	for _, c := range []struct{ kind, spec, want string }{
		{"ValidatorPolicy", matching + validations, `"ValidatorPolicy" is not a value`},
		{"ValidatingPolicy", validations, "matchConstraints"},
		{"ValidatingPolicy", matching + "variables: [{name: a, expression: '1'}, {name: a, expression: '2'}], " + validations, `already named "a"`},
		{"MutatingPolicy", matching + "evaluation: {mutateExisting: {enabled: true}}, targetMatchConstraints: {" + strings.Replace(configMaps, "configmaps", "'*'", 1) + "}, " + stamping, "a wildcard"},
		{"GeneratingPolicy", matching + `generate: [{expression: "generator.Apply([object])"}]`, "needs a namespace and a list"},
		{"GeneratingPolicy", template("a: (( size(object )"), "no closing ))"},
		{"GeneratingPolicy", template("a: ["), "of the template"},
		{"GeneratingPolicy", template("# nothing"), "has no document"},
		{"PolicyException", "policyRefs: []", "at least one policy"},
	} {
		policies, problems := load(c.kind, c.spec)
		assert.Empty(t, policies, c.spec)
		assert.ErrorContains(t, problems.Err(), c.want)
	}
}
