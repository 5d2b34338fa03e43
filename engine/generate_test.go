package engine_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

// secretsHost has the Secrets base/a, base/b and shop/a.
func secretsHost(t *testing.T) *answerHost {
	t.Helper()
	return &answerHost{answers: map[engine.QueryType]string{engine.QueryResources: string(toJSON(t, `[
  {apiVersion: v1, kind: Secret, metadata: {name: a, namespace: base, uid: u, resourceVersion: "7", labels: {share: all}, ownerReferences: [{name: o}]}, type: one},
  {apiVersion: v1, kind: Secret, metadata: {name: b, namespace: base}, type: two},
  {apiVersion: v1, kind: Secret, metadata: {name: a, namespace: shop}, type: three}]`))}}
}

func TestGenerate(t *testing.T) {
	const (
		secret = `apiVersion: v1, kind: Secret, namespace: "{{ request.namespace }}", `
		made   = `{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: `
	)
	for body, want := range map[string][]string{
		secret + `name: "{{ request.name }}-x", data: {metadata: {labels: {a: b}}, ports: "{{ request.object.spec.ports }}"}`: {
			made + `web-x, labels: {a: b}}, ports: [1, 2, 3]}`,
		},
		secret + `name: copy, clone: {namespace: base, name: a}`:                                                   {made + `copy, labels: {share: all}}, type: one}`},
		secret + `name: a, clone: {namespace: shop, name: a}`:                                                      nil,
		`namespace: shop, cloneList: {namespace: base, kinds: [v1/Secret]}`:                                        {made + `a, labels: {share: all}}, type: one}`, made + `b}, type: two}`},
		`namespace: shop, cloneList: {namespace: base, kinds: [v1/Secret], selector: {matchLabels: {share: all}}}`: {made + `a, labels: {share: all}}, type: one}`},
		`foreach: [{list: request.object.spec.ports, preconditions: {all: [{key: "{{ element }}", operator: NotEquals, value: 2}]}, ` +
			`context: [{name: id, variable: {value: "s{{ elementIndex }}"}}], ` + secret + `name: "{{ id }}", data: {port: "{{ element }}"}}]`: {
			made + `s0}, port: 1}`, made + `s2}, port: 3}`,
		},
	} {
		result := onPod(t, podRule(`generate: {`+body+`}`), "ports: [1, 2, 3]", secretsHost(t))
		require.Equal(t, "pass", statuses(result), body)
		assert.Nil(t, result.Patch())
		generated := result.Rules()[0].Generated
		require.Len(t, generated, len(want), body)
		for i := range want {
			assertObject(t, want[i], generated[i], body)
		}
	}
}

func TestGenerateErrorMakesNothingAndDeniesNothing(t *testing.T) {
	const secret = `generate: {apiVersion: v1, kind: Secret, name: x, `
	for policy, want := range map[string]string{
		podRule(secret + `namespace: shop, clone: {namespace: base, name: absent}}`):         "base/absent is not found",
		podRule(secret + `namespace: shop, data: {a: "{{ request.object.absent }}"}}`):       "request.object.absent",
		podRule(secret + `namespace: "{{ request.object.spec }}", data: {a: 1}}`):            "not string",
		inShop(podRule(secret + `namespace: "{{ request.object.spec.to }}", data: {a: 1}}`)): "not the policy's own",
		inShop(podRule(secret + `namespace: shop, clone: {namespace: base, name: a}}`)):      "not the policy's own",
	} {
		result := onPod(t, policy, "to: bank", secretsHost(t))
		require.Equal(t, "error", statuses(result), policy)
		assert.Contains(t, result.Rules()[0].Message, want)
		assert.Empty(t, result.Rules()[0].Generated)
		assert.True(t, result.Allowed())
	}
}

// secretsOnlyHost cannot list other kinds.
type secretsOnlyHost struct{ *answerHost }

func (h secretsOnlyHost) Lookup(ctx context.Context, query engine.Query) (engine.Data, error) {
	if query.Kind != "Secret" {
		return engine.Data{}, errors.New("cannot list " + query.Kind)
	}
	return h.answerHost.Lookup(ctx, query)
}

func TestAFailingPartDoesNotLoseTheOthers(t *testing.T) {
	const (
		secret = `apiVersion: v1, kind: Secret, namespace: shop, `
		clone  = secret + `name: "{{ element }}", clone: {namespace: base, name: "{{ element }}"}`
		items  = `list: "[{name: 'a', n: '1'}, {name: 'x'}, {name: 'b', n: '2'}]", ` + secret + `name: "{{ element.name }}", clone: {namespace: base, name: "{{ element.name }}"}`
		kinds  = `namespace: shop, cloneList: {namespace: base, kinds: [v1/ConfigMap, v1/Secret]}`
	)
	for body, want := range map[string]string{
		`foreach: [{list: "['a', 'x', 'b']", ` + clone + `}]`:                                                                                                                     `element 1 of foreach\[0\]: the source Secret base/x is not found`,
		`foreach: [{list: "['x', 'a', 'y', 'b']", ` + clone + `}]`:                                                                                                                `element 0 of foreach\[0\] \(the first of 2 errors\): .*base/x`,
		`foreach: [{list: "['a']", ` + clone + `}, {list: "abs(request.name)", ` + clone + `}, {list: "['b']", ` + clone + `}]`:                                                   `the list of foreach\[1\]: .*abs`,
		`foreach: [{list: "['a']", ` + clone + `}, {list: "['x']", ` + secret + `name: x, data: {a: "{{ request.object.absent }}"}}, {list: "['b']", ` + clone + `}]`:             `element 0 of foreach\[1\]: .*absent`,
		`foreach: [{` + items + `, preconditions: {all: [{key: "{{ element.n }}", operator: NotEquals, value: "0"}]}}]`:                                                           `element 1 of foreach\[0\]: .*element.n`,
		`foreach: [{` + items + `, context: [{name: size, variable: {jmesPath: "length(element.n)"}}], preconditions: {all: [{key: "{{ size }}", operator: Equals, value: 1}]}}]`: `element 1 of foreach\[0\]: .*size`,
		kinds: `^failed to generate: .*cannot list ConfigMap`,
		`foreach: [{list: "['once']", ` + kinds + `}]`: `element 0 of foreach\[0\]: .*cannot list ConfigMap`,
	} {
		result := onPod(t, podRule(`generate: {`+body+`}`), "", secretsOnlyHost{secretsHost(t)})
		require.Equal(t, "error", statuses(result), body)
		rule := result.Rules()[0]
		assert.Regexp(t, want, rule.Message, body)
		require.Len(t, rule.Generated, 2, body)
		for i, name := range []string{"a", "b"} {
			assert.Contains(t, string(rule.Generated[i]), `"name":"`+name+`"`, body)
			assert.Equal(t, name, rule.Origins[i].Name, body)
		}
	}
}

func TestGenerateOnDeleteOnlyIfAsked(t *testing.T) {
	const body = `generate: {` + makeQuota + `namespace: shop, data: {a: 1}}`
	deletion := call{operation: engine.Delete, oldObject: pod("")}
	assert.Empty(t, statuses(deletion.decide(t, podRule(body), engine.Options{})))
	onDelete := enforced(`match: {any: [{resources: {kinds: [Pod], operations: [DELETE]}}]}, ` + body)
	assert.Equal(t, "pass", statuses(deletion.decide(t, onDelete, engine.Options{})))
}
