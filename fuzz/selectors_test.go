package fuzz

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

// selectorDice writes policies and requests from so few words that they often meet.
type selectorDice struct{ *rand.Rand }

func (d selectorDice) one(choices ...string) string { return oneOf(d.Rand, choices...) }

func (d selectorDice) word() string { return d.one("a", "b", "a-x", "b-x", "a-y") }

func (d selectorDice) key() string { return d.one("team", "tier", "env") }

func (d selectorDice) pattern() string {
	return d.one(d.word(), d.word(), d.word(), `"a*"`, `"a-*"`, `"*-x"`, `"b*x"`, `"?-y"`, `"*"`, `"*-*"`, `"a?x"`)
}

// list joins from one to most of what item gives.
func (d selectorDice) list(most int, item func() string) string {
	items := make([]string, 1+d.IntN(most))
	for i := range items {
		items[i] = item()
	}
	return strings.Join(items, ", ")
}

// few gives about one in three of the fields, each with a comma after it.
func (d selectorDice) few(fields ...string) (text string) {
	for _, field := range fields {
		text += d.one("", "", field+", ")
	}
	return text
}

func (d selectorDice) selector() string {
	expression := func() string {
		return "{key: " + d.key() + ", operator: " +
			d.one("In, values: ["+d.list(3, d.word)+"]", "In, values: ["+d.list(3, d.word)+"]", "NotIn, values: [a]", "Exists", "DoesNotExist") + "}"
	}
	labels := "matchLabels: {" + d.one(d.key(), d.key(), d.key(), `"t*"`, "kubernetes.io/metadata.name") + ": " + d.pattern() + "}"
	expressions := "matchExpressions: [" + d.list(2, expression) + "]"
	return "{" + d.one(labels, labels, expressions, labels+", "+expressions) + "}"
}

func (d selectorDice) match() string {
	filter := func() string {
		return "{resources: {" + d.few("namespaces: ["+d.list(2, d.pattern)+"]", d.one("name: "+d.pattern(), "names: ["+d.list(2, d.pattern)+"]"),
			"selector: "+d.selector(), "namespaceSelector: "+d.selector()) +
			"kinds: [" + d.one("Pod", "Pod", "Pod", "Pod, Namespace, Node", "Deployment", "Pod/status", `"*"`) + "]}}"
	}
	return "match: {" + d.one("any", "any", "all") + ": [" + d.list(2, filter) + "]}"
}

func (d selectorDice) metadataPatch() string {
	return "{'metadata': " + d.one("{'name': '"+d.word()+"'}", "{'labels': {'"+d.key()+"': '"+d.word()+"'}}", "{'labels': {'team': '"+d.word()+"'}}") + "}"
}

func (d selectorDice) rules() string {
	number := 0
	return "rules: [" + d.list(2, func() string {
		number++
		return fmt.Sprintf("{name: r%d, %s, %s}", number, d.match(), d.one(
			"mutate: {patchStrategicMerge: "+d.metadataPatch()+"}",
			"validate: {failureAction: Enforce, pattern: "+d.metadataPatch()+"}"))
	}) + "]"
}

func (d selectorDice) constraints() string {
	rule := func() string {
		return "{" + d.few("resourceNames: ["+d.list(2, d.word)+"]") + d.one(
			`apiGroups: [""], apiVersions: [v1], resources: [pods]}`, `apiGroups: ["*"], apiVersions: ["*"], resources: ["*", "*/*"]}`)
	}
	return "{" + d.few("objectSelector: "+d.selector(), "namespaceSelector: "+d.selector()) + "resourceRules: [" + d.list(2, rule) + "]}"
}

func (d selectorDice) condition() string {
	test := func() string {
		word := "'" + d.word() + "'"
		read := d.one("request.namespace", "request.name", "object.metadata.namespace", "object.metadata.name", "oldObject.metadata.name",
			"object.metadata.labels.team", "object.metadata.labels['env']", "object.metadata.?labels.?team.orValue('"+d.word()+"')",
			"object.metadata.?labels.?tier.orValue('')", "namespaceObject.metadata.name")
		return d.one(read+" == "+word, word+" == "+read, read+" != "+word, read+" in ['b', "+word+"]",
			read+".startsWith("+word+")", read+".endsWith('x')", "!("+read+" == "+word+")")
	}
	return `{name: c, expression: "` + d.one(test(), test(), test()+" && "+test(), test()+" || "+test()) + `"}`
}

