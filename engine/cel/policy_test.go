package cel_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
)

func TestActionsAndFailurePolicies(t *testing.T) {
	const fails, errs = `validations: [{expression: "false", messageExpression: "'no ' + object.metadata.name"}]`, `validations: [{expression: object.absent}]`
	for spec, want := range map[string]string{
		fails:                                  `"allowed":false,"status":{"status":"Failure","code":400,"message":"Policy p failed: no web"`,
		"validationActions: [Warn], " + fails:  `"allowed":true,"warnings":["Policy p failed: no web"]`,
		"validationActions: [Audit], " + fails: `"allowed":true,"auditAnnotations":{"failed-audit-rules":"p"}`,
		errs:                                   `"message":"Policy p error: `,
		"failurePolicy: Ignore, " + errs:       `"allowed":true,"warnings":["Policy p error: `,

		`failurePolicy: Ignore, validations: [{expression: object.absent}, {expression: "false"}]`:                `"allowed":false`,
		`matchConditions: [{name: a, expression: object.absent}, {name: b, expression: "false"}], ` + fails:       `"allowed":true}`,
		`failurePolicy: Ignore, auditAnnotations: [{key: k, valueExpression: "string(object.absent)"}], ` + fails: `"allowed":false`,
	} {
		assert.Contains(t, string(apply(t, policy("ValidatingPolicy", onPods+spec), pod(""), nil).AppendReview(nil)), want, spec)
	}
}

func TestAPodPolicySeesAControllersTemplate(t *testing.T) {
	const expression = `object.spec.hostPID && object.metadata.labels.team == 'b' && object.metadata.name == 'web' && object.kind == 'Deployment'`
	assert.Equal(t, "pass: success", said(apply(t, validating(expression), deployment("hostPID: true"), nil)))
	assert.Empty(t, said(apply(t, policy("ValidatingPolicy", onPods+`autogen: {podControllers: {controllers: [jobs]}}, `+validations("false")), deployment(""), nil)))
	assert.Empty(t, said(apply(t, policy("ValidatingAdmissionPolicy", onPods+validations("false")), deployment(""), nil)))
}

func TestExceptions(t *testing.T) {
	text := validating(`'x' in exceptions.allowedValues`)
	const forIt = `policyRefs: [{kind: ValidatingPolicy, name: p}], `
	for spec, want := range map[string]string{
		forIt: "skip: rule is skipped due to policy exception: shop/p", forIt + `reportResult: pass`: "pass: rule is passed", forIt + `allowedValues: [x]`: "pass: success",
		forIt + `matchConditions: [{name: c, expression: object.absent}]`: "fail", forIt + `expiresAt: "2020-01-01T00:00:00Z"`: "fail",
		`policyRefs: [{kind: MutatingPolicy, name: p}]`: "fail",
	} {
		assert.Contains(t, said(apply(t, text+policy("PolicyException", spec), pod(""), nil)), want, spec)
	}
}

func TestBindingsAndParameters(t *testing.T) {
	text := policy("ValidatingAdmissionPolicy", onPods+`paramKind: {apiVersion: v1, kind: ConfigMap}, `+validations(`params.data.ok`))
	host := answers{"resources": `[{"metadata": {"name": "a", "namespace": "shop"}, "data": {"ok": true}}, {"metadata": {"name": "b", "namespace": "shop"}, "data": {"ok": false}}]`}
	host["resources a"], host["resources c"] = host["resources"], "[]"
	for spec, allowed := range map[string]bool{
		`paramRef: {name: a}`: true, `paramRef: {selector: {}}`: false, `paramRef: {selector: {}}, validationActions: [Audit]`: true,
		`paramRef: {name: c, parameterNotFoundAction: Allow}`: true, `paramRef: {name: c, parameterNotFoundAction: Deny}`: false,
		`paramRef: {selector: {}}, matchResources: {objectSelector: {matchLabels: {team: other}}}`: true,
	} {
		assert.Equal(t, allowed, apply(t, text+policy("ValidatingAdmissionPolicyBinding", "policyName: p, "+spec), pod(""), host).Allowed(), spec)
	}
}

func TestABindingWarnsOnlyIfItSaysSo(t *testing.T) {
	for actions, warns := range map[string]bool{"Warn": true, "Audit, Warn": true, "Audit": false} {
		text := policy("ValidatingAdmissionPolicy", onPods+validations("false")) +
			policy("ValidatingAdmissionPolicyBinding", "policyName: p, validationActions: ["+actions+"]")
		result := apply(t, text, pod(""), nil)
		assert.True(t, result.Allowed(), actions)
		assert.Equal(t, warns, strings.Contains(string(result.AppendReview(nil)), `"warnings"`), actions)
	}
}

