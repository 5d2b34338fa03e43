package lint_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/stile-policy/stile/engine/cel"
	"github.com/stile-policy/stile/engine/lint"
)

func policy(name, match, body string) string {
	return fmt.Sprintf("---\n{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: %s}, spec: {background: false, rules: [{name: r, match: {any: [{resources: {%s}}]}, %s}]}}\n", name, match, body)
}

func forPods(body string) string { return policy("p", "kinds: [Pod]", body) }

func pattern(spec string) string { return forPods("validate: {pattern: {spec: {" + spec + "}}}") }

func deny(key string) string {
	return forPods(`validate: {deny: {conditions: {all: [{key: "` + key + `", operator: Equals, value: a}]}}}`)
}

func inCEL(resource, expression string) string {
	return `{apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy, metadata: {name: p}, spec: {validations: [{expression: "` + expression + `"}],
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [` + resource + `]}]}}}`
}

const widgets = `---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {group: example.com, names: {kind: Widget, plural: widgets}, versions: [{name: v1, schema: {openAPIV3Schema:
  {type: object, properties: {spec: {type: object, properties: {colour: {type: string}, free: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}}}}]}}
`

func findingsOf(files []lint.File, cluster *lint.Cluster) lint.Report {
	report, _ := lint.Check(context.Background(), files, cluster)
	return report
}

func check(text string, cluster *lint.Cluster) (found []string) {
	for _, f := range findingsOf([]lint.File{{Name: "p.yaml", Content: []byte(text)}}, cluster).Findings {
		found = append(found, fmt.Sprintf("%s %s: %s", map[bool]string{true: "warning", false: "error"}[f.Warning], f.ID, f.Suggestion))
	}
	return found
}