func (d selectorDice) policy() string {
	name := func() string { return d.one("p", "q", "r") }
	document := func(apiVersion, kind, name, spec string) string {
		return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: %s}, spec: {%s}}", apiVersion, kind, name, d.one("a", "a-x"), spec)
	}
	const classic, inCEL, native = "kyverno.io/v1", "policies.kyverno.io/v1", "admissionregistration.k8s.io/v1"
	settings := d.few("failurePolicy: Ignore")
	validations := settings + "matchConstraints: " + d.constraints() + `, validations: [{expression: "object.metadata.name == 'a'"}]`
	mutations := settings + "matchConstraints: " + d.constraints() +
		`, mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "dyn(` + d.metadataPatch() + `)"}}]`
	switch d.IntN(12) {
	case 0, 1, 2:
		return document(classic, d.one("ClusterPolicy", "ClusterPolicy", "Policy"), name(), settings+d.few("applyRules: One")+d.rules())
	case 3:
		return document(classic, "ClusterPolicy", name(), d.few("misspelt: true")+d.rules())
	case 4:
		return document(inCEL, d.one("", "", "Namespaced")+"ValidatingPolicy", name(), validations)
	case 5:
		return document(inCEL, d.one("", "", "Namespaced")+"MutatingPolicy", name(), mutations)
	case 6:
		return d.one(document(native, "ValidatingAdmissionPolicy", "p", validations), document(native, "MutatingAdmissionPolicy", "p", mutations))
	case 7:
		return document(native, d.one("Validating", "Mutating")+"AdmissionPolicyBinding", name(), "policyName: p, matchResources: "+d.constraints())
	case 8, 9:
		exempted := func() string { return "{policyName: " + d.one("", "", "a/") + name() + `, ruleNames: ["*"]}` }
		return document("kyverno.io/v2", "PolicyException", name(), d.match()+", exceptions: ["+d.list(3, exempted)+"]")
	}
	exempted := func() string { return "{kind: " + d.one("Validating", "Mutating") + "Policy, name: " + name() + "}" }
	return document(inCEL, "PolicyException", name(), "policyRefs: ["+d.list(3, exempted)+"], matchConditions: ["+d.list(2, d.condition)+"]")
}

func (d selectorDice) labels() map[string]string {
	labels := map[string]string{}
	for range d.IntN(5) {
		labels[d.key()] = d.word()
	}
	return labels
}

func (d selectorDice) request(t *testing.T) (*engine.Request, string) {
	kind := d.one("Pod", "Pod", "Pod", "Pod", "Deployment", "Namespace", "Node")
	apiVersion, identity := "v1", map[string]any{d.one("name", "name", "name", "generateName"): d.word()}
	if kind == "Deployment" {
		apiVersion = "apps/v1"
	}
	if kind == "Pod" || kind == "Deployment" {
		identity["namespace"] = d.word()
	}
	object := func() []byte {
		metadata := maps.Clone(identity)
		metadata["labels"] = d.labels()
		template := map[string]any{"metadata": map[string]any{"labels": d.labels()}}
		text, err := json.Marshal(map[string]any{"apiVersion": apiVersion, "kind": kind, "metadata": metadata, "spec": map[string]any{"template": template}})
		require.NoError(t, err)
		return text
	}
	attributes := engine.Attributes{Operation: oneOf(d.Rand, engine.Create, engine.Create, engine.Update, engine.Update, engine.Delete)}
	if attributes.Operation != engine.Delete {
		attributes.Object = object()
	}
	if attributes.Operation != engine.Create {
		attributes.OldObject = object()
	}
	if kind == "Pod" && d.IntN(8) == 0 {
		attributes.Subresource, attributes.ParentAPIVersion, attributes.ParentKind = d.one("status", "ephemeralcontainers"), "v1", "Pod"
	}
	request, err := engine.NewRequest(attributes)
	require.NoError(t, err)
	return request, fmt.Sprintf("%s %s %s, was %s", attributes.Operation, attributes.Subresource, attributes.Object, attributes.OldObject)
}

// namespaceHost knows one namespace, or fails if it has no labels.
type namespaceHost struct {
	labels []byte
	asked  int
}

