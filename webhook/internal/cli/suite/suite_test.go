package suite_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/webhook/internal/cli/suite"
)

// memory is a source of files by name.
type memory map[string]string

func (memory) Find(paths []string) ([]string, error) { return paths, nil }

func (m memory) Read(path string) ([]byte, error) {
	if text, exists := m[path]; exists {
		return []byte(text), nil
	}
	return nil, fmt.Errorf("there is no %s", path)
}

var fixtures = memory{
	"policy": `apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: shop}
spec:
  background: false
  rules:
  - name: team
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate: {message: name a team, pattern: {metadata: {labels: {team: "?*"}}}}
  - name: tier
    match: {any: [{resources: {kinds: [Service]}}]}
    mutate: {patchStrategicMerge: {spec: {tier: gold}}}
  - name: copy
    match: {any: [{resources: {kinds: [Namespace]}}]}
    generate: {apiVersion: v1, kind: Secret, name: copy, namespace: lab, clone: {namespace: default, name: source}}
  - name: touch
    match: {any: [{resources: {kinds: [Namespace]}}]}
    mutate: {targets: [{apiVersion: v1, kind: ConfigMap, namespace: default, name: target}], patchStrategicMerge: {data: {a: b}}}
  - name: quota
    match: {any: [{resources: {kinds: [Namespace], operations: [DELETE]}}]}
    context: [{name: pods, apiCall: {urlPath: /api/v1/pods}}]
    validate: {deny: {conditions: {all: [{key: "{{ pods.count }}", operator: GreaterThan, value: 0}]}}}`,
	"resources": `{apiVersion: v1, kind: Pod, metadata: {name: good, labels: {team: a}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: bad}}
---
{apiVersion: v1, kind: Service, metadata: {name: front}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: lab}}`,
	"gold":    `{apiVersion: v1, kind: Service, metadata: {name: front, labels: {}}, spec: {tier: gold}}`,
	"silver":  `{apiVersion: v1, kind: Service, metadata: {name: front}, spec: {tier: silver}}`,
	"source":  `{apiVersion: v1, kind: Secret, metadata: {name: source}, data: {k: dg==}}`,
	"copy":    `{apiVersion: v1, kind: Secret, metadata: {name: copy, namespace: lab}, data: {k: dg==}}`,
	"target":  `{apiVersion: v1, kind: ConfigMap, metadata: {name: target}}`,
	"touched": `{apiVersion: v1, kind: ConfigMap, metadata: {name: target}, data: {a: b}}`,
}

// run runs a manifest that has the fixtures' policy and resources, and the given fields.
func run(t *testing.T, fields string, options suite.Options) *suite.Case {
	files := maps.Clone(fixtures)
	files["test"] = "policies: [policy]\nresources: [resources]\ntargetResources: [target]\n" + fields
	cases := suite.Run(t.Context(), files, []string{"test"}, options)
	require.Len(t, cases, 1)
	return cases[0]
}

func results(row string) string { return "results: [{policy: shop, " + row + "}]\n" }

func TestRowsThatAreMet(t *testing.T) {
	for _, fields := range []string{
		results("rule: team, resources: [good], result: pass"),
		results("rule: team, resources: [default/bad], result: fail"),
		results("rule: team, resource: bad, status: fail"),
		results("rule: team, resourceSpecs: [{version: v1, kind: Pod, name: bad}], result: fail"),
		results("rule: team, resources: [front], result: skip"),
		results("rule: tier, kind: Service, result: pass, patchedResources: gold"),
		results("rule: copy, resources: [lab], result: pass, cloneSourceResource: source, generatedResource: copy"),
		results("rule: touch, resources: [target], result: pass, patchedResources: touched"),
		results("rule: quota, resources: [lab], operation: DELETE, result: fail") + "apiCallResponses: [{urlPath: /api/v1/pods, response: {body: {count: 1}}}]",
		results("rule: quota, resources: [lab], operation: DELETE, result: pass") + "values: {globalValues: {pods.count: 0}}",
		"checks: [{match: {resource: {metadata: {name: bad}}}, assert: {status: fail}, error: {status: pass}}]",
	} {
		c := run(t, fields, suite.Options{})
		assert.True(t, c.Passed(), "%s%v %+v", fields, c.Diagnostics, c.Checks)
		assert.NotEmpty(t, c.Checks, fields)
	}
}

