package cel_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

func TestExpressionsThatHold(t *testing.T) {
	object := pod(`count: 9007199254740993, half: 0.5, none: null, names: [b, a], ports: [{port: 80}, {port: 443, tls: true}], limits: {memory: 1Gi}`)
	host := answers{
		"/api/v1/namespaces/shop/configmaps/c":          `{"data": {"a": "b"}}`,
		"/apis/apps/v1/deployments?labelSelector=a%3Db": `{"kind": "DeploymentList", "items": [{"metadata": {"name": "d"}}]}`,
		"https://a.example/":                            `{"ok": true}`, "globalContext e.p": `[1]`, "namespace": `{"metadata": {"name": "shop"}}`,
		"/apis/authorization.k8s.io/v1/subjectaccessreviews": `{"status": {"allowed": true}}`,
	}
	for expression := range strings.Lines(`object.spec.count == 9007199254740993 && type(object.spec.count) == int && object.spec.half < 1
		has(object.spec.none) && object.spec.none == null && !has(object.spec.other) && oldObject == null && request.operation == 'CREATE'
		object.spec.names == ['b', 'a'] && ['b', 'a'] == object.spec.names && object.spec.names != object.spec.ports
		object.spec.ports[0] == {'port': 80} && {'port': 80} in object.spec.ports && 'a' in object.spec.names && 'memory' in object.spec.limits
		(object.spec.names + object.spec.names + ['c']).join('') == 'babac' && (['c'] + object.spec.names).sort() == ['a', 'b', 'c']
		object.spec.ports.filter(p, p.?tls.orValue(false)).map(p, p.port) == [443] && object.spec.ports.exists_one(p, has(p.tls))
		object.spec.limits.all(k, v, k == 'memory' && quantity(v).isLessThan(quantity('2Gi'))) && object.spec.names.all(i, n, i < 2)
		object.spec.?a.or(object.spec.?half).orValue(0) == 0.5 && !optional.ofNonZeroValue(object.spec.ports.filter(p, false)).hasValue()
		sets.contains(object.spec.names, ['a']) && object.spec.names.indexOf('a') == 1 && '%s'.format([object.spec.names]) != ''
		url('https://a.example:1/b').getPort() == '1' && cidr('10.0.0.0/8').containsIP('10.1.2.3') && semver('1.2.3').major() == 1
		'a1'.find('[0-9]') == '1' && 'ab'.matches('^a') && !format.dns1123Label().validate('a').hasValue() && jsonpatch.escapeKey('a/b') == 'a~1b'
		image('r.example/a/b:1').registry() == 'r.example' && image('bb').repository() == 'library/bb' && image('bb').tag() == 'latest' && !isImage('A B')
		parseServiceAccount('system:serviceaccount:a:b').Name == 'b' && sha256('').startsWith('e3b0') && hash.sha1('') == sha1('') && md5('').startsWith('d41d')
		json.unmarshal('{"a": [1]}').a[0] == 1 && yaml.parse('a: b').a == 'b' && json.marshal({'a': 1}) == '{"a":1}' && random('a{3}') == 'aaa' && random().size() == 8
		math.round(10.125, 2) == 10.13 && math.round(1.5) == 2.0 && listObjToMap([{'k': 'a'}], [{'v': 1}], 'k', 'v') == {'a': 1}
		time.truncate(timestamp('2025-01-02T03:45:27Z'), duration('1h')).getMinutes() == 0 && time.now() > timestamp('2025-01-01T00:00:00Z')
		cel.bind(n, lists.range(70).map(i, 'é').join(), cel.bind(t, 'ü' + n + 'é', [t.indexOf(n), t.indexOf(n, 2), t.indexOf(n, 3), t.lastIndexOf(n), t.lastIndexOf(n, 1), t.lastIndexOf(n, 0)])) == [1, 2, -1, 2, 1, -1]
		quantity('1e3') == quantity('1k') && isQuantity('1E') && !isQuantity('node99999') && object.spec.names != [] && object.spec.limits != {} && object.spec[object.spec.names[0] == 'b' ? 'half' : ''] == 0.5
		time.toCron(timestamp('2025-01-02T15:30:00Z')) == '30 15 2 1 4'
		resource.Get('v1', 'configmaps', 'shop', 'c').data.a == 'b' && resource.get(resource.toGVR('v1', 'ConfigMap'), 'shop', 'c').data.a == 'b'
		resource.list('apps/v1', 'deployments', '', {'a': 'b'}).items[0].kind == 'Deployment' && globalContext.Get('e', 'p') == [1]
		http.Get('https://a.example/').ok && http.client('').post('https://a.example/', {}, {'a': 'b'}).ok && namespaceObject.metadata.name == 'shop'
		authorizer.group('').resource('pods').check('get').allowed() && authorizer.requestResource.check('get').allowed()`) {
		assert.Equal(t, "pass: success", said(apply(t, validating(expression), object, host)), expression)
	}
}

