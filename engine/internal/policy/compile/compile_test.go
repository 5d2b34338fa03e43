package compile_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

func document(t *testing.T, text string) engine.Document {
	docs, problems := engine.ParseFile("policy.yaml", []byte(text))
	require.NoError(t, problems.Err(), text)
	return docs[0]
}

func withSpec(spec string) string {
	return "{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p}, spec: " + spec + "}"
}

func withRule(body string) string {
	return withSpec("{rules: [{name: r, match: {resources: {kinds: [Secret]}}, " + body + "}]}")
}

func TestAnErrorPointsAtItsCause(t *testing.T) {
	for _, c := range []struct{ text, pointer, message string }{
		{withSpec("[]"), "/spec", "must be an object"},
		{withSpec("{rules: [r]}"), "/spec/rules/0", "must be an object"},
		{withRule("validate: [a]"), "/spec/rules/0/validate", "must be an object"},
		{withRule("mutate: [a]"), "/spec/rules/0/mutate", "must be an object"},
		{withRule("generate: [a]"), "/spec/rules/0/generate", "must be an object"},
		{withRule("mutate: {targets: [{apiVersion: v1, kind: Secret}]}"), "/spec/rules/0/mutate", "needs one of"},
		{withRule("generate: {apiVersion: v1, kind: Namespace, name: a, data: [b]}"), "/spec/rules/0/generate/data", "must be an object"},
		{strings.Replace(withRule("validate: {deny: {}}"), "/v1", "/v7", 1), "/apiVersion", "has no version"},
		{"{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: e}, spec: []}", "/spec", "must be an object"},
	} {
		policy, problems := engine.Compile(document(t, c.text))
		assert.Nil(t, policy, c.text)
		var said []string
		for _, problem := range problems {
			if problem.Pointer == c.pointer && !problem.Warning {
				said = append(said, problem.Message)
			}
		}
		assert.Contains(t, strings.Join(said, "\n"), c.message, c.text)
	}
}

func TestOnlyAClusterTakesMatchConditions(t *testing.T) {
	doc := document(t, strings.Replace(withRule("validate: {deny: {}}"), "rules:",
		"webhookConfiguration: {matchConditions: [{name: c, expression: 'true'}]}, rules:", 1))

	policy, problems := engine.Compile(doc)
	assert.Nil(t, policy)
	assert.ErrorContains(t, problems.Err(), "matchConditions is not supported")

	policy, problems = engine.CompileStored(doc)
	require.NoError(t, problems.Err())
	assert.Equal(t, []engine.MatchCondition{{Name: "c", Expression: "true"}}, policy.Webhook().MatchConditions)
}

func TestABrokenStoredPolicyKeepsTheTypeOfItsRules(t *testing.T) {
	for body, want := range map[string]engine.RuleType{
		"validate: {deny: {}}":                                 engine.RuleValidate,
		"mutate: {patchStrategicMerge: {type: Opaque}}":        engine.RuleMutate,
		"generate: {apiVersion: v1, kind: Namespace, name: a}": engine.RuleGenerate,
	} {
		tooLarge := "context: [{name: c, variable: {value: [&a " + strings.Repeat("x", 20<<10) + strings.Repeat(", *a", 1<<10) + "]}}], "
		for mistake, cause := range map[string]string{"colour: red, ": "unknown field", tooLarge: "too large"} {
			policy, problems := engine.CompileStored(document(t, withRule(mistake+body)))
			require.ErrorContains(t, problems.Err(), cause, body)
			require.NotNil(t, policy, body)
			assert.Equal(t, []engine.Rule{{Name: "r", Type: want}}, policy.Rules())
		}
	}
	policy, problems := engine.CompileStored(document(t, withSpec("{rules: 7}")))
	assert.Error(t, problems.Err())
	assert.Nil(t, policy, "there is no rule to stand in for")
}

func TestAMisspeltPolicyIsStillAPolicy(t *testing.T) {
	for header, want := range map[string]bool{
		"apiVersion: kyverno.io/v1, kind: ClustrPolicy":                                   true,
		"apiVersion: policies.kyverno.io/v1, kind: Anything":                              true,
		"apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy":    true,
		"apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration": false,
		"apiVersion: kyverno.io/v2, kind: GlobalContextEntry":                             false,
		"apiVersion: networking.k8s.io/v1, kind: NetworkPolicy":                           false,
	} {
		assert.Equal(t, want, document(t, "{"+header+"}").IsPolicy(), header)
	}
}
