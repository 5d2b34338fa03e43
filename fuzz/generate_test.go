package fuzz

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

// randomReview returns the review of a Pod or a Deployment, and that object.
func randomReview(dice *rand.Rand) (review, object []byte) {
	container := func(name string) string {
		return fmt.Sprintf(`{"name":%q,"image":%q,"env":[%s]}`, name, oneOf(dice, "web", "web:latest", "corp/db:1"),
			someOf(dice, `{"name":"A","value":"1"}`, `{"name":"B","value":"\u00e9\n"}`, `{"name":"C"}`))
	}
	namespace, group, kind := oneOf(dice, "shop", "bank"), "", "Pod"
	metadata := fmt.Sprintf(`"metadata":{"name":"web","namespace":%q,"labels":{%s}}`, namespace, someOf(dice, `"a":"1"`, `"x/y~z":"2"`, `"":"3"`))
	spec := fmt.Sprintf(`"spec":{"containers":[%s]%s}`, someOf(dice, container("a"), container("b"), container("c")),
		oneOf(dice, "", `,"priority":7`, `,"tolerations":[{"key":"a"},{"key":"b"},{"key":"a"}]`, `,"securityContext":null`))
	if dice.IntN(3) == 0 {
		group, kind, spec = "apps", "Deployment", `"spec":{"template":{`+metadata+","+spec+"}}"
	}
	object = fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,%s,%s}`, strings.TrimPrefix(group+"/v1", "/"), kind, metadata, spec)
	return fmt.Appendf(nil, `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"u","operation":%q,
		"namespace":%q,"kind":{"group":%q,"version":"v1","kind":%q},"object":%s}}`,
		oneOf(dice, "CREATE", "UPDATE"), namespace, group, kind, object), object
}

func randomMutation(dice *rand.Rand) string {
	merge := "patchStrategicMerge: {metadata: {labels: {" + someOf(dice, `a: null`, `+(x/y~z): new`, `ns: "{{ request.namespace }}"`) + "}}, spec: {" +
		someOf(dice, `+(priority): 1`, `securityContext: {runAsUser: 1}`, `tolerations: [`+someOf(dice, "{key: a}", "{key: b}", "{key: c}")+`]`,
			"containers: ["+someOf(dice, `{name: a, $patch: delete}`, `{name: b, env: [{name: B, value: new}, {name: D}]}`, `{name: new}`,
				`{(image): "*:latest", tty: true}`, `{(name): "*", +(stdin): true}`, `{<(image): "corp/*"}`)+"]") + "}}"
	operations := "patchesJson6902: '[" + someOf(dice, `{op: remove, path: /spec/containers/0}`, `{op: add, path: /spec/tolerations/-, value: {key: z}}`,
		`{op: move, from: /spec/containers/0, path: /spec/containers/1}`, `{op: copy, from: /metadata/labels, path: /metadata/annotations}`,
		`{op: add, path: /metadata/labels/x~1y~0z, value: null}`) + "]'"
	loop := `foreach: [{list: request.object.spec.containers,
		patchStrategicMerge: {spec: {containers: [{name: "{{ element.name }}", args: ["{{ elementIndex }}"]}]}}}]`
	return "mutate: {" + oneOf(dice, merge, merge, operations, loop) + "}"
}

func randomValidation(dice *rand.Rand) string {
	return "validate: {failureAction: " + oneOf(dice, "Audit", "Enforce") + ", " + oneOf(dice, `deny: {}`,
		`pattern: {spec: {containers: [{image: "*:*"}]}}`,
		`deny: {conditions: [{key: "{{ request.object.spec.priority }}", operator: GreaterThan, value: 5}]}`,
		`message: "{{ element.name }}", foreach: [{list: request.object.spec.containers, pattern: {image: "corp/*"}}]`) + "}"
}

// policyText writes a Policy, or a ClusterPolicy if namespace is "".
func policyText(namespace, name string, rules ...string) string {
	kind := "Policy"
	if namespace == "" {
		kind = "ClusterPolicy"
	}
	text := fmt.Sprintf("apiVersion: kyverno.io/v1\nkind: %s\nmetadata: {name: %s, namespace: %q}\nspec:\n failurePolicy: Ignore\n rules:\n", kind, name, namespace)
	for i, rule := range rules {
		text += fmt.Sprintf(" - {name: r%d, %s}\n", i, strings.ReplaceAll(rule, "\n\t\t", " "))
	}
	return text
}

func compilePolicy(t *testing.T, text string) *engine.Policy {
	t.Helper()
	policies, diagnostics := engine.Load("policy.yaml", []byte(text))
	require.NoError(t, diagnostics.Err(), text)
	return policies[0]
}

func applySet(t *testing.T, set *engine.Set, review []byte) *engine.Result {
	t.Helper()
	request, result := new(engine.Request), new(engine.Result)
	require.NoError(t, request.ParseReview(review))
	set.Apply(t.Context(), request, engine.Options{}, result)
	return result
}

const forPods = "match: {resources: {kinds: [Pod]}}, "