func TestAFailedLookUpIsAnError(t *testing.T) {
	for _, expression := range []string{
		`resource.Get('v1', 'secrets', 'shop', 's') == null`, `!authorizer.path('/').check('get').allowed()`, `!has(namespaceObject.metadata)`,
	} {
		assert.Regexp(t, "^error: .*no answer for", said(apply(t, validating(expression), pod(""), nil)))
	}
}

func TestANamespacedPolicyIsConfined(t *testing.T) {
	host := answers{"/api/v1/namespaces/shop/secrets/s": "1", "/api/v1/namespaces/shop/secrets": `{"items": []}`}
	for expression, want := range map[string]string{
		`resource.Get('v1', 'secrets', 's') == 1 && resource.Get('v1', 'secrets', '', 's') == 1 && resource.List('v1', 'secrets').items == []`: "pass",
		`resource.Get('v1', 'secrets', 'bank', 's') == 1`:                      "not the policy's own",
		`resource.Get('v1', 'secrets', '../../bank/secrets/s') == 1`:           "cannot be a part",
		`resource.List('v1/../v1', 'secrets').items == []`:                     "cannot be a part",
		`http.Get('https://a.example/') == 1`:                                  "a namespaced policy cannot",
		`globalContext.Get('e', '') == 1`:                                      "a namespaced policy cannot",
		`authorizer.group('').resource('pods').check('get').allowed() || true`: "within its namespace",
	} {
		assert.Contains(t, said(apply(t, policy("NamespacedValidatingPolicy", onPods+validations(expression)), pod(""), host)), want, expression)
	}
}

func TestRunawayExpressionsAreStopped(t *testing.T) {
	object := pod(`text: ` + strings.Repeat("a", 100_000) + `, list: [` + strings.Repeat("1, ", 20_000) + `]`)
	doubling := func(first, step string) string {
		variables := fmt.Sprintf(`{name: v0, expression: %q}`, first)
		for i := 1; i <= 60; i++ {
			variables += fmt.Sprintf(`, {name: v%d, expression: %q}`, i, strings.ReplaceAll(step, "V", fmt.Sprint("variables.v", i-1)))
		}
		return policy("ValidatingPolicy", onPods+`variables: [`+variables+`], `+validations(`variables.v60 == variables.v60`))
	}
	policies := []string{doubling(`'ab'`, `V + V`), doubling(`[1]`, `V + V`), doubling(`object.spec.list`, `V + V`), doubling(`[1]`, `[V, V]`)}
	for expression := range strings.Lines(`L.all(a, L.all(b, L.all(c, true)))
		L.filter(a, L.filter(b, false).size() > 0).size() == 0 || true
		L.map(a, L.map(b, {'a': a})).size() > 0
		L.map(a, T + 'b').size() > 0
		L.all(a, !T.matches('(a|b)*c'))
		L.all(a, !(2 in L))
		L.all(a, T.size() > 0 && T.lowerAscii() != '')
		T.replace('a', T).size() > 0
		regex.replace(T, 'a', T).size() > 0
		L.map(a, 'a').join(T).size() > 0
		L.all(a, {T: 1}.size() == 1)
		L.all(a, !object.spec[?T].hasValue())
		L.all(a, !(T in ['a', 'b']))
		L.all(a, !'x'.matches('a{1,999}' + string(a)))
		!T.matches('a{1,999}b')
		T.findAll('(?:aa?)*b|a').size() > 0
		T.findAll('(?:aa?)*b|' + 'a'.lowerAscii()).size() > 0
		regex.extractAll(T, '(?:aa?)*b|a').size() > 0
		regex.replace(T, '(?:aa?)*b|a', '') == ''
		quantity('1e999999999') == quantity('1')
		isQuantity('1e-999999999')
		L.map(a, L).flatten().size() > 0
		lists.range(100000).distinct().size() > 0
		json.marshal(L.map(a, T)) != ''`) {
		policies = append(policies, validating(strings.NewReplacer("L", "object.spec.list", "T", "object.spec.text").Replace(expression)))
	}
	for _, text := range policies {
		assert.Regexp(t, `(?s)^error: .*evaluation stopped`, said(apply(t, text, object, nil)), "%.400s", text)
	}
	assert.Equal(t, "pass: success", said(apply(t, validating(`object.spec.list.map(a, a + 1).all(a, a == 2) && object.spec.text.matches('^a+$')`), object, nil)))
}

