package engine_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

var kiln = object("pottery.example/v1", "Kiln", "spec: {"+podTemplate+"}")

func forControllers(chosen, policy string) string {
	return strings.Replace(policy, "{name: p", `{annotations: {pod-policies.kyverno.io/autogen-controllers: "`+chosen+`"}, name: p`, 1)
}

func kindsOf(triggers []engine.Trigger) (kinds []string) {
	for _, trigger := range triggers {
		kinds = append(kinds, trigger.Kind)
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

func TestCustomControllerGetsTheRulesThatKyvernoGivesIt(t *testing.T) {
	bodies := []string{
		wantTagged, `mutate: {patchStrategicMerge: {spec: {hostname: h}}}`, `validate: {podSecurity: {level: baseline, version: latest}}`,
	}
	for chosen, want := range map[string][3]string{
		"Kiln":                        {"fail", "pass", "error"},
		"Kiln,CronJob":                {"fail", "pass", "error"},
		"Oven,Kiln":                   {"fail", "pass", "error"},
		"Kiln,Deployment":             {"fail", "", ""},
		"pottery.example/v1/Kiln":     {"", "pass", ""},
		"bakery.example/v1/Kiln":      {"", "", ""},
		"pottery.example/v1/Kiln,Job": {"", "", ""},
		"Oven":                        {"", "", ""},
		"kilns":                       {"", "", ""},
		"K*":                          {"", "", ""},
	} {
		for i, body := range bodies {
			assert.Equal(t, want[i], statuses(create(t, forControllers(chosen, podRule(body)), kiln)), "%s: %s", chosen, body)
		}
	}
}

func TestCustomControllerRuleSeesTheTemplate(t *testing.T) {
	policy := forControllers("Kiln", podRule(wantTagged))
	assert.Contains(t, create(t, policy, kiln).Message(), "rule autogen-r failed at path /spec/template/spec/containers/0/image/")
	assert.Equal(t, []engine.Rule{{Name: "r", Type: engine.RuleValidate}, {Name: "autogen-r", Type: engine.RuleValidate}}, load(t, policy)[0].Rules())
	assert.Empty(t, statuses(create(t, policy, deployment)))
	assert.Empty(t, statuses(call{operation: engine.Update, object: kiln, oldObject: kiln, subresource: "status"}.decide(t, policy, engine.Options{})))

	result := create(t, forControllers("Kiln", podRule(`mutate: {patchStrategicMerge: {spec: {hostname: "{{ request.object.metadata.labels.app }}"}}}`)), kiln)
	assert.JSONEq(t, `[{"op":"add","path":"/spec/template/spec/hostname","value":"inner"}]`, string(result.Patch()))
}

func TestCustomControllerIsExcludedAndExceptedAsAnyOther(t *testing.T) {
	for policy, want := range map[string]string{
		podRule(`exclude: {any: [{resources: {kinds: [Pod], namespaces: [shop]}}]}, ` + wantTagged):       "",
		podRule(`exclude: {any: [{resources: {kinds: [Pod], namespaces: [bank]}}]}, ` + wantTagged):       "fail",
		podRule(`exclude: {any: [{resources: {names: [db]}}]}, ` + wantTagged):                            "",
		podRule(wantTagged) + exception("p", "autogen-r", `match: {any: [{resources: {kinds: [Kiln]}}]}`): "skip",
		podRule(wantTagged) + exception("p", "autogen-r", matchPods):                                      "fail",
	} {
		assert.Equal(t, want, statuses(create(t, forControllers("Kiln", policy), kiln)), policy)
	}
}

func TestAClusterHearsOfCustomControllers(t *testing.T) {
	policy := load(t, forControllers("Kiln,Job", podRule(wantTagged)))[0]
	assert.Equal(t, []string{"Job", "Kiln", "Pod"}, kindsOf(policy.Webhook().Triggers))
	assert.Equal(t, []string{"Job", "Kiln", "Pod"}, kindsOf(policy.Background().Scanned))
}

func TestAStandInCoversCustomControllers(t *testing.T) {
	for _, chosen := range []string{"Kiln", "Kiln," + repeated(20, "Oven#")} {
		docs, _ := engine.ParseFile("policy.yaml", []byte(inShop(forControllers(chosen, podRule(wantTagged)))))
		stored, diagnostics := engine.CompileStored(docs[0])
		require.NoError(t, diagnostics.Err())
		var result engine.Result
		engine.NewSet(stored.StandIn("no room")).Validate(t.Context(), parse(t, call{object: kiln}.body(t)), engine.Options{}, &result)
		assert.Equal(t, "error", statuses(&result), chosen)
	}
}

func TestMistakesInTheListOfControllers(t *testing.T) {
	for chosen, want := range map[string]string{
		"Kiln,Rollout,CloneSet":   "",
		"Deploymnt":               `did you mean "Deployment"?`,
		"deployments":             "gets no rules",
		"Pod":                     "gets no rules",
		"pottery.example/v1/Kiln": "is not validated",
		repeated(65, "Oven#"):     "at most 64",
	} {
		_, diagnostics := engine.Load("policy.yaml", []byte(forControllers(chosen, podRule(wantTagged))))
		if want == "" {
			assert.Empty(t, diagnostics)
		} else if assert.Len(t, diagnostics, 1, chosen) {
			assert.Contains(t, diagnostics[0].Message+diagnostics[0].Suggestion, want)
		}
	}
}
