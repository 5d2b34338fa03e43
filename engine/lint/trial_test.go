package lint_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/lint"
	"github.com/stile-policy/stile/engine/objects"
)

const named = "validate: {pattern: {metadata: {name: a}}}"

func TestWorkingRulesGiveNoFinding(t *testing.T) {
	const call = "context: [{name: answer, apiCall: {%}}], validate: {pattern: {metadata: {name: '{{ answer }}'}}}"
	const appends = "{op: add, path: /spec/tolerations/-, value: {key: a}}"
	setPolicy := func(name, match, spec string) string {
		return policy(name, "kinds: [Pod]"+match, "mutate: {patchStrategicMerge: {spec: {"+spec+"}}}")
	}
	everything := strings.Replace(inCEL("'*'", "has(object.title)"), `[""]`, `["*"]`, 1)
	for name, text := range map[string]string{
		"a bare null in a filter":               deny("{{ length(request.object.spec.volumes[?hostPath != null]) }}"),
		"a controller, by its spelling":         inCEL("pods", "!object.?spec.?template.?spec.?hostPID.orValue(false)"),
		"a bare null at the root":               deny("{{ request.oldObject == null }}"),
		"an empty text forbids a number":        pattern("=(activeDeadlineSeconds): ''"),
		"an empty text forbids an object":       pattern("volumes: [{=(hostPath): ''}]"),
		"false forbids an object":               pattern("volumes: [{=(hostPath): false}]"),
		"a star forbids an object":              pattern("=(securityContext): '*'"),
		"a pattern for both shapes":             policy("p", "kinds: [Pod, Deployment]", "validate: {pattern: {spec: {=(hostIPC): false, =(template): {=(spec): {=(hostIPC): false}}}}}"),
		"a spare branch for controllers":        pattern("=(hostIPC): false, =(template): {spec: {=(hostIPC): false}}"),
		"a spare branch for Pods":               policy("p", "kinds: [Deployment]", "validate: {pattern: {spec: {=(hostIPC): false, template: {spec: {=(hostIPC): false}}}}}"),
		"a spare path for controllers":          deny("{{ request.object.spec.template.spec.hostPID || request.object.spec.hostPID || 'a' }}"),
		"a guard in CEL":                        inCEL("pods", "has(object.spec.template) ? !object.spec.template.spec.hostPID : !object.spec.hostPID"),
		"the controller behind a Pod rule":      deny(`{{ request.\"object\".spec.replicas || '' }}`),
		"the word element":                      deny("element"),
		"an old version beside the new":         policy("p", "kinds: [batch/v1beta1/CronJob, batch/v1/CronJob]", named),
		"a namesake in other groups":            strings.Replace(inCEL("services", "has(object.spec.template)"), `[""]`, `[serving.knative.dev, apps]`, 1),
		"every payload":                         strings.Replace(everything, "spec: {", "spec: {evaluation: {mode: JSON}, ", 1),
		"every kind, not at admission":          strings.Replace(everything, "spec: {", "spec: {evaluation: {admission: {enabled: false}}, ", 1),
		"every kind of two groups":              strings.Replace(inCEL("'*'", "true"), `[""]`, "[apps, batch]", 1),
		"a subresource of one kind":             policy("p", "kinds: ['*/ephemeralcontainers']", named),
		"a subresource by both names":           strings.Replace(policy("p", "kinds: [Deployment/scale]}}, {resources: {kinds: [Scale]", named), "any", "all", 1),
		"a call that is never read":             forPods("context: [{name: answer, apiCall: {urlPath: /api}}], " + named),
		"a call that is a POST":                 forPods(strings.Replace(call, "%", "urlPath: /api, method: POST", 1)),
		"a call for the object itself":          forPods(strings.Replace(call, "%", "urlPath: '/api/v1/nodes/{{ request.name }}'", 1)),
		"one container by name":                 setPolicy("p", "", "containers: [{(name): agent, image: a}]"),
		"one container by index":                deny("{{ request.object.spec.containers[0].image }}"),
		"one container by a filter":             deny("{{ request.object.spec.containers[?(@.name=='agent')].image }}"),
		"controllers that are matched directly": strings.Replace(inCEL("pods, replicationcontrollers", "true"), "spec: {", "spec: {autogen: {podControllers: {controllers: [Deployment]}}, ", 1),
		"some container in a pattern":           pattern("^(containers): [{image: a}]"),
		"some container in CEL":                 inCEL("pods", "object.spec.containers.exists(c, c.image == 'agent')"),
		"containers as a condition":             pattern("containers: [{<(image): a}], hostPID: false"),
		"a template has no ephemeral ones":      policy("p", "kinds: [Job]", "validate: {pattern: {spec: {template: {spec: {containers: [{image: a}], =(initContainers): [{image: a}]}}}}}"),
		"nor has a new Pod":                     policy("p", "kinds: [Pod], operations: [CREATE]", "validate: {pattern: {spec: {containers: [{image: a}], =(initContainers): [{image: a}]}}}"),
		"a precondition for creation": forPods("preconditions: {all: [{key: '{{ request.operation }}', operator: Equals, value: CREATE}]}, " +
			"validate: {pattern: {spec: {containers: [{image: a}], =(initContainers): [{image: a}]}}}"),
		"a demand that no ephemeral one can meet": forPods("validate: {foreach: [{list: 'request.object.spec.[initContainers, containers][]', " +
			"preconditions: {all: [{key: '{{ element.image }}', operator: Equals, value: a}]}, pattern: {resources: {limits: {cpu: '?*'}}}}]}"),
		"a mutation of mounts": setPolicy("p", "", "containers: [{(name): '*', volumeMounts: [{name: a, mountPath: /a}]}], initContainers: [{(name): '*', volumeMounts: [{name: a, mountPath: /a}]}]"),
		"another rule has all containers": forPods("validate: {pattern: {spec: {containers: [{=(securityContext): {=(privileged): false}}]}}}}, " +
			"{name: s, match: {any: [{resources: {kinds: [Pod]}}]}, validate: {podSecurity: {level: baseline}}"),
		"appending on creation":     policy("p", "kinds: [Pod], operations: [CREATE]", `mutate: {patchesJson6902: "[`+appends+`]"}`),
		"appending to a fresh list": forPods(`mutate: {patchesJson6902: "[{op: add, path: /spec/tolerations, value: []}, ` + appends + `]"}`),
		"appending until a mark": forPods(`exclude: {any: [{resources: {annotations: {done: 'yes'}}}]}, ` +
			`mutate: {patchesJson6902: "[{op: add, path: /metadata/annotations/done, value: 'yes'}, ` + appends + `]"}`),
		"settings for other operations": setPolicy("a", ", operations: [CREATE]", "dnsPolicy: None") + setPolicy("b", ", operations: [UPDATE]", "dnsPolicy: Default"),
		"a setting under a condition":   setPolicy("a", "", "dnsPolicy: None") + setPolicy("b", "", "dnsPolicy: Default, volumes: [{<(name): a}]"),
		"two versions of a policy":      setPolicy("a", "", "dnsPolicy: None") + setPolicy("a", "", "dnsPolicy: Default"),
		"a source whose name varies": policy("p", "kinds: [Namespace]",
			"generate: {apiVersion: v1, kind: Secret, name: a, namespace: a, synchronize: true, clone: {namespace: b, name: '{{ request.name }}'}}"),
	} {
		assert.Empty(t, check(text, nil), name)
	}
}