func TestEachSlipGivesOneFinding(t *testing.T) {
	setPolicy := func(name, match, to string) string {
		return policy(name, match, "mutate: {patchStrategicMerge: {spec: {dnsPolicy: "+to+"}}}")
	}
	for _, c := range [][2]string{
		{pattern("=(hostNetwrok): false"), `error unknown-field: did you mean "hostNetwork"?`},
		{pattern("=(privileged): false"), "error unknown-field: it belongs under containers[].securityContext"},
		{pattern("securityContext: {hostPID: false}"), "error unknown-field: it belongs further out, in PodSpec"},
		{policy("p", "kinds: [Deployment]", "validate: {pattern: {spec: {hostPID: false}}}"), "error unknown-field: it belongs under template.spec"},
		{pattern("x(hostAliases): 'null'"), "error wrong-anchor: write X(hostAliases)"},
		{pattern("'=(hostPID': false"), "error wrong-anchor: write =(hostPID)"},
		{pattern("'!(hostPID)': false"), "error wrong-anchor: the anchors are"},
		{pattern("volumes: {name: a}"), `error wrong-type: start the item with "- "`},
		{pattern("hostPID: 'no'"), "error wrong-type: write true or false"},
		{pattern("nodeSelector: {gpu: true}"), "error wrong-type: put the value in quotes"},
		{pattern("volumes: [{name: a}, {name: b}]"), "error ignored-item"},
		{pattern("(hostPID): true"), "error never-fails"},
		{pattern("volumes: [{(name): a}]"), "error never-fails"},
		{pattern("nodeName: '!a | !b'"), `error never-fails: join them with "&"`},
		{pattern("nodeName: '!*:latest | !*:dev'"), "error never-fails"},
		{forPods("validate: {anyPattern: [{spec: {hostPID: false}}, {spec: {=(hostIPC): '*'}}]}"), "error never-fails"},
		{policy("p", "kinds: [Pod], operations: [DELETE]", named), "error never-fails: use deny"},
		{deny("request.object.spec.nodeName"), "error never-fails: write \"{{ request.object.spec.nodeName }}\""},
		{deny("{{ request.object.spec.nodename || '' }}"), `error unknown-field: did you mean "nodeName"?`},
		{deny("{{ request.object.spec.volumes.name }}"), "error unknown-field: go through the items"},
		{deny("{{ request.object.spec.[volumes, tolerations][] | [?nom].key }}"), "warning unknown-field"},
		{forPods("validate: {foreach: [{list: request.object.spec.volumes, pattern: {X(hostpath): 'null'}}]}"), `error unknown-field: did you mean "hostPath"?`},
		{forPods("validate: {message: '{{ request.object.name }}', deny: {}}"), "warning unknown-field: it belongs under metadata"},
		{policy("p", "kinds: [Pod], operations: [CREATE]", "preconditions: {all: [{key: '{{ request.operation }}', operator: Equals, value: UPDATE}]}, "+named), "error never-matches"},
		{policy("p", "kinds: [Pod], namespaces: ['^prod-.*']", named), "error never-matches"},
		{strings.Replace(policy("p", "kinds: [Pod]}}, {resources: {kinds: [Service]", named), "any", "all", 1), "error never-matches: write any"},
		{policy("p", "kinds: [Deploymnet]", named), `error unknown-kind: did you mean "Deployment"?`},
		{policy("p", "kinds: [pods]", named), `error unknown-kind: did you mean "Pod"?`},
		{policy("p", "kinds: [apps/v1/Pod]", named), "error unknown-kind"},
		{policy("p", "kinds: [batch/v1beta1/CronJob]", named), "warning unknown-kind"},
		{policy("p", "kinds: ['*']", named), "warning wildcard-kind"},
		{policy("p", "kinds: [Widget]", "validate: {pattern: {spec: {color: red, free: {any: 1}}}}") + widgets, `error unknown-field: did you mean "colour"?`},
		{pattern("containers: [{image: a}], =(initContainers): [{image: a}]"), "warning missed-containers: do the same for ephemeralContainers"},
		{forPods("context: [{name: a, apiCall: {urlPath: /api}}], " + named), "warning lookup-per-request"},
		{forPods(`mutate: {patchesJson6902: "- {op: add, path: /spec/tolerations/-, value: {key: a}}"}`), "warning not-idempotent"},
		{forPods(`mutate: {patchesJson6902: "- {op: add, path: /spec/nodename, value: a}"}`), "error unknown-field"},
		{forPods(`mutate: {patchStrategicMerge: {spec: {subdomain: "a-{{ request.object.spec.subdomain }}"}}}`), "warning not-idempotent"},
		{setPolicy("a", "kinds: [Pod]", "None") + setPolicy("b", "kinds: [Pod], namespaces: [shop]", "Default"), "warning conflicting-mutations"},
		{forPods("validate: {failureAction: enforce, deny: {}}"), "warning deprecated: write Enforce"},
		{forPods("validate: {patern: {}, deny: {}}"), "error invalid"},
		{forPods("validate: {manifests: {attestors: [{count: 1}]}}"), "error unsupported"},
		{forPods("verifyImages: [{imageReferences: ['*'], failureAction: Enforce, attestors: [{entries: [{keyless: {issuer: a}}]}]}]"), "warning suspect: add subject and issuer"},
		{forPods("verifyImages: [{imageReferences: ['*'], failureAction: Audit, mutateDigest: true, required: false}]"), "error cluster-refuses"},
		{forPods("verifyImages: [{imageReferences: ['team/app:*'], failureAction: Enforce, required: false}]"), "warning never-matches: start it with the registry, or with */"},
		{forPods("verifyImages: [{imageReferences: ['a.example/app'], failureAction: Enforce, required: false}]"), "warning never-matches: end it with *"},
		{forPods("verifyImages: [{imageReferences: ['https://a.example/*'], failureAction: Enforce, required: false}]"), "warning never-matches"},
		{forPods("verifyImages: [{imageReferences: ['a.example/app:v*'], failureAction: Enforce, required: false}]"), "warning suspect: end it with :*"},
		{forPods("verifyImages: [{imageReferences: ['*'], failureAction: Enforce}]"), "warning suspect: add attestors, or write required: false"},
		{forPods("verifyImages: [{image: '*', failureAction: Enforce, required: false}]"), "warning deprecated: write imageReferences, with a list"},
		{deny(`{{ request.object.metadata.annotations.\"kyverno.io/verify-images\" || 'a' }}`), "warning suspect: verify the image in this policy"},
		{deny("{{ request.objet.spec }}"), `error unknown-field: did you mean "object"?`},
		{deny("{{ request.object.spec.hostPDI || request.object.spec.hostPID || 'a' }}"), "warning unknown-field"},
		{policy("p", "kinds: [Pod, Deployment]", "validate: {pattern: {spec: {=(hostPID): false}}}"), "warning unknown-field: match Pod alone"},
		{policy("p", "kinds: [Pod/exce]", named), `error unknown-kind: did you mean "exec"?`},
		{policy("p", "kinds: [XDeployment]", named), "warning unknown-kind"},
		{policy("p", "kinds: [v3/NetworkPolicy]", named), "warning unknown-kind"},
		{forPods("exclude: {any: [{resources: {namespaces: ['*']}}]}, " + named), "error never-matches"},
		{inCEL("pod", "true"), `error unknown-kind: did you mean "pods"?`},
		{inCEL("pods", "object.spec.?volumes.orValue([]).all(v, !has(v.hostpath))"), `error unknown-field: did you mean "hostPath"?`},
	} {
		found := check(c[0], nil)
		if assert.Len(t, found, 1, c[0]) {
			assert.True(t, strings.HasPrefix(found[0], c[1]), "%s\ngave %s", c[0], found[0])
		}
	}
	for _, sound := range []string{
		pattern("hostPID: 'false', priority: '>5', nodeSelector: {a: 1}, ^(volumes): [{name: a}, {name: b}], nodeName: '!a & !b'"),
		pattern("containers: [{readinessProbe: {periodSeconds: '>0'}}]"),
		pattern("securityContext: {=(runAsUser): '>0'}"),
		forPods("validate: {pattern: {metadata: {labels: {'example.com/*': '?*'}}}}"),
		forPods("mutate: {patchStrategicMerge: {spec: {containers: [{name: sidecar, image: a}]}}}"),
		policy("p", "kinds: [Rule, Route]", "validate: {pattern: {spec: {anything: 1}}}"),
		policy("p", "kinds: [Pod/exec]", "validate: {pattern: {container: a}}"),
		policy("p", "kinds: [Pod, Service]", "validate: {pattern: {spec: {=(type): a, =(hostPID): false}}}"),
		setPolicy("a", "kinds: [Pod], namespaces: [bank]", "None") + setPolicy("b", "kinds: [Pod], namespaces: [shop]", "Default"),
		inCEL("pods", "object.spec.volumes.all(v, [{'a': 1}].all(v, v.a == 1) && v.name != 'object.nope') && object.metadata.labels.a == ''"),
	} {
		assert.Empty(t, check(sound, nil), sound)
	}
}

