package engine_test

import (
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

func TestGenerateOnDeleteOnlyIfAsked(t *testing.T) {
	const body = `generate: {` + makeQuota + `namespace: shop, data: {a: 1}}`
	deletion := call{operation: engine.Delete, oldObject: pod("")}
	assert.Empty(t, statuses(deletion.decide(t, podRule(body), engine.Options{})))
	onDelete := enforced(`match: {any: [{resources: {kinds: [Pod], operations: [DELETE]}}]}, ` + body)
	assert.Equal(t, "pass", statuses(deletion.decide(t, onDelete, engine.Options{})))
}
