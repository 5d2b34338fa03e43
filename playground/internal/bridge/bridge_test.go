package bridge

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/objects"
)

func ask[Reply any](t *testing.T, b *Bridge, c call) (reply Reply) {
	output := b.Call(t.Context(), mustMarshal(c))
	require.NotRegexp(t, `^{"error"`, string(output))
	require.NoError(t, json.Unmarshal(output, &reply))
	return reply
}

type evaluated struct {
	Diagnostics []diagnostic
	Outcomes    []outcome
}

func evaluate(t *testing.T, c call) evaluated {
	c.Call = "evaluate"
	return ask[evaluated](t, new(Bridge), c)
}

// warningsOf returns every diagnostic, and fails if one is an error.
func warningsOf(t *testing.T, reply evaluated) (messages []string) {
	for _, d := range reply.Diagnostics {
		require.True(t, d.Warning, d.Message)
		messages = append(messages, d.Message)
	}
	return messages
}

func policy(kind, rule string) string {
	return `apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: p}
spec:
  background: false
  rules:
  - name: r
    match: {any: [{resources: {kinds: [` + kind + `]}}]}
` + rule + "\n"
}

// echo denies with the value of a variable.
func echo(kind, context, variable string) string {
	return policy(kind, "    context: ["+context+"]\n    validate: {failureAction: Enforce, allowExistingViolations: false, message: \"{{ "+variable+" }}\", deny: {}}")
}

func object(kind, name, rest string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: %s\nmetadata: {name: %s}\n%s\n---\n", kind, name, rest)
}

var ada = objects.User{UserInfo: engine.UserInfo{Username: "ada"}}

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      containers:
      - {name: a, image: "a:1"}
      - name: b
        image: b:latest # here
`

func TestViolationsPointAtBothTexts(t *testing.T) {
	for name, rule := range map[string]string{
		"pattern":    "      pattern:\n        spec:\n          =(containers):\n          - name: '*'\n            image: '!*:latest' # here",
		"anyPattern": "      anyPattern:\n      - spec:\n          containers:\n          - image: '!*:latest' # here",
		"foreach":    "      foreach:\n      - list: request.object.spec.containers\n        pattern:\n          name: '*'\n          image: '!*:latest' # here",
	} {
		t.Run(name, func(t *testing.T) {
			text := policy("Pod", "    validate:\n      failureAction: Enforce\n"+rule)
			reply := evaluate(t, call{Policies: text, Resources: deployment})
			require.Equal(t, []string{"the policy's validate rules cover containers, but not ephemeralContainers and initContainers [missed-containers]"}, warningsOf(t, reply))
			o := reply.Outcomes[0]
			assert.Equal(t, place{panePolicies, 7, 5}, o.Rules[0].Place)
			assert.Equal(t, place{paneResources, 10, 9}, o.Rules[0].Violations[0].InResource)
			assert.Contains(t, strings.Split(text, "\n")[o.Rules[0].Violations[0].InPolicy.Line-1], "# here")
			assert.Contains(t, o.Kubectl, `Error from server: error when creating "resource.yaml": admission webhook`)
		})
	}
}

func TestAViolationFindsAKeyWithASlash(t *testing.T) {
	text := policy("Pod", "    validate:\n      pattern:\n        metadata:\n          labels:\n            a.io/b~c: x")
	reply := evaluate(t, call{Policies: text, Resources: object("Pod", "a, labels: {a.io/b~c: z}", "")})
	require.Empty(t, reply.Diagnostics)
	assert.Equal(t, place{panePolicies, 13, 13}, reply.Outcomes[0].Rules[0].Violations[0].InPolicy)
}

func TestMutation(t *testing.T) {
	o := evaluate(t, call{
		Policies:  policy("ConfigMap", "    mutate: {patchStrategicMerge: {data: {a: 'yes'}}}"),
		Resources: object("ConfigMap", "c", "data:\nsize: 9007199254740993"),
	}).Outcomes[0]
	const rest = "kind: ConfigMap\nmetadata:\n  name: c\n  namespace: default\nsize: 9007199254740993\n"
	assert.Equal(t, "apiVersion: v1\ndata: {}\n"+rest, o.Before)
	assert.Equal(t, "apiVersion: v1\ndata:\n  a: \"yes\"\n"+rest, o.After)
	assert.JSONEq(t, `[{"op":"add","path":"/data/a","value":"yes"}]`, o.Patch)
	assert.Equal(t, "configmap/c created\n", o.Kubectl)
}

func TestBrokenDocumentsHideNoOthers(t *testing.T) {
	reply := evaluate(t, call{
		Policies:  "a: [\n---\n" + echo("Namespace", "", "request.name"),
		Resources: "a: b\n---\n" + object("Namespace", "ns", ""),
		Lookups:   "- {type: apiCall, answer: 1}\n- {type: nope, answer: 1}",
	})
	require.Len(t, reply.Diagnostics, 3)
	assert.Equal(t, place{paneLookups, 2, 3}, reply.Diagnostics[2].Place)
	assert.Equal(t, "ns", reply.Outcomes[0].Rules[0].Message)
	assert.NotContains(t, reply.Outcomes[0].Before, "default")
}

func TestWhatARuleSees(t *testing.T) {
	pod := object("Pod", "a", "spec: {nodeName: new}")
	const apiCall = "{name: x, apiCall: {urlPath: /api/v1/pods}}"
	for want, c := range map[string]call{
		"by name": {Policies: echo("Pod", "", "request.oldObject.spec.nodeName"), Operation: engine.Update,
			OldResources: object("Pod", "b", "spec: {nodeName: other}") + object("Pod", "a", "spec: {nodeName: by name}")},
		"by position": {Policies: echo("Pod", "", "request.oldObject.spec.nodeName"), Operation: engine.Update, OldResources: object("Pod", "b", "spec: {nodeName: by position}")},
		"ada":         {Policies: echo("Pod", "", "request.userInfo.username"), User: ada},
		"mocked": {Policies: echo("Pod", apiCall, "x"),
			Lookups: "- {type: apiCall, url: /other, answer: wrong}\n---\n- {type: apiCall, method: get, url: /api/v1/pods, answer: mocked}"},
		"unavailable": {Policies: echo("Pod", apiCall, "x || 'unavailable'")},
		"from a map": {Policies: echo("Pod", "{name: x, configMap: {name: c, namespace: default}}", "x.data.k"),
			Resources: object("ConfigMap", "c", "data: {k: from a map}")},
	} {
		c.Resources = pod + c.Resources
		reply := evaluate(t, c)
		var warnings []string
		if strings.Contains(c.Policies, apiCall) {
			warnings = []string{"each request that reaches this waits for the call [lookup-per-request]"}
		}
		require.Equal(t, warnings, warningsOf(t, reply), want)
		assert.Equal(t, want, reply.Outcomes[0].Rules[0].Message)
	}
}

func TestReviewIsJudgedAsItIs(t *testing.T) {
	s, err := new(Bridge).read(t.Context(), &call{Resources: object("Pod", "a", ""), Operation: engine.Update, User: ada})
	require.NoError(t, err)
	review := s.review(s.resources[0])
	o := evaluate(t, call{Policies: echo("Pod", "", "request.userInfo.username"), Resources: string(review), Operation: engine.Delete}).Outcomes[0]
	assert.Equal(t, engine.Update, o.Operation)
	assert.Equal(t, "ada", o.Rules[0].Message)
}

func TestPoliciesAreKeptUntilTheyChange(t *testing.T) {
	var b Bridge
	c := call{Call: "evaluate", Policies: echo("Pod", "", "request.name"), Resources: object("Pod", "a", "")}
	assert.False(t, ask[evaluated](t, &b, c).Outcomes[0].Allowed)
	set := b.library.set
	c.Explain = true
	assert.NotEmpty(t, ask[evaluated](t, &b, c).Outcomes[0].Trace)
	assert.Same(t, set, b.library.set)
	c.Policies += `---