func TestAnErrorPointsIntoTheExpression(t *testing.T) {
	const head = "apiVersion: policies.kyverno.io/v1\nkind: ValidatingPolicy\nmetadata: {name: p}\nspec:\n  " +
		"matchConstraints: {resourceRules: [{apiGroups: [a], apiVersions: [b], operations: [CREATE], resources: [c]}]}\n  variables: [{name: count, expression: '1'}]\n  validations:\n  - expression: "
	for text, want := range map[string]string{
		">-\n      object.a &&\n        objekt.a": "policy.yaml:10:9: undeclared reference to 'objekt'",
		"|\n      true &&\n      true && && 1":    "policy.yaml:10:15: Syntax error",
		`"'é' == variables.cuont"`:                `policy.yaml:8:25: undefined field 'cuont': no variable of that name comes before this (did you mean "count"?)`,
		`"1 + 1"`:                                 "must give a bool",
		`generator.Apply('a', [])`:                "only for a GeneratingPolicy",
		`verifyImageSignatures('a', []) > 0`:      "only for an ImageValidatingPolicy",
		`images.containers == []`:                 "undeclared reference to 'images'",
	} {
		_, diagnostics := engine.Load("policy.yaml", []byte(head+text))
		assert.ErrorContains(t, diagnostics.Err(), want)
	}
	for text, want := range map[string]string{
		policy("ValidatingPolicy", "evaluation: {mode: Envoy}"):                     "the Envoy mode is not supported",
		policy("ValidatingPolicy", onPods+"validation: []"):                         `did you mean "validations"?`,
		policy("ValidatingAdmissionPolicy", onPods+validations(`sha256('') != ''`)): "Kubernetes does not have",
	} {
		_, diagnostics := engine.Load("policy.yaml", []byte(text))
		assert.ErrorContains(t, diagnostics.Err(), want)
	}
}

func TestExplainShowsEachVariableAndValidation(t *testing.T) {
	text := policy("ValidatingPolicy", onPods+`variables: [{name: team, expression: object.metadata.labels.team}], `+validations(`variables.team == 'b'`))
	trace := applyTo(t, text, engine.Attributes{Object: toJSON(t, pod(""))}, engine.Options{Explain: true}).Trace()
	steps := trace[0].Steps[0].Steps
	require.Len(t, steps, 2)
	assert.Equal(t, engine.Step{
		Type: "expression", Subject: "variables.team == 'b'", Outcome: "false", Steps: []engine.Step{{Type: "variable", Subject: "team", Detail: `"a"`}},
	}, steps[1])
}

func TestWhatWouldCompileForEverIsRefused(t *testing.T) {
	many := make([]string, 5000)
	for i := range many {
		many[i] = fmt.Sprint("object.spec.priority != ", i)
	}
	for _, expressions := range [][]string{
		many,
		{"[" + strings.Repeat("[], ", 5000) + "[]].size() > 0"},
		{"[1]" + strings.Repeat(".map(x, [[[[x]]]])", 200) + ".size() > 0"},
		{"object.kind.matches('" + strings.Repeat("[a-z]{1000}", 300) + "')"},
	} {
		list := `validations: [{expression: "` + strings.Join(expressions, `"}, {expression: "`) + `"}]`
		_, diagnostics := engine.Load("policy.yaml", []byte(policy("ValidatingPolicy", onPods+list)))
		assert.ErrorContains(t, diagnostics.Err(), "the policy is too large", "%.60s", expressions[0])
	}

	table := ""
	for i := range 2000 {
		table += fmt.Sprintf("'n%d': ['a', 'b'], ", i)
	}
	for _, expression := range []string{
		"[1]" + strings.Repeat(".map(x, {x: x}).map(m, m.size())", 8) + " == [1]",
		"[]" + strings.Repeat(".map(x, {x: x})", 40) + " == []", // Its type would double at each step.
		"!(object.kind in [" + strings.Repeat("'other', ", 9000) + "''])",
		"{" + table + "}['n7'] == ['a', 'b']",
		strings.Join(many[:300], " && ") + " || true",
	} {
		assert.Equal(t, "pass: success", said(apply(t, validating(expression), pod(""), nil)), "%.60s", expression)
	}
}
