package cel_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	_ "github.com/stile-policy/stile/engine/cel"
)

const onPods = `matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]}, `

func policy(kind, spec string) string {
	group := "policies.kyverno.io"
	if strings.Contains(kind, "Admission") {
		group = "admissionregistration.k8s.io"
	}
	return fmt.Sprintf("---\n{apiVersion: %s/v1, kind: %s, metadata: {name: p, namespace: shop}, spec: {%s}}\n", group, kind, spec)
}

func validations(expression string) string {
	return `validations: [{expression: ` + strconv.Quote(expression) + `}]`
}

func validating(expression string) string {
	return policy("ValidatingPolicy", onPods+validations(expression))
}

func pod(spec string) string {
	return `{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop, labels: {team: a}}, spec: {` + spec + `}}`
}

func deployment(spec string) string {
	return `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {template: {metadata: {labels: {team: b}}, spec: {` + spec + `}}}}`
}

func toJSON(t *testing.T, text string) []byte {
	docs, diagnostics := engine.ParseFile("object.yaml", []byte(text))
	require.NoError(t, diagnostics.Err())
	return docs[0].JSON()
}

// answers is a host, by the query's URL, or else its type and name.
type answers map[string]string

func (a answers) Lookup(_ context.Context, query engine.Query) (engine.Data, error) {
	key := query.URL
	if key == "" {
		key = strings.TrimSpace(string(query.Type) + " " + query.Name)
	}
	if a[key] == "" {
		return engine.Data{}, errors.New("no answer for " + key)
	}
	return engine.ParseData([]byte(a[key]))
}

func apply(t *testing.T, policies, object string, host answers) *engine.Result {
	t.Helper()
	return applyTo(t, policies, engine.Attributes{Object: toJSON(t, object)}, engine.Options{Host: host})
}

func applyTo(t *testing.T, policies string, attributes engine.Attributes, options engine.Options) *engine.Result {
	t.Helper()
	compiled, diagnostics := engine.Load("policy.yaml", []byte(policies))
	require.NoError(t, diagnostics.Err())
	request, err := engine.NewRequest(attributes)
	require.NoError(t, err)
	result := new(engine.Result)
	engine.NewSet(compiled...).Apply(t.Context(), request, options, result)
	return result
}

// said joins each result's status and message.
func said(result *engine.Result) string {
	var lines []string
	for _, rule := range result.Rules() {
		lines = append(lines, string(rule.Status)+": "+rule.Message)
	}
	return strings.Join(lines, "\n")
}