func (h *namespaceHost) Lookup(_ context.Context, query engine.Query) (engine.Data, error) {
	if query.Type == engine.QueryNamespaceLabels {
		h.asked++
	}
	switch {
	case h.labels == nil:
		return engine.Data{}, errors.New("the cluster is down")
	case query.Type == engine.QueryNamespaceLabels:
		return engine.ParseData(h.labels)
	}
	return engine.ParseData([]byte(`{"metadata": {"name": "a"}}`))
}

func (d selectorDice) host(t *testing.T, request *engine.Request) namespaceHost {
	labels := d.labels()
	labels["kubernetes.io/metadata.name"] = request.Summary().Namespace
	text, err := json.Marshal(labels)
	require.NoError(t, err)
	return namespaceHost{labels: oneOf(d.Rand, text, text, text, nil)}
}

// decision is all that an evaluation gives.
func decision(t *testing.T, set *engine.Set, request *engine.Request, options engine.Options, host namespaceHost) (lines []string, asked int) {
	var result engine.Result
	options.Host = &host
	set.Apply(t.Context(), request, options, &result)
	for _, rule := range result.Rules() {
		lines = append(lines, fmt.Sprint(rule.Policy.ID(), rule.Rule, rule.Status, rule.Message, rule.Denies, rule.Exceptions))
	}
	return append(lines, string(result.Patch()), string(result.AppendReview(nil))), host.asked
}

// checkSelectors adds, replaces and removes policies. After each change it requires that the set, and one that is made
// afresh, decide as an explanation does, which tries every policy, exception and binding. It gives the results.
func checkSelectors(t *testing.T, d selectorDice, changes int) (results []string) {
	set, texts := engine.NewSet(), map[engine.PolicyID]string{}
	for range changes {
		text := d.policy()
		docs, diagnostics := engine.ParseFile("policy.yaml", []byte(text))
		require.NoError(t, diagnostics.Err(), text)
		policy, diagnostics := engine.CompileStored(docs[0])
		require.NotNil(t, policy, "%s: %v", text, diagnostics.Err())
		if standIn := policy.StandIn("there is no room"); standIn != nil && d.IntN(8) == 0 {
			policy = standIn
		}
		if d.IntN(4) == 0 {
			set = set.Without(policy.ID())
			delete(texts, policy.ID())
		} else {
			set, texts[policy.ID()] = set.With(policy), text
		}
		fresh := engine.NewSet(slices.Collect(set.All())...)
		for range 4 {
			request, described := d.request(t)
			host := d.host(t, request)
			options := engine.Options{
				Group: d.one("", "", "", "kyverno.io", "policies.kyverno.io"), FailurePolicy: oneOf(d.Rand, 0, 0, 0, engine.FailurePolicyFail, engine.FailurePolicyIgnore),
			}
			explaining := options
			explaining.Explain = true
			want, mayAsk := decision(t, set, request, explaining, host)
			for _, indexed := range []*engine.Set{set, fresh} {
				got, asked := decision(t, indexed, request, options, host)
				require.Equal(t, want, got, "%s\nin a namespace with %s\n%v", described, host.labels, texts)
				require.LessOrEqual(t, asked, mayAsk, "%s\n%v", described, texts)
			}
			results = append(results, want...)
		}
	}
	return results
}

func TestSelectingEqualsTryingEveryPolicy(t *testing.T) {
	results := strings.Join(checkSelectors(t, selectorDice{rand.New(rand.NewPCG(7, 8))}, 800), "\n")
	for _, sign := range []string{
		"due to policy exceptions", "due to policy exception:", "failed to match the request", "failed to match an exception", "failed to match the binding",
		"pre-existing violations", "autogen-", "there is no room", `"path":"/metadata/name"`, `"path":"/metadata/labels/team"`,
	} {
		require.Greater(t, strings.Count(results, sign), 5, "too few results have %q", sign)
	}
}

func FuzzSelectors(f *testing.F) {
	dice := rand.New(rand.NewPCG(7, 8))
	for range 4 {
		f.Add(someBytes(dice, 8000))
	}
	f.Fuzz(func(t *testing.T, choices []byte) { checkSelectors(t, selectorDice{diceFrom(choices)}, 16) })
}
