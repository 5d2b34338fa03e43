package why_test

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/webhook/internal/cli/why"
)

func policy(name, kind, rule string) string {
	return fmt.Sprintf(`{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: %s},
		spec: {validationFailureAction: Enforce, background: false, rules: [{name: r, match: {any: [{resources: {kinds: [%s]}}]}, %s}]}}`, name, kind, rule)
}

func exception(namespace, name, labels string) string {
	return fmt.Sprintf(`{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {namespace: %s, name: %s, labels: {%s}},
		spec: {exceptions: [{policyName: tags, ruleNames: [r]}], match: {any: [{resources: {kinds: [Pod]}}]}}}`, namespace, name, labels)
}

const (
	podSpec    = `spec: {containers: [{name: web, image: "web:latest"}]}`
	pod        = `{apiVersion: v1, kind: Pod, metadata: {name: web}, ` + podSpec + `}`
	deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {` + podSpec + `}}}`
	cronJob    = `{apiVersion: batch/v1, kind: CronJob, metadata: {name: web}, spec: {jobTemplate: {spec: {template: {` + podSpec + `}}}}}`
	tagsInCEL  = `{apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy, metadata: {name: tags-in-cel}, spec: {validationActions: [Deny],
		matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]},
		validations: [{expression: "object.spec.containers.all(c, !c.image.endsWith(':latest'))"}]}}`
)

var (
	tags    = policy("tags", "Pod", `validate: {message: Pin it., pattern: {spec: {containers: [{image: "!*:latest"}]}}}`)
	broken  = policy("broken", "Pod", `validate: {deny: {conditions: [{key: "{{request.object.absent}}", operator: Equals, value: 1}]}}`)
	counted = []string{"--exception-namespace=exceptions"}
)

func asking(entry string) []string {
	return []string{policy("asks", "Pod", `context: [{name: x, `+entry+`}], validate: {deny: {conditions: [{key: "{{x.a || ''}}", operator: Equals, value: b}]}}`)}
}

func TestVerdicts(t *testing.T) {
	type settings = map[string]string
	storedPod := strings.Replace(pod, "name: web}", "name: web, namespace: shop}", 1)
	for name, c := range map[string]struct {
		cluster
		file    string
		verdict why.Verdict
		says    string
	}{
		"denied":          {verdict: why.Denied, says: "clusterpolicy/tags:19 - image: '!*:latest'"},
		"no namespace":    {verdict: why.Denied, says: "exceptions count in no namespace"},
		"passes":          {file: strings.ReplaceAll(pod, "latest", "1"), says: "no rule fails"},
		"audited":         {cluster: cluster{stored: []string{strings.ReplaceAll(tags, "Enforce", "Audit")}}, says: "only audited by 1 rule"},
		"shadow":          {cluster: cluster{flags: []string{"--shadow"}}, says: "in shadow; 1 rule would deny it"},
		"overridden":      {cluster: cluster{flags: []string{"--shadow"}, overrides: []string{"--shadow=false"}}, verdict: why.Denied},
		"disarmed":        {cluster: cluster{disarmed: true}, says: "registered no webhooks"},
		"other group":     {cluster: cluster{flags: []string{"--policy-groups", "policies.kyverno.io"}}, says: "no rule applies"},
		"filtered":        {cluster: cluster{settings: settings{"resourceFilters": "[Pod,*,w*]"}}, says: "resourceFilters"},
		"excluded":        {cluster: cluster{settings: settings{"excludeGroups": "staff"}}, says: "exclude the user me"},
		"not excluded":    {cluster: cluster{settings: settings{"excludeGroups": "staff"}, question: why.Question{User: "bob"}}, verdict: why.Denied},
		"an account":      {cluster: cluster{settings: settings{"excludeGroups": "system:serviceaccounts:ci"}, question: why.Question{User: "system:serviceaccount:ci:a"}}, says: "exempt"},
		"own namespace":   {cluster: cluster{question: why.Question{Namespace: "stile-system"}}, says: "own namespace"},
		"namespace label": {cluster: cluster{settings: settings{"webhooks": `{"namespaceSelector": {"matchLabels": {"stage": "live"}}}`}}, says: "namespaceSelector"},
		"object label":    {cluster: cluster{settings: settings{"webhooks": `{"objectSelector": {"matchLabels": {"a": "b"}}}`}}, says: "objectSelector"},
		"false condition": {cluster: cluster{settings: settings{"matchConditions": `[{"name": "a", "expression": "request.name != 'web'"}]`}}, says: "matchConditions"},
		"true condition":  {cluster: cluster{settings: settings{"matchConditions": `[{"name": "a", "expression": "request.name == 'web'"}]`}}, verdict: why.Denied},
		"default registry": {cluster: cluster{
			settings: settings{"defaultRegistry": "own.example"},
			stored:   []string{policy("own", "Pod", `validate: {deny: {conditions: [{key: "{{images.containers.web.registry}}", operator: NotEquals, value: own.example}]}}`)},
		}, says: "no rule fails"},
		"an error":                       {cluster: cluster{stored: []string{broken}}, verdict: why.Denied},
		"an ignored error":               {cluster: cluster{stored: []string{broken}, flags: []string{"--forceFailurePolicyIgnore"}}, says: "an error is ignored"},
		"excepted":                       {cluster: cluster{stored: []string{tags, exception("exceptions", "e", "")}, flags: counted}, says: "tags/r: exceptions/e"},
		"excepted in vain":               {cluster: cluster{stored: []string{tags, exception("shop", "e", "")}, flags: counted}, verdict: why.Denied},
		"a name is taken":                {cluster: cluster{stored: []string{tags, exception("exceptions", "shop-pod-web", "cleanup.kyverno.io/ttl: 2020-01-01")}, flags: counted}, verdict: why.Denied, says: "shop-pod-web-2"},
		"existing":                       {cluster: cluster{stored: []string{tags, storedPod}}, says: "already breaks 1 rule"},
		"stored, as new":                 {cluster: cluster{stored: []string{tags, storedPod}, question: why.Question{Type: "Pod", Name: "web", Operation: engine.Create}}, file: " ", verdict: why.Denied, says: "pod/web:8"},
		"unread settings":                {cluster: cluster{forbidden: "configmaps"}, verdict: why.Denied, says: `settings have their defaults: it is forbidden: User "me" cannot read configmaps`},
		"unread flags":                   {cluster: cluster{forbidden: "deployments"}, verdict: why.Denied, says: "flags could not be read"},
		"unread flags, and an exception": {cluster: cluster{stored: []string{tags, exception("exceptions", "e", "")}, forbidden: "deployments"}, verdict: why.Unknown, says: "if the exceptions below count"},
		"forbidden look-up":              {cluster: cluster{stored: asking(`apiCall: {urlPath: /api/v1/nodes}`), forbidden: "nodes"}, verdict: why.Unknown, says: "cannot read nodes"},
		"a POST":                         {cluster: cluster{stored: asking(`apiCall: {urlPath: /api/v1/nodes, method: POST}`)}, verdict: why.Unknown, says: "--make-calls"},
		"an image":                       {cluster: cluster{stored: asking(`imageRegistry: {reference: web}`)}, verdict: why.Unknown, says: "--registry"},
		"only the Pods": {
			cluster: cluster{stored: []string{strings.Replace(tags, "{name: tags}", "{name: tags, annotations: {pod-policies.kyverno.io/autogen-controllers: none}}", 1)}, flags: counted},
			file:    deployment, verdict: why.Denied, says: "kinds: [Pod], names: ['web-*']",
		},
		"a CronJob":        {cluster: cluster{stored: []string{tags, tagsInCEL}, flags: counted}, file: cronJob, verdict: why.Denied, says: "would admit it and its Pods"},
		"values in CEL":    {cluster: cluster{stored: []string{tagsInCEL}}, file: deployment, verdict: why.Denied, says: `/spec/template/spec/containers: found [{"image":"web:latest"`},
		"a generated name": {cluster: cluster{stored: []string{tags, tagsInCEL}, flags: counted}, file: strings.Replace(pod, "{name: web}", "{generateName: web-}", 1), verdict: why.Denied, says: "would admit it."},
		"pod security":     {cluster: cluster{stored: []string{policy("pss", "Pod", "validate: {podSecurity: {level: restricted, version: latest}}")}, flags: counted}, file: deployment, verdict: why.Denied, says: "controlName: Seccomp"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.stored == nil {
				c.stored = []string{tags}
			}
			report, err := c.ask(t, cmp.Or(c.file, pod))
			require.NoError(t, err)
			text := asText(t, report)
			assert.Equal(t, cmp.Or(c.verdict, why.Admitted), report.Verdict, text)
			assert.Contains(t, text, c.says)
		})
	}
}

func TestWhatCannotBeAnswered(t *testing.T) {
	for want, c := range map[string]struct {
		cluster
		file string
	}{
		"cannot read clusterpolicies":                   {cluster{forbidden: "clusterpolicies"}, pod},
		"--operation CREATE does without":               {cluster{forbidden: "pods"}, pod},
		"check --name":                                  {cluster{disarmed: true, forbidden: "deployments"}, pod},
		"nothing to delete":                             {cluster{question: why.Question{Operation: engine.Delete}}, pod},
		`no type "things"`:                              {cluster{question: why.Question{Type: "things", Name: "a"}}, ""},
		"file.yaml:1:1: the cluster has no kind v1 Box": {file: `{apiVersion: v1, kind: Box}`},
		"has no name":                                   {file: `{apiVersion: v1, kind: Pod}`},
		"metadata must be an object":                    {file: `{apiVersion: v1, kind: Pod, metadata: 1}`},
		`--namespace is "b"`:                            {cluster{question: why.Question{Namespace: "b"}}, `{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: a}}`},
	} {
		_, err := c.ask(t, c.file)
		assert.ErrorContains(t, err, want)
	}
}

func TestASecretStaysHidden(t *testing.T) {
	c := cluster{flags: counted, question: why.Question{Explain: true}, stored: []string{
		policy("quotes", "Secret", `validate: {message: "not {{request.object.data.key}}", pattern: {data: {key: other}}}`),
		strings.NewReplacer("[pods]", "[secrets]", "object.spec.containers.all(c, !c.image.endsWith(':latest'))", "object.data.key == 'other'").Replace(tagsInCEL),
	}}
	report, err := c.ask(t, `{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {key: hunter22}}`)
	require.NoError(t, err)
	assert.Equal(t, "by 2 rules", report.Answers[0].Requests[0].Reason)
	assert.NotRegexp(t, "hunter22|aHVudGVyMjI", asJSON(t, report))
	assert.NotRegexp(t, "another webhook|other failure policy", asJSON(t, report))

	c.stored = append(asking(`apiCall: {urlPath: /api/v1/namespaces/shop/secrets/a}`), `{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: shop}, data: {key: aHVudGVyMjI=}}`)
	c.stored[0] = strings.NewReplacer("x.a", "x.data.key", "Equals", "NotEquals").Replace(c.stored[0])
	report, err = c.ask(t, pod)
	require.NoError(t, err)
	assert.Equal(t, why.Denied, report.Verdict)
	assert.NotContains(t, asJSON(t, report), "aHVudGVyMjI", "nor does one that is looked up show")
}

func TestTheJSONKeepsItsForm(t *testing.T) {
	c := cluster{stored: []string{tags}, flags: counted}
	report, err := c.ask(t, pod)
	require.NoError(t, err)
	want, err := os.ReadFile("testdata/report-v1.json")
	require.NoError(t, err)
	assert.JSONEq(t, string(want), asJSON(t, report))
}
