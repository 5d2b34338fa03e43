package fuzz

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

// someOf joins a random selection of choices, in a random order.
func someOf(dice *rand.Rand, choices ...string) string {
	dice.Shuffle(len(choices), func(i, j int) { choices[i], choices[j] = choices[j], choices[i] })
	return strings.Join(choices[:dice.IntN(len(choices)+1)], ",")
}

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

func TestPatchGivesTheMutatedObject(t *testing.T) {
	dice, patched := rand.New(rand.NewPCG(3, 4)), 0
	for range 200 {
		policy := policyText("", "p", forPods+randomMutation(dice), forPods+randomMutation(dice))
		set := engine.NewSet(compilePolicy(t, policy))
		for range 10 {
			review, object := randomReview(dice)
			result := applySet(t, set, review)
			var reply struct{ Response struct{ Patch []byte } }
			require.NoError(t, json.Unmarshal(result.AppendReview(nil), &reply))
			require.Equal(t, string(result.Patch()), string(reply.Response.Patch))
			if reply.Response.Patch != nil {
				patch, err := jsonpatch.DecodePatch(reply.Response.Patch)
				require.NoError(t, err)
				object, err = patch.Apply(object)
				require.NoError(t, err, "%s\n%s", policy, review)
				patched++
			}
			require.JSONEq(t, string(result.Object()), string(object), "%s\n%s", policy, review)
		}
	}
	require.Greater(t, patched, 1000, "too few cases have a patch")
}

func randomMatch(dice *rand.Rand) string {
	filter := func() string {
		return "{resources: {" + someOf(dice,
			"kinds: ["+oneOf(dice, "Pod", "Deployment", "Service", "Pod, Service", `"*"`, `"apps/v1/*"`, `"Po?"`)+"]",
			"namespaces: ["+oneOf(dice, "shop", "bank", "shop, bank", `"sh*"`)+"]",
			"operations: ["+oneOf(dice, "CREATE", "UPDATE")+"]") + "}}"
	}
	return oneOf(dice, "any", "all") + ": [" + filter() + ", " + filter() + "]"
}

func TestIndexedSetEqualsEachPolicyAlone(t *testing.T) {
	dice, set, matched := rand.New(rand.NewPCG(5, 6)), engine.NewSet(), 0
	// A rule for every request makes the index offer its policy each time, so
	// unindexed shows what matching alone decides.
	const catchAll = `match: {resources: {kinds: ["*"]}}, validate: {foreach: [{list: request.object.absent, deny: {}}]}`
	unindexed := map[string]*engine.Set{}
	outcomes := func(result *engine.Result) (list []string) {
		for _, rule := range result.Rules() {
			list = append(list, fmt.Sprint(rule.Policy.ID(), rule.Rule, rule.Status, rule.Message, rule.Denies))
		}
		return list
	}
	for range 400 {
		namespace, name := oneOf(dice, "", "", "shop", "bank"), oneOf(dice, "a", "b", "c", "d", "e")
		rule := "match: {" + randomMatch(dice) + "}, " + randomValidation(dice)
		policy, order := compilePolicy(t, policyText(namespace, name, rule)), namespace+" "+name
		if dice.IntN(4) == 0 {
			set = set.Without(policy.ID())
			delete(unindexed, order)
		} else {
			set, unindexed[order] = set.With(policy), engine.NewSet(compilePolicy(t, policyText(namespace, name, rule, catchAll)))
		}
		review, _ := randomReview(dice)
		var want []string
		for _, key := range slices.Sorted(maps.Keys(unindexed)) {
			want = append(want, outcomes(applySet(t, unindexed[key], review))...)
		}
		require.Equal(t, len(unindexed), set.Len())
		require.Equal(t, want, outcomes(applySet(t, set, review)))
		matched += len(want)
	}
	require.Greater(t, matched, 400, "too few rules matched")
}

func TestReusedRequestAndResultEqualNewOnes(t *testing.T) {
	dice := rand.New(rand.NewPCG(7, 8))
	var request engine.Request
	var result engine.Result
	for range 100 {
		set := engine.NewSet(compilePolicy(t, policyText("", "p", forPods+randomMutation(dice), forPods+randomValidation(dice), forPods+randomValidation(dice))))
		for range 10 {
			review, _ := randomReview(dice)
			require.Error(t, request.ParseReview(review[:dice.IntN(len(review))]))
			require.NoError(t, request.ParseReview(review))
			set.Apply(t.Context(), &request, engine.Options{}, &result)
			fresh := applySet(t, set, review)
			require.Equal(t, fresh.Rules(), result.Rules())
			require.Equal(t, string(fresh.Object()), string(result.Object()))
			require.Equal(t, string(fresh.AppendReview(nil)), string(result.AppendReview(nil)))
		}
	}
}

func FuzzEngine(f *testing.F) {
	dice := rand.New(rand.NewPCG(9, 10))
	for range 8 {
		review, _ := randomReview(dice)
		f.Add([]byte(policyText("", "p", forPods+randomMutation(dice), forPods+randomValidation(dice))), review)
	}
	f.Fuzz(func(t *testing.T, file, review []byte) {
		policies, _ := engine.Load("policy.yaml", file)
		if new(engine.Request).ParseReview(review) != nil {
			return
		}
		result := applySet(t, engine.NewSet(policies...), review)
		reply := result.AppendReview(nil)
		require.True(t, json.Valid(reply), "%s", reply)
		require.Equal(t, string(reply), string(result.Clone().AppendReview(nil)))
	})
}