func mutating(more, patchType, expression string) string {
	key := map[string]string{"JSONPatch": "jsonPatch", "ApplyConfiguration": "applyConfiguration"}[patchType]
	return policy("MutatingPolicy", onPods+more+`mutations: [{patchType: `+patchType+`, `+key+`: {expression: `+strconv.Quote(expression)+`}}]`)
}

func TestMutations(t *testing.T) {
	const before = `containers: [{name: a, args: [x]}, {name: b}]`
	merge := func(more, spec string) string {
		return mutating(more, "ApplyConfiguration", `Object{spec: Object.spec{`+spec+`}}`)
	}
	for text, want := range map[string]string{
		merge("", `containers: [Object.spec.containers{name: 'c'}, Object.spec.containers{name: 'b', tty: true}]`):                          `containers: [{name: a, args: [x]}, {name: c}, {name: b, tty: true}]`,
		merge(`evaluation: {useServerSideApply: true}, `, `containers: [{'name': 'a', 'args': ['z']}]`):                                     `containers: [{name: a, args: [z]}, {name: b}]`,
		mutating("", "JSONPatch", `[JSONPatch{op: 'remove', path: (object.kind == 'Pod' ? '' : '/spec/template') + '/spec/containers/0'}]`): `containers: [{name: b}]`,
		mutating("", "JSONPatch", `[JSONPatch{op: 'test', path: '/spec', value: 1}, JSONPatch{op: 'remove', path: '/spec'}]`):               before,
	} {
		for _, kind := range []func(string) string{pod, deployment} {
			assert.JSONEq(t, string(toJSON(t, kind(want))), string(apply(t, text, kind(before), nil).Object()), text)
		}
	}
	for spec, want := range map[string]string{
		`containers: [{'name': 'a', 'args': ['z']}]`: ".spec.containers[0].args: may not mutate atomic", `hostPid: true`: "field not declared",
		`hostPID: 'yes'`: "expected boolean", `containers: [{'tty': true}, {'tty': true}]`: "needs its own name",
	} {
		result := apply(t, merge("", spec), pod(before), nil)
		assert.Contains(t, said(result), want)
		assert.Nil(t, result.Patch())
	}
}

func TestAJSONPatchIsAsStrictAsTheAPIServers(t *testing.T) {
	for operations, want := range map[string]string{
		`{'op': 'add', 'path': '/spec/a/b', 'value': 1}`:                                 "parent does not exist",
		`{'op': 'remove', 'path': '/spec/none'}, {'op': 'remove', 'path': '/spec/none'}`: `operation 2 (remove "/spec/none"): the path does not exist`,
		`{'op': 'replace', 'path': '/spec/a/b', 'value': 1}`:                             "does not exist",
		`{'op': 'replace', 'path': '/spec/list/1', 'value': 1}`:                          "out of range",
		strings.Repeat(`{'op': 'copy', 'from': '/spec', 'path': '/spec/list/-'}, `, 60):  "evaluation stopped",
	} {
		assert.Contains(t, said(apply(t, mutating("", "JSONPatch", "["+operations+"]"), pod("none: null, list: [0]"), nil)), want)
	}
	text := mutating("", "JSONPatch", `[{'op': 'replace', 'path': '/spec/a', 'value': {}}, {'op': 'add', 'path': '/spec/a/b', 'value': 1}]`)
	assert.JSONEq(t, string(toJSON(t, pod("a: {b: 1}"))), string(apply(t, text, pod(""), nil).Object()))
}

func TestWhatHasNoEffectGetsAWarning(t *testing.T) {
	for text, want := range map[string]string{
		policy("ValidatingPolicy", onPods+`autogen: {podControllers: {controllers: [Deployment]}}`):             "names no Pod controller",
		policy("ValidatingPolicy", `matchConstraints: {resourceRules: [{resources: [pods]}]}`):                  "matches nothing",
		policy("PolicyException", `policyRefs: [{kind: ValidatingPolcy, name: p}]`):                             "exempts nothing",
		mutating(`targetMatchConditions: [{name: c, expression: "true"}], `, "JSONPatch", "[]"):                 "without mutateExisting",
		mutating(`targetMatchConstraints: {expression: "{}"}, `, "JSONPatch", "[]"):                             "this policy does nothing",
		policy("ValidatingPolicy", onPods+`autogen: {podControllers: {controllers: [replicationcontrollers]}}`): "names no Pod controller",
		strings.Replace(mutating("", "JSONPatch", "[]"), "patchType", "applyConfiguration: {}, patchType", 1):   "with this patchType",
	} {
		_, diagnostics := engine.Load("policy.yaml", []byte(text))
		if assert.Len(t, diagnostics, 1, text) {
			assert.True(t, diagnostics[0].Warning)
			assert.Contains(t, diagnostics[0].Message, want)
		}
	}
}