func TestRowsThatAreNotMet(t *testing.T) {
	for _, c := range []struct {
		fields, failure string
		// Kyverno lets an unchecked row through, and so does a lenient run.
		isUnchecked bool
	}{
		{results("rule: team, resources: [bad], result: pass"), "want pass, got fail", false},
		{results("rule: team, resources: [front], result: pass"), "want pass, got no result", true},
		{results("rule: taem, resources: [good], result: pass"), `no such rule (did you mean "team"?)`, true},
		{results("rule: team, resources: [other/good, good], result: pass"), "no such resource (it has Pod default/good)", true},
		{"results: [{policy: absent, result: pass}]", "the test has no such policy", false},
		{results("rule: tier, resources: [front], result: pass, patchedResources: silver"), "the patched resource differs", false},
		{results("rule: tier, resources: [front], result: pass, patchedResources: copy"), "copy has no v1 Service default/front", true},
		{results("rule: tier, resources: [front], result: pass, patchedResources: copy, failOnMissingResources: true"), "copy has no v1 Service", false},
		{results("rule: copy, resources: [lab], result: pass, cloneSourceResource: source, generatedResource: gold"), "gold has no v1 Secret lab/copy", false},
		{results("rule: touch, resources: [target], result: pass, patchedResources: target"), "the patched resource differs", false},
		{"checks: [{match: {resource: {metadata: {name: bad}}}, assert: {status: pass}}]", "pass", false},
	} {
		strict := run(t, c.fields, suite.Options{})
		require.NotEmpty(t, strict.Checks, "%s%v", c.fields, strict.Diagnostics)
		assert.Contains(t, strict.Checks[0].Failure, c.failure)
		assert.Equal(t, 4, strict.Checks[0].Position.Line, c.fields)
		assert.Equal(t, 1, suite.Summarize([]*suite.Case{strict}).FailedCases, c.fields)
		assert.Equal(t, c.isUnchecked, run(t, c.fields, suite.Options{Lenient: true}).Passed(), c.fields)
	}
}

func TestABrokenManifestRunsNothing(t *testing.T) {
	for fields, want := range map[string]string{
		"":                                    "it tests nothing",
		"checks: [{match: {}}]":               "it tests nothing",
		"results: [{result: pass}]":           "names no policy",
		results("result: fine"):               "result must be",
		results("result: pass, status: fail"): "they differ",
		results("result: pass, operation: PATCH"):  "operation must be",
		results("result: pass") + "userinfo: gone": "there is no gone",
	} {
		c := run(t, fields, suite.Options{Lenient: true})
		assert.ErrorContains(t, c.Diagnostics.Err(), want)
		assert.Empty(t, c.Checks, fields)
		assert.False(t, c.Passed(), fields)
	}
}

func TestASelectorChoosesChecks(t *testing.T) {
	const rows = "results: [{policy: shop, rule: team, resources: [good, bad], result: pass}, {policy: shop, rule: tier, resources: [front], result: pass}]"
	for text, want := range map[string][]string{
		"policy=*, rule=ti?r":   {"shop/tier on Service default/front"},
		"rule=t*,resource=b*":   {"shop/team on Pod default/bad"},
		"policy=shop,rule=team": {"shop/team on Pod default/good", "shop/team on Pod default/bad"},
	} {
		selector, err := suite.ParseSelector(text)
		require.NoError(t, err)
		var got []string
		for _, check := range run(t, rows, suite.Options{Selector: selector}).Checks {
			got = append(got, check.Subject())
		}
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"team", "kind=Pod", "rule=a,rule=b"} {
		_, err := suite.ParseSelector(text)
		assert.ErrorContains(t, err, "each at most once")
	}
}

func TestARowThatExpectsAnErrorComparesWhatIsStillGenerated(t *testing.T) {
	files := maps.Clone(fixtures)
	files["policy"] = `{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: shop}, spec: {rules: [{name: copy, match: {any: [{resources: {kinds: [Namespace]}}]},
  generate: {foreach: [{list: "['absent', 'source']", apiVersion: v1, kind: Secret, name: copy, namespace: lab, clone: {namespace: default, name: "{{ element }}"}}]}}]}}`
	for expected, passes := range map[string]bool{"copy": true, "gold": false} {
		files["test"] = "policies: [policy]\nresources: [resources]\n" + results("rule: copy, resources: [lab], result: error, cloneSourceResource: source, generatedResource: "+expected)
		c := suite.Run(t.Context(), files, []string{"test"}, suite.Options{})[0]
		assert.Equal(t, passes, c.Passed(), "%v %+v", c.Diagnostics, c.Checks)
	}
}