func TestAClusterKnowsAllKinds(t *testing.T) {
	text := policy("p", "kinds: [Widget, Sprocket]", "validate: {deny: {}}")
	assert.Equal(t, []string{"Sprocket", "Widget"}, findingsOf([]lint.File{{Content: []byte(text)}}, nil).Unchecked)
	cluster := &lint.Cluster{Kinds: []lint.Kind{{Group: "example.com", Version: "v1", Kind: "Widget", Resource: "widgets"}}}
	assert.Equal(t, []string{"warning unknown-kind: install its CustomResourceDefinition, or remove it"}, check(text, cluster))
}

func TestAnAnnotationSilences(t *testing.T) {
	silenced := func(what string) []string {
		return check(strings.Replace(pattern("=(hostpid): false"), "name: p", "name: p, annotations: {stile-policy.io/lint-ignore: '"+what+"'}", 1), nil)
	}
	assert.Empty(t, silenced("deprecated, unknown-field"))
	assert.Empty(t, silenced("unknown-field:r"))
	assert.Len(t, silenced("unknown-field:other"), 1)
	assert.Contains(t, silenced("unknown-feild"), `warning suspect: did you mean "unknown-field"?`)
}

const slipped = `# é: x(hostAliases)
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: p}
spec:
  rules:
  - name: r   # kept
    match: {any: [{resources: {kinds: [v1/pod]}}]}
    validate:
      failureAction:
        "enforce"
      pattern: {metadata: {labels: {é: true, v: Yes, "x(old)": "null"}, =(anotations): {a: b}}}
`

func TestFixChangesOnlyItsWords(t *testing.T) {
	mended := strings.NewReplacer("v1/pod", "v1/Pod", `"enforce"`, `"Enforce"`, "é: true, v: Yes", `é: "true", v: "Yes"`, `"x(old)"`, `"X(old)"`, "anotations", "annotations").Replace(slipped)
	for name, save := range map[string]func(string) []byte{
		"plain":   func(text string) []byte { return []byte(text) },
		"Windows": func(text string) []byte { return []byte("\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")) },
		"UTF-16": func(text string) []byte {
			content, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\uFEFF"+text)))
			return content
		},
	} {
		file := lint.File{Name: "p.yaml", Content: save(slipped)}
		content, edits := lint.Fix(file, findingsOf([]lint.File{file}, nil).Findings)
		assert.Equal(t, 6, edits, name)
		assert.Equal(t, string(save(mended)), string(content), name)
	}
	assert.Empty(t, check(mended, nil))
}

func TestFixLeavesWhatIsUnsure(t *testing.T) {
	for _, text := range []string{pattern("hostNetwrok: false, =(hostNetwork): true"), pattern("hostPIC: false"), pattern("x(os): a, X(os): b"), pattern("securityContext: &s {runAsNonRoot: true}, nodeSelector: *s")} {
		file := lint.File{Content: []byte(text)}
		findings := findingsOf([]lint.File{file}, nil).Findings
		require.NotEmpty(t, findings)
		assert.False(t, slices.ContainsFunc(findings, func(f lint.Finding) bool { return f.IsFixable() }), text)
	}
}

func TestFixMakesNoKeyTwice(t *testing.T) {
	file := lint.File{Content: []byte(pattern("hostnetwork: false, hostNetwrk: false"))}
	content, _ := lint.Fix(file, findingsOf([]lint.File{file}, nil).Findings)
	assert.Equal(t, 1, strings.Count(string(content), "hostNetwork"))
}

func TestFixQuotesANumberAsItIsWritten(t *testing.T) {
	file := lint.File{Content: []byte(forPods("mutate: {patchStrategicMerge: {metadata: {labels: {v: 1.10}}}}"))}
	content, _ := lint.Fix(file, findingsOf([]lint.File{file}, nil).Findings)
	assert.Contains(t, string(content), `{v: "1.10"}`)
}

func TestCheckStops(t *testing.T) {
	var fields strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&fields, "f%d: 1, ", i)
	}
	files := []lint.File{{Content: []byte(forPods("validate: {pattern: {metadata: {" + fields.String() + "}}}"))}}
	findings := findingsOf(files, nil).Findings
	assert.Len(t, findings, 1001)
	assert.Equal(t, "invalid", findings[1000].ID)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := lint.Check(ctx, files, nil)
	assert.ErrorIs(t, err, context.Canceled)
}
