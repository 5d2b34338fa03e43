package engine_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/stile-policy/stile/engine"
)

const (
	matchPods  = `match: {any: [{resources: {kinds: [Pod]}}]}`
	denyAll    = `validate: {deny: {}}`
	wantTagged = `validate: {pattern: {spec: {containers: [{image: "*:*"}]}}}`
	// brokenDeny gives an error for any object, since none has that field.
	brokenDeny = `validate: {deny: {conditions: [{key: "{{ request.object.absent }}", operator: Equals, value: 1}]}}`
)

// clusterPolicy writes a policy from the members of its spec, in YAML's flow style.
func clusterPolicy(name, spec string) string {
	return fmt.Sprintf("---\napiVersion: kyverno.io/v1\nkind: ClusterPolicy\nmetadata: {name: %s}\nspec: {%s}\n", name, spec)
}

// enforced writes the Enforce policy "p" with the one rule "r".
func enforced(rule string) string {
	return clusterPolicy("p", "validationFailureAction: Enforce, rules: [{name: r, "+rule+"}]")
}

func podRule(body string) string { return enforced(matchPods + ", " + body) }

// object writes an object named "web" in the namespace "shop".
func object(apiVersion, kind, members string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: web, namespace: shop}, %s}", apiVersion, kind, members)
}

func pod(spec string) string { return object("v1", "Pod", "spec: {"+spec+"}") }

func podWithMetadata(members string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop, " + members + "}}"
}

func toJSON(t *testing.T, text string) json.RawMessage {
	t.Helper()
	converted, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err, text)
	return converted
}

func load(t *testing.T, policies string) []*engine.Policy {
	t.Helper()
	loaded, diagnostics := engine.Load("policy.yaml", []byte(policies))
	require.NoError(t, diagnostics.Err(), policies)
	return loaded
}

// call is a request as an API server makes it. Its texts are YAML.
type call struct {
	operation         engine.Operation
	object, oldObject string
	// resource is "version/plural" or "group/version/plural".
	resource, subresource string
	user                  string
}

func (c call) body(t *testing.T) []byte {
	t.Helper()
	var subject struct {
		APIVersion, Kind string
		Metadata         struct{ Name, Namespace string }
	}
	require.NoError(t, json.Unmarshal(toJSON(t, cmp.Or(c.object, c.oldObject)), &subject))
	if subject.Kind == "Namespace" {
		subject.Metadata.Namespace = subject.Metadata.Name
	}
	triple := func(path, last string) map[string]string {
		parts := strings.Split("/"+path, "/")
		parts = parts[len(parts)-3:]
		return map[string]string{"group": parts[0], "version": parts[1], last: parts[2]}
	}
	body, err := json.Marshal(map[string]any{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": map[string]any{
		"uid":         "uid-1",
		"kind":        triple(subject.APIVersion+"/"+subject.Kind, "kind"),
		"resource":    triple(cmp.Or(c.resource, subject.APIVersion+"/"+strings.ToLower(subject.Kind)+"s"), "resource"),
		"subResource": c.subresource,
		"name":        subject.Metadata.Name,
		"namespace":   subject.Metadata.Namespace,
		"operation":   cmp.Or(c.operation, engine.Create),
		"userInfo":    toJSON(t, cmp.Or(c.user, "{username: ann, groups: [devs]}")),
		"object":      toJSON(t, c.object),
		"oldObject":   toJSON(t, c.oldObject),
	}})
	require.NoError(t, err)
	return body
}

func parse(t *testing.T, body []byte) *engine.Request {
	t.Helper()
	request := new(engine.Request)
	require.NoError(t, request.ParseReview(body))
	return request
}

func (c call) decide(t *testing.T, policies string, options engine.Options) *engine.Result {
	t.Helper()
	result := new(engine.Result)
	engine.NewSet(load(t, policies)...).Apply(t.Context(), parse(t, c.body(t)), options, result)
	return result
}

func create(t *testing.T, policies, object string) *engine.Result {
	t.Helper()
	return call{object: object}.decide(t, policies, engine.Options{})
}

// statuses lists the rules' statuses, as "pass fail". It is "" if no rule applied.
func statuses(result *engine.Result) string {
	var list []string
	for _, rule := range result.Rules() {
		list = append(list, string(rule.Status))
	}
	return strings.Join(list, " ")
}

// ran lists the rules that have a result, as "policy/rule".
func ran(result *engine.Result) (names []string) {
	for _, rule := range result.Rules() {
		names = append(names, rule.Policy.ID().String()+"/"+rule.Rule)
	}
	return names
}

// answerHost gives the same JSON for each query of a type, and records the queries.
type answerHost struct {
	answers map[engine.QueryType]string
	asked   []engine.Query
}

func (h *answerHost) Lookup(_ context.Context, query engine.Query) (engine.Data, error) {
	h.asked = append(h.asked, query)
	answer, ok := h.answers[query.Type]
	if !ok {
		return engine.Data{}, fmt.Errorf("no answer for %s", query.Type)
	}
	return engine.ParseData([]byte(answer))
}

func shopHost() *answerHost {
	return &answerHost{answers: map[engine.QueryType]string{
		engine.QueryNamespaceLabels: `{"tier": "gold"}`,
		engine.QueryRoles:           `{"roles": ["shop:editor"], "clusterRoles": ["view"]}`,
	}}
}

// response is the reply as the API server reads it.
type response struct {
	UID       string
	Allowed   bool
	Patch     []byte
	PatchType string
	Status    struct {
		Code    int
		Message string
		Details struct {
			Causes []struct{ Reason, Message, Field string }
		}
	}
	Warnings         []string
	AuditAnnotations map[string]string
}

func responseOf(t *testing.T, result *engine.Result) response {
	t.Helper()
	var review struct{ Response response }
	require.NoError(t, json.Unmarshal(result.AppendReview(nil), &review))
	return review.Response
}

// repeated joins count items, each of which may use its number as #.
func repeated(count int, item string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = strings.ReplaceAll(item, "#", fmt.Sprint(i))
	}
	return strings.Join(items, ", ")
}
