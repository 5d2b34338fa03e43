package cel_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

func selectionsOf(t *testing.T, spec string) []engine.Selection {
	policies, diagnostics := engine.Load("policy.yaml", []byte(policy("ValidatingPolicy", spec+validations("false"))))
	require.NoError(t, diagnostics.Err(), spec)
	return policies[0].Selections()
}

// conditionsFor gives what the API server is to test for a resource. Its quotes are single ones.
func conditionsFor(t *testing.T, resource, expression string) string {
	for _, s := range selectionsOf(t, fmt.Sprintf("%smatchConditions: [{name: a, expression: %q}], ", onPods, expression)) {
		for _, trigger := range s.Triggers {
			if trigger.Resource == resource {
				return strings.ReplaceAll(strings.Join(s.Conditions, " && "), `"`, "'")
			}
		}
	}
	return "not selected"
}

func TestSelectionsLetThroughWhatIsTrueOrAnError(t *testing.T) {
	const isA = `(!request.?name.hasValue() || request.?name.value() == 'a')`
	for expression, want := range map[string]string{
		`'a' == request.name`:                             isA,
		`request.name == 'a' && size(request.name) == 1`:  isA,
		`request.name == 'a' || size(request.name) == 1`:  "",
		`request.name == 'a' || request.name == 'a'`:      "(" + isA + " || " + isA + ")",
		`!(request.name in ['a'] || size(object) == 1)`:   `(!request.?name.hasValue() || !(request.?name.value() in ['a']))`,
		`request.name.startsWith('a')`:                    `(!request.?name.hasValue() || request.?name.value().startsWith('a'))`,
		`'ops' in request.userInfo.groups`:                `(!request.?userInfo.?groups.hasValue() || 'ops' in request.?userInfo.?groups.value())`,
		`has(object.metadata.labels)`:                     `(!object[?'metadata'].hasValue() || object[?'metadata'][?'labels'].hasValue())`,
		`object.?data.hasValue()`:                         `(!object.?metadata.hasValue() || object[?'data'].hasValue())`,
		`object.?data.orValue(1) != 'a'`:                  `(!object.?metadata.hasValue() || object[?'data'].orValue(dyn(1)) != 'a')`,
		`object['spec'].a == true`:                        `(!object[?'spec'][?'a'].hasValue() || type(object[?'spec'].orValue({})) != map || object[?'spec'][?'a'].value() == true)`,
		`object.metadata.labels.a.contains(request.name)`: "",
		`object.spec.a.contains('a')`:                     "", // It may be long, or no string.
		`'a' in object.spec.a`:                            "",
		`object.spec.a in [1]`:                            "",
		`object.spec.a == 1.5`:                            "",
		`request.resource.version == 'v1'`:                "", // The API server has the version before conversion.
	} {
		assert.Equal(t, want, conditionsFor(t, "pods", expression), expression)
	}
}

func TestSelectionsReadAControllerAsItsPod(t *testing.T) {
	assert.Contains(t, conditionsFor(t, "deployments", `object.spec.a == true`), `object[?'spec'][?'template'][?'spec'][?'a'].value() == true`)
	assert.Empty(t, conditionsFor(t, "deployments", `object.metadata.name == 'a'`))
	assert.Contains(t, conditionsFor(t, "deployments", `object['spec'].a == true`), `object[?'spec'][?'a'].value() == true`)
}

func TestSelectionsFollowTheConstraints(t *testing.T) {
	rule := func(resource, more string) string {
		return `[{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: ["` + resource + `"], ` + more + `}], `
	}
	selections := selectionsOf(t, `matchConstraints: {resourceRules: `+rule("*", `scope: Namespaced, resourceNames: [db]`)+`excludeResourceRules: `+rule("secrets", "")+
		`namespaceSelector: {matchLabels: {tier: prod}}, objectSelector: {matchLabels: {app: web}}}, `)
	require.Len(t, selections, 1)
	s := selections[0]
	assert.Equal(t, engine.ScopeNamespaced, s.Scopes)
	assert.Equal(t, "secrets", s.Except[0].Resource)
	assert.Equal(t, "[{tier In [prod]}] [{app In [web]}]", fmt.Sprint(s.NamespaceLabels, s.ObjectLabels))
	assert.Equal(t, []string{`(request.?name.orValue("") in ["db"] || ["db"].exists(name, object.?metadata.?generateName.orValue("").startsWith(name)))`}, s.Conditions)
}
