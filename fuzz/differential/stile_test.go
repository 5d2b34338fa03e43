//go:build e2e

package differential

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

// askStile judges a sample under the circumstances that kyverno was given.
func askStile(t *testing.T, s *subject, set *engine.Set, sample *sample) *answer {
	attributes := engine.Attributes{Operation: sample.operation, Object: encode(sample.object)}
	switch sample.operation {
	case engine.Update:
		attributes.OldObject = encode(sample.old)
	case engine.Delete:
		attributes.Object, attributes.OldObject = nil, attributes.Object
	}
	if s.hasUser() {
		attributes.User = user
	}
	request, err := engine.NewRequest(attributes)
	require.NoError(t, err)

	var result engine.Result
	set.Apply(t.Context(), request, engine.Options{Host: s, Variables: func(policy *engine.Policy, rule string) engine.Data {
		variables := expand(sample.variables)
		for _, given := range s.ruleValues(policy) {
			if given.Name == rule {
				overlay(variables, expand(given.Values))
			}
		}
		data, err := engine.ParseData(encode(variables))
		require.NoError(t, err)
		return data
	}}, &result)

	got := &answer{Rules: map[string]ruleResult{}, Patched: decode(result.Object())}
	for _, rule := range result.Rules() {
		got.Rules[rule.Policy.ID().Name+"/"+rule.Rule] = ruleResult{rule.Status, rule.Message}
	}
	return got
}

// expand turns dotted keys into nested objects.
func expand(variables object) object {
	tree := object{}
	for _, key := range sortedKeys(variables) {
		nested := clone(variables[key])
		path := strings.Split(key, ".")
		for i := range path {
			nested = object{path[len(path)-1-i]: nested}
		}
		overlay(tree, nested.(object))
	}
	return tree
}

// Lookup knows what the kyverno command does without a cluster.
func (s *subject) Lookup(_ context.Context, query engine.Query) (engine.Data, error) {
	switch query.Type {
	case engine.QueryNamespaceLabels:
		for _, namespace := range s.values.NamespaceSelector {
			if namespace.Name == query.Namespace {
				return engine.ParseData(encode(namespace.Labels))
			}
		}
		return engine.ParseData([]byte(`{}`))
	case engine.QueryRoles:
		return engine.ParseData([]byte(`{"roles":[],"clusterRoles":[]}`))
	}
	return engine.Data{}, engine.ErrUnavailable
}