apiVersion: kyverno.io/v2
kind: PolicyException
metadata: {name: e, namespace: default}
spec: {exceptions: [{policyName: p, ruleNames: [r]}], match: {any: [{resources: {kinds: [Pod]}}]}}`
	assert.Equal(t, engine.StatusSkip, ask[evaluated](t, &b, c).Outcomes[0].Rules[0].Status)
}

func TestSearchAndBenchmark(t *testing.T) {
	assert.Equal(t, "[\n  1\n]", search(t.Context(), "[].a", "- a: 1").Result)
	assert.Equal(t, place{paneExpression, 2, 3}, search(t.Context(), "'é' |\n  nope(@)", "{}").Diagnostics[0].Place)
	reply := ask[benchmarkReply](t, new(Bridge), call{Call: "benchmark", Iterations: 3, Resources: deployment})
	assert.Empty(t, reply.Diagnostics)
	assert.Equal(t, 3, reply.Iterations)
}

func TestMalformedCalls(t *testing.T) {
	for _, input := range []string{"", "[]", `{"call":"x"}`, `{"call":"benchmark"}`, `{"call":"evaluate","operation":"x"}`} {
		assert.NotEmpty(t, textAt(decode(new(Bridge).Call(t.Context(), []byte(input))), "error"), input)
	}
}

func TestYAMLReadsBack(t *testing.T) {
	for _, s := range []string{"", "No", "1e3", "0x1f", "10Gi", "a: b", "a #b", "a:", "- a", "a\nb", "a\n\n b\n", " a\nb", "a\n\n", "a\n ", "a\n \n", "\ta", "é\u2028\x00", "<<", `"\`} {
		want := map[string]any{"k" + s: []any{s, []any{s, nil}, map[string]any{"a": s, "b": []any{}}}}
		docs, found := engine.ParseFile("", []byte(toYAML(want)))
		require.Empty(t, found, "%q", s)
		assert.JSONEq(t, string(mustMarshal(want)), string(docs[0].JSON()))
	}
}

func TestAClusterPolicyAsAResourceHasNoNamespace(t *testing.T) {
	reply := evaluate(t, call{Resources: policy("Pod", "")})
	require.Len(t, reply.Outcomes, 1)
	assert.Empty(t, reply.Outcomes[0].Namespace)
}

func TestFindingsAreWarningsBesideTheVerdict(t *testing.T) {
	reply := evaluate(t, call{Policies: policy("Pod", "    validate:\n      failureAction: Enforce\n      pattern: {spec: {=(hostPid): false}}"), Resources: deployment})
	assert.Equal(t, []diagnostic{{
		Place: place{panePolicies, 11, 24}, Message: `PodSpec has no field "hostPid" [unknown-field]`, Suggestion: `did you mean "hostPID"?`, Warning: true,
	}}, reply.Diagnostics)
	assert.True(t, reply.Outcomes[0].Allowed)
}
