//go:build e2e

package differential

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/fuzz/differential/kyverno"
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
	if sample.hasEmptyForAbsent && sample.operation == engine.Create {
		attributes.OldObject = []byte(`{}`)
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
		one := ruleResult{Status: rule.Status, Message: rule.Message}
		if s.isCELKind() {
			// This property came later, and would set every failure apart. A policy's own annotation of that name stays.
			_, notIndex := strconv.Atoi(rule.Properties["cel.validationIndex"])
			if kyverno.Release(t) == kyverno.Old && notIndex == nil {
				delete(rule.Properties, "cel.validationIndex")
			}
			one.describe(rule.Properties)
			for _, text := range rule.Generated {
				got.Generated = append(got.Generated, decode(text))
			}
		}
		// Kyverno has no result for a GeneratingPolicy whose conditions are false. Its test command reads that as a skip.
		if s.isCELKind() && rule.Type == engine.RuleGenerate && rule.Status == skip && len(rule.Exceptions) == 0 {
			continue
		}
		got.Rules[rule.Policy.ID().Name+"/"+rule.Rule] = one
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
	case engine.QueryNamespace:
		if s.isCELKind() {
			return engine.Data{}, nil
		}
		return engine.ParseData(encode(object{"metadata": object{"name": query.Namespace}}))
	case engine.QueryKind, engine.QuerySchema, engine.QueryGlobalContext:
		if s.usesCEL() {
			return engine.Data{}, nil
		}
	case engine.QueryAPICall:
		if s.isCELKind() && query.Method == http.MethodGet {
			return engine.Data{}, engine.ErrNotFound
		}
	case engine.QueryRoles:
		return engine.ParseData([]byte(`{"roles":[],"clusterRoles":[]}`))
	}
	return engine.Data{}, engine.ErrUnavailable
}