func TestWhatCannotBeShownIsAWarning(t *testing.T) {
	for name, text := range map[string]string{
		"a field of a newer release":  pattern("=(quantumLink): false"),
		"a field of a namesake":       policy("p", "kinds: [NetworkPolicy]", "validate: {pattern: {spec: {order: '>0'}}}"),
		"a slip beside the real one":  pattern("=(hostNetwrok): false, =(hostNetwork): false"),
		"a kind that is another word": policy("p", "kinds: [ClusterRule]", named),
		"a kind that is also matched": policy("p", "kinds: [Deployment, Deploymnet]", named),
		"an item that repeats":        pattern("volumes: [{name: a}, {name: a}]"),
		"a pattern that is empty":     forPods("validate: {pattern: {}}"),
		"a rule that needs a look-up": forPods("context: [{name: c, configMap: {name: a, namespace: a}}], validate: {pattern: {spec: {=(nodeNmae): '{{ c.data.a }}'}}}"),
		"a policy too large to try":   forPods("validate: {message: " + strings.Repeat("a", 64<<10) + ", pattern: {spec: {=(hostNetwrok): false}}}"),
	} {
		found := check(text, nil)
		if assert.Len(t, found, 1, name) {
			assert.Regexp(t, "^warning", found[0], name)
		}
	}
}

