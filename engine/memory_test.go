package engine_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
)

var (
	everyKindOfRule = clusterPolicy("p", `validationFailureAction: Enforce, rules: [
		{name: merge, `+matchPods+`, mutate: {patchStrategicMerge: {metadata: {labels: {+(from): "ns-{{ request.namespace }}"}}}}},
		{name: each, `+matchPods+`, mutate: {foreach: [{list: request.object.spec.containers,
			patchStrategicMerge: {spec: {containers: [{name: "{{ element.name }}", tty: true}]}}}]}},
		{name: pattern, `+matchPods+`, `+wantTagged+`},
		{name: any, `+matchPods+`, validate: {anyPattern: [{spec: {hostname: "?*"}}, {spec: {=(priority): "<10"}}]}},
		{name: deny, `+matchPods+`, preconditions: [{key: "{{ request.object.spec.absent || 'a' }}", operator: AnyIn, value: [a, b]}],
			validate: {message: "{{ element.name }} has no tag", foreach: [{list: "request.object.spec.[initContainers, containers][]",
				deny: {conditions: [{key: "{{ contains(element.image, ':') }}", operator: Equals, value: false}]}}]}}]`)
	taggedPod = pod(`containers: [{name: a, image: "a:1"}, {name: b, image: "b:1"}]`)
)

func describe(result *engine.Result) string {
	return fmt.Sprint(result.Rules(), result.Message(), string(result.Object()), string(result.ObjectAfter(0)),
		string(result.Patch()), string(result.AppendReview(nil)))
}

func overwrite(buffer []byte) { copy(buffer, bytes.Repeat([]byte("#"), len(buffer))) }

// With -tags poison, Reset also overwrites the engine's own memory.
func TestWhatIsHandedOutOutlivesTheBuffers(t *testing.T) {
	file := []byte(everyKindOfRule + denying("q", "kinds: [Pod], namespaceSelector: {matchLabels: {tier: gold}}"))
	policies, _ := engine.Load("policy.yaml", file)
	set := engine.NewSet(policies...)
	overwrite(file)

	for _, subject := range []string{taggedPod, pod(`containers: [{name: a, image: "<a>"}]`), cronJob} {
		var fresh, result engine.Result
		set.Apply(t.Context(), parse(t, call{object: subject}.body(t)), engine.Options{Host: shopHost()}, &fresh)
		body, host := call{object: subject}.body(t), shopHost()
		request := parse(t, body)
		set.Apply(t.Context(), request, engine.Options{Host: host}, &result)
		clone, rules, message, summary := result.Clone(), result.Rules(), result.Message(), request.Summary()

		overwrite(body)
		request.Reset()
		result.Reset()
		set.Apply(t.Context(), parse(t, call{object: deployment}.body(t)), engine.Options{Host: shopHost()}, &result)

		assert.Equal(t, describe(&fresh), describe(clone))
		assert.NotContains(t, describe(clone), "#")
		assert.Equal(t, fresh.Rules(), rules)
		assert.Equal(t, fresh.Message(), message)
		assert.Equal(t, "uid-1 shop web", summary.UID+" "+summary.Namespace+" "+summary.Name)
		assert.Equal(t, "shop", host.asked[0].Namespace)
	}
}