func TestATemplateIsParsedBeforeItsPlaceholdersAreSought(t *testing.T) {
	const template = `# Fill in (( whatever )).
---
apiVersion: v1
kind: ConfigMap
metadata: {name: c, namespace: shop, labels: &base {plain: yes, other: on}}
data:
  <<: *base
  other: "(( object.metadata.labels[\"team\"] ))"
  single: '(( object.metadata.labels[''team''] ))-(( 1 + 1 ))'
`
	generating := func(text string) string {
		return policy("GeneratingPolicy", onPods+`generate: [{template: {interpolate: cel, value: `+strconv.Quote(text)+`}}]`)
	}
	generated := apply(t, generating(template), pod(""), nil).Rules()[0].Generated
	assert.JSONEq(t, `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c", "namespace": "shop", "labels": {"plain": "yes", "other": "on"}},
		"data": {"plain": "yes", "other": "a", "single": "a-2"}}`, string(generated[0]))

	bomb := "a0: &a0 [x, x]"
	for i := range 40 {
		bomb += fmt.Sprintf("\na%d: &a%[1]d [*a%d, *a%[2]d]", i+1, i)
	}
	for text, want := range map[string]string{bomb: "too large", "a: &a [*a]": "nested too deeply", "(( 'a' )): b": "cannot be in a key", "a: .inf": "JSON has no value"} {
		_, diagnostics := engine.Load("policy.yaml", []byte(generating(text)))
		assert.ErrorContains(t, diagnostics.Err(), want)
	}
}

func TestATemplatesPlaceholderIsData(t *testing.T) {
	const template = `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: (( object.metadata.namespace )), name: (( object.metadata.name ))-\(( }, data: "(( {'a': object.spec.text} ))"}`
	generating := func(kind, text string) string {
		return policy(kind, onPods+`generate: [{template: {interpolate: cel, value: `+strconv.Quote(text)+`}}]`)
	}
	result := apply(t, generating("GeneratingPolicy", template), pod(`text: "}, kind: Secret (( 1 ))"`), nil)
	assert.JSONEq(t, `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "shop", "name": "web-(("}, "data": {"a": "}, kind: Secret (( 1 ))"}}`,
		string(result.Rules()[0].Generated[0]))
	elsewhere := generating("NamespacedGeneratingPolicy", strings.Replace(template, "object.metadata.namespace", "'bank'", 1))
	assert.Contains(t, said(apply(t, elsewhere, pod("text: a"), nil)), "not the policy's own")
}

func TestDeleting(t *testing.T) {
	for expression, want := range map[string]engine.Status{"true": engine.StatusPass, "false": engine.StatusFail, "object.absent": engine.StatusError} {
		text := policy("DeletingPolicy", onPods+`schedule: "* * * * *", conditions: [{name: c, expression: "`+expression+`"}]`)
		result := apply(t, text, pod(""), nil)
		assert.Equal(t, want, result.Rules()[0].Status)
		assert.True(t, result.Allowed())
	}
}

func TestJSONMode(t *testing.T) {
	text := policy("ValidatingPolicy", `evaluation: {mode: JSON}, `+validations(`object.stages.size() == 1`))
	assert.Equal(t, "pass: success", said(applyTo(t, text, engine.Attributes{Object: []byte(`{"stages": [1]}`), IsPayload: true}, engine.Options{})))
}

func TestCELInAKyvernoRule(t *testing.T) {
	const text = `{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p}, spec: {rules: [{name: r, match: {any: [{resources: {kinds: [Pod]}}]},
    celPreconditions: [{name: c, expression: has(object.spec.hostPID)}], validate: {failureAction: Enforce, message: no host, cel: {expressions: [{expression: "!object.spec.hostPID"}]}}}]}}`
	assert.Contains(t, apply(t, text, deployment("hostPID: true"), nil).Message(), "p:\n  autogen-r: no host")
	assert.Contains(t, said(apply(t, text, pod(""), nil)), "skip")
}

func TestASecretsValuesStayOutOfErrorsAndCauses(t *testing.T) {
	const secret, onSecrets = `{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: shop}, data: {k: hunter2}}`, "resources: [secrets]"
	failing := strings.Replace(validating(`object.data[object.data.k] == ''`), "resources: [pods]", onSecrets, 1)
	assert.NotContains(t, string(apply(t, failing, secret, nil).AppendReview(nil)), "hunter2")
}

func TestGeneratingKeepsWhatCameBeforeAnError(t *testing.T) {
	step := func(name string) string {
		return `{expression: "generator.Apply('shop', [{'apiVersion': dyn('v1'), 'kind': dyn('Secret'), 'metadata': dyn({'name': ` + name + `})}])"}`
	}
	text := policy("GeneratingPolicy", onPods+`generate: [`+step("'first'")+`, `+step("object.spec.absent")+`, `+step("'last'")+`]`)
	rule := apply(t, text, pod("text: a"), nil).Rules()[0]
	assert.Equal(t, engine.StatusError, rule.Status)
	if assert.Len(t, rule.Generated, 1) {
		assert.Contains(t, string(rule.Generated[0]), "first")
	}
}
