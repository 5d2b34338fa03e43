package cel_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

func storedSet(t *testing.T, policies string) *engine.Set {
	t.Helper()
	docs, diagnostics := engine.ParseFile("policy.yaml", []byte(strings.ReplaceAll(policies, "\t", " ")))
	require.NoError(t, diagnostics.Err())
	set := engine.NewSet()
	for _, doc := range docs {
		compiled, diagnostics := engine.CompileStored(doc)
		require.NotNil(t, compiled, diagnostics)
		set = set.With(compiled)
	}
	return set
}

func judgeStored(t *testing.T, set *engine.Set, attributes engine.Attributes, options engine.Options) *engine.Result {
	t.Helper()
	request, err := engine.NewRequest(attributes)
	require.NoError(t, err)
	result := new(engine.Result)
	set.Apply(t.Context(), request, options, result)
	return result
}

func admitsStored(t *testing.T, set *engine.Set, object string) bool {
	t.Helper()
	return judgeStored(t, set, engine.Attributes{Object: toJSON(t, object)}, engine.Options{}).Allowed()
}

func classicPolicy(spec string, rules ...string) string {
	for i, rule := range rules {
		rules[i] = fmt.Sprintf("{name: r%d, match: {any: [{resources: {kinds: [Pod]}}]}, %s}", i, rule)
	}
	return "---\n{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p}, spec: {validationFailureAction: Enforce, " +
		spec + " rules: [" + strings.Join(rules, ", ") + "]}}\n"
}

func running(image string) string { return `containers: [{name: c, image: "` + image + `"}]` }

func TestABrokenImagePolicyKeepsItsAction(t *testing.T) {
	const audits = `verifyImages: [{imageReferences: ["*"], failureAction: Audit}]`
	for broken, isAdmitted := range map[string]bool{
		classicPolicy("unknown: 1,", `verifyImages: [{imageReferences: ["*"]}]`):              false,
		classicPolicy("unknown: 1,", audits):                                                  true,
		policy("ImageValidatingPolicy", onPods+"unknown: 1"):                                  false,
		policy("ImageValidatingPolicy", onPods+"unknown: 1, validationActions: [Audit]"):      true,
		policy("NamespacedImageValidatingPolicy", onPods+"unknown: 1, failurePolicy: Ignore"): true,
	} {
		set := storedSet(t, broken)
		assert.Equal(t, isAdmitted, admitsStored(t, set, pod(running("app"))), broken)
		assert.Equal(t, isAdmitted, admitsStored(t, set, deployment(running("app"))), broken)
	}
}

func TestABrokenImageRuleConcernsOnlyItsImages(t *testing.T) {
	set := storedSet(t, classicPolicy("", `verifyImages: [{imageReferences: ["a.example/*"], attestors: [{entries: [{keys: {publicKeys: file.pub}}]}]}]`))
	for image, want := range map[string]bool{"a.example/app:1": false, "b.example/app:1": true, "A B": false} {
		assert.Equal(t, want, admitsStored(t, set, pod(running(image))), image)
		assert.Equal(t, want, admitsStored(t, set, deployment(running(image))), image)
	}
}

func TestABrokenRuleFailsTheDeletionsThatItCouldDeny(t *testing.T) {
	deletion := engine.Attributes{Operation: engine.Delete, OldObject: toJSON(t, pod(running("app")))}
	for rule, denies := range map[string]bool{`validate: {deny: {}}`: true, `validate: {pattern: {a: b}}`: false, `verifyImages: [{image: "*"}]`: false} {
		set := storedSet(t, classicPolicy("unknown: 1,", rule))
		assert.Equal(t, !denies, judgeStored(t, set, deletion, engine.Options{}).Allowed(), rule)
		for compiled := range set.All() {
			assert.Equal(t, denies, strings.Contains(fmt.Sprint(compiled.Webhook().Triggers), "DELETE"), rule)
		}
	}
}

func TestAStoredPolicyThatIsTooLargeFollowsItsFailurePolicy(t *testing.T) {
	huge := "[" + strings.Repeat("1,", 700_000) + "1]"
	for _, text := range []string{classicPolicy("", `validate: {pattern: {a: `+huge+`}}`), policy("ValidatingPolicy", onPods+"validations: "+huge)} {
		result := judgeStored(t, storedSet(t, text), engine.Attributes{Object: toJSON(t, pod(""))}, engine.Options{})
		assert.Contains(t, said(result), "too large")
		assert.False(t, result.Allowed())
	}
}

func TestTheEngineEvaluatesAWebhooksConditionsOnTheirRoute(t *testing.T) {
	creation := engine.Attributes{Object: toJSON(t, pod(""))}
	for conditions, want := range map[string]string{
		`"request.name == 'web' && namespaceObject == null"`: "fail", `"false"`: "", `object.absent}, {name: d, expression: "false"`: "",
		`object.absent`: "error: failed to evaluate the match conditions", `"1 +"`: "error: failed to evaluate the match conditions",
	} {
		set := storedSet(t, classicPolicy(`webhookConfiguration: {matchConditions: [{name: c, expression: `+conditions+`}]},`, `validate: {deny: {}}`))
		result := judgeStored(t, set, creation, engine.Options{Route: engine.Route{ClusterConditions: true}})
		assert.Contains(t, said(result), want, conditions)
		assert.Equal(t, want == "", result.Allowed(), conditions)
		assert.Empty(t, said(judgeStored(t, set, creation, engine.Options{})))
		assert.Empty(t, said(judgeStored(t, set, creation, engine.Options{Route: engine.Route{NamespaceConditions: true}})))
	}
}

func TestAConvertedReviewIsForTheRulesThatNeedIt(t *testing.T) {
	var request engine.Request
	require.NoError(t, request.ParseReview([]byte(`{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {"uid": "1", "operation": "CREATE",
		"kind": {"group": "a.example", "version": "v1", "kind": "Gear"}, "resource": {"group": "a.example", "version": "v1", "resource": "gears"},
		"requestResource": {"group": "a.example", "version": "v3", "resource": "gears"}, "object": {"kind": "Gear"}}}`)))
	options := engine.Options{Route: engine.Route{Converted: true, PreferredVersions: "v4.v2"}}
	for versions, want := range map[string]int{"v1": 1, "v1 v0": 1, "v1 v2": 0, "v1 v3": 0, "*": 0} {
		var kinds []string
		for version := range strings.FieldsSeq(versions) {
			kinds = append(kinds, "a.example/"+version+"/Gear")
		}
		set := storedSet(t, strings.Replace(classicPolicy("", `validate: {pattern: {kind: Gear}}`), "Pod", strings.Join(kinds, ", "), 1)+policy("ValidatingPolicy",
			`matchConstraints: {resourceRules: [{apiGroups: [a.example], apiVersions: ["`+strings.ReplaceAll(versions, " ", `", "`)+`"], resources: [gears]}]}`))
		result := new(engine.Result)
		validate := func() { set.Validate(t.Context(), &request, options, result) }
		assert.Zero(t, testing.AllocsPerRun(10, validate), versions)
		assert.Equal(t, 2*want, result.Count(engine.StatusPass), versions)
	}
}