func TestAnErrorComesWithARequestThatShowsIt(t *testing.T) {
	const slip = "validate: {pattern: {spec: {=(hostNetwrok): false}}}"
	for _, c := range []struct {
		policy, has   string
		result, meant engine.Status
	}{
		{forPods(slip), `"hostNetwork":true`, "pass", "fail"},
		{pattern("hostNetwrok: false"), `"hostNetwork":false`, "fail", "pass"},
		{pattern("=(privileged): false"), `"securityContext":{"privileged":true}`, "pass", "fail"},
		{policy("p", "kinds: [Pod], names: [web-*], namespaces: [shop], selector: {matchLabels: {a: b}}, namespaceSelector: {matchLabels: {c: d}}", slip), `"web-a"`, "pass", "fail"},
		{policy("p", "kinds: [Pod], operations: [UPDATE]", slip), `"hostNetwork":true`, "pass", "fail"},
		{forPods(`preconditions: {all: [{key: "{{ request.object.metadata.labels.tier || '' }}", operator: Equals, value: web}]}, ` + slip), `"tier":"web"`, "pass", "fail"},
		{policy("p", "kinds: [Deploymnet]", named), `"kind":"Deployment"`, "", "fail"},
		{policy("p", "kinds: [Pod], namespaces: ['^prod-.*']", named), `"namespace":"prod-a"`, "", "fail"},
		{pattern("nodeName: '!a | !b'"), `"nodeName":"a"`, "pass", "fail"},
		{deny("{{ request.object.spec.volumes[?hostPth].name | [0] || '' }}"), `"hostPath"`, "pass", "fail"},
		{inCEL("services", "!has(object.spec.externalIP)"), `"externalIPs"`, "pass", "fail"},
		{inCEL("pods", "!has(object.hostPID) || !object.hostPID"), `"hostPID":true`, "pass", "fail"},
		{forPods("mutate: {patchStrategicMerge: {spec: {runAsUser: 1}}}"), `"kind":"Pod"`, "pass", "pass"},
		{strings.Replace(policy("p", "kinds: [Pod/status]", named), "background: false", "background: true", 1), `"kind":"Pod"`, "", "fail"},
	} {
		findings := findingsOf([]lint.File{{Content: []byte(c.policy)}}, nil).Findings
		require.Len(t, findings, 1, c.policy)
		e := findings[0].Example
		if !assert.NotNil(t, e, c.policy) {
			continue
		}
		assert.False(t, findings[0].Warning, c.policy)
		assert.Contains(t, string(e.Request.Object), c.has, c.policy)
		assert.Equal(t, [2]engine.Status{c.result, c.meant}, [2]engine.Status{e.Result, e.Meant}, c.policy)
		if findings[0].ID == "cluster-refuses" {
			assert.Equal(t, e.Meant, resultOf(t, c.policy, e), "from a file, the policy runs")
		} else {
			assert.Equal(t, e.Result, resultOf(t, c.policy, e), c.policy)
		}
	}
}

func resultOf(t *testing.T, text string, e *lint.Example) (status engine.Status) {
	policies, problems := engine.Load("p.yaml", []byte(text))
	require.NoError(t, problems.Err())
	request, err := engine.NewRequest(e.Request)
	require.NoError(t, err)
	host := objects.NewHost(objects.Cluster{NamespaceLabels: map[string]map[string]string{"shop": {"c": "d"}}}, objects.User{})
	var result engine.Result
	engine.NewSet(policies...).Apply(t.Context(), request, engine.Options{Host: &host}, &result)
	for _, rule := range result.Rules() {
		status = cmp.Or(status, rule.Status)
	}
	return status
}

func TestAMissedEphemeralContainerIsShownAsItIsAdded(t *testing.T) {
	text := pattern("containers: [{image: a}], =(initContainers): [{image: a}]")
	findings := findingsOf([]lint.File{{Content: []byte(text)}}, nil).Findings
	require.Len(t, findings, 1)
	require.NotNil(t, findings[0].Example)
	assert.True(t, findings[0].Warning)
	assert.Equal(t, "ephemeralcontainers", findings[0].Example.Request.Subresource)
	assert.Equal(t, engine.StatusPass, resultOf(t, text, findings[0].Example))
}

func TestTheTrialsOfAPolicyAreBounded(t *testing.T) {
	rule := "{name: r%d, match: {any: [{resources: {kinds: [Pod]}}]}, validate: {pattern: {spec: {=(hostNetwrok): false}}}}"
	found := check("{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p}, spec: {rules: ["+numbered(rule, 300)+"]}}", nil)
	require.Len(t, found, 300)
	assert.Regexp(t, "^error", found[0])
	assert.Regexp(t, "^warning", found[299])
}
