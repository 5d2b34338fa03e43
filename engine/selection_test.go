package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
)

// selected writes a policy's selections for one scope, with their kinds and tests but not their operations.
func selected(t *testing.T, policy string, scope engine.Scopes) string {
	var lines []string
	for _, s := range load(t, policy)[0].Selections() {
		if s.Scopes&scope == 0 {
			continue
		}
		parts := []string{s.Triggers[0].Kind}
		add := func(isSet bool, format string, value any) {
			if isSet {
				parts = append(parts, fmt.Sprintf(format, value))
			}
		}
		if s.Except != nil {
			parts = append(parts, "except "+s.Except[0].Kind)
		}
		add(s.NamespaceLabels != nil, "in %v", s.NamespaceLabels)
		add(s.ObjectLabels != nil, "with %v", s.ObjectLabels)
		add(s.Conditions != nil, "if %s", strings.Join(s.Conditions, " && "))
		add(s.OnlyAudits, "%s", "audits")
		lines = append(lines, strings.Join(parts, " "))
	}
	short := strings.NewReplacer("(object == null ? oldObject : object).?metadata", "M", "kubernetes.io/metadata.name", "NAME")
	return short.Replace(strings.Join(lines, "; "))
}

func TestSelections(t *testing.T) {
	const (
		name   = `M.?name.or(request.?name).or(M.?generateName).orValue("")`
		denies = `validate: {deny: {}}`
		tier   = `namespaceSelector: {matchLabels: {tier: prod}}`
	)
	secrets := func(more string) string { return `match: {any: [{resources: {kinds: [Secret], ` + more + `}}]}, ` }
	but := func(filter string) string { return secrets("") + `exclude: {any: [{` + filter + `}]}, ` + denies }
	overridden := func(action, override string) string {
		return secrets("") + `validate: {deny: {}, failureAction: ` + action + `, failureActionOverrides: [{` + override + `}]}`
	}
	for _, c := range []struct{ rule, want string }{
		{secrets(`namespaces: [shop]`) + denies, `Secret in [{NAME In [shop]}]`},
		{secrets(`namespaces: [shop, "t.?-*"]`) + denies, `Secret if (request.?namespace.orValue("") in ["shop"] || request.?namespace.orValue("").matches("(?s)^(?:t\\..-.*)$"))`},
		{secrets(`namespaces: ["*"], names: ["*"]`) + denies, `Secret`},
		{secrets(tier) + denies, `Secret in [{tier In [prod]}]`},
		{secrets(`selector: {matchLabels: {a: "b*", "c*": d}, matchExpressions: [{key: e, operator: DoesNotExist}]}`) + denies, `Secret with [{e DoesNotExist []} {a Exists []}]`},
		{secrets(`name: db`) + denies, `Secret if ` + name + ` in ["db"]`},
		{secrets(`annotations: {a: "b*", "c*": d}`) + denies, `Secret if M.?annotations[?"a"].hasValue()`},
		{secrets(`names: [db], namespaces: [shop]`) + `mutate: {patchStrategicMerge: {data: {}}}`, `Secret in [{NAME In [shop]}]`},
		{but(`resources: {namespaces: [lab]}`), `Secret in [{NAME NotIn [lab]}]`},
		{but(`resources: {selector: {matchLabels: {a: b}}}`), `Secret with [{a NotIn [b]}]`},
		{but(`resources: {selector: {matchLabels: {a: "b*"}}}`), `Secret`},
		{but(`resources: {kinds: [Node], namespaces: [lab]}`), `Secret`},
		{but(`resources: {names: [db], ` + tier + `}`), `Secret`},
		{but(`subjects: [{kind: User, name: ann}], clusterRoles: [admin]`), `Secret`},
		{but(`subjects: [{kind: User, name: ann}, {kind: Group, name: ops}]`),
			`Secret if !((request.userInfo.?username.orValue("") in ["ann"] || request.userInfo.?groups.orValue([]).exists(group, group in ["ops"])))`},
		{but(`resources: {namespaces: [lab], selector: {matchExpressions: [{key: a, operator: DoesNotExist}]}}`),
			`Secret if !(request.?namespace.hasValue() && request.?namespace.value() in ["lab"] && !(M.?labels[?"a"].hasValue()))`},
		{`match: {any: [{resources: {kinds: ["*"]}}]}, exclude: {any: [{resources: {kinds: [Secret]}}]}, ` + denies, `* except Secret`},
		{overridden("Audit", `action: Enforce, `+tier), `Secret audits; Secret in [{tier In [prod]}]`},
		{overridden("Enforce", `action: Audit, namespaces: [lab]`), `Secret audits; Secret in [{NAME NotIn [lab]}]`},
	} {
		assert.Equal(t, c.want, selected(t, enforced(c.rule), engine.ScopeNamespaced), c.rule)
	}

	assert.Equal(t, `Secret if `+name+` in ["shop"]`, selected(t, enforced(secrets(`namespaces: [shop]`)+denies), engine.ScopeNamespaces))
	assert.Empty(t, selected(t, enforced(secrets(`namespaces: [shop]`)+denies), engine.ScopeCluster))
	assert.Empty(t, selected(t, enforced(secrets(tier)+denies), engine.ScopeNamespaces|engine.ScopeCluster))
}

func TestATenantsLongSelectionsKeepOnlyTheirKinds(t *testing.T) {
	rule := `match: {any: [{resources: {kinds: [Secret], names: [` + strings.Repeat("long", 2000) + `]}}]}, validate: {deny: {}}`
	tenant := `{apiVersion: kyverno.io/v1, kind: Policy, metadata: {name: p, namespace: shop}, spec: {rules: [{name: r, ` + rule + `}]}}`
	assert.Equal(t, "Secret audits", selected(t, tenant, engine.ScopeNamespaced))
	assert.Contains(t, selected(t, enforced(rule), engine.ScopeNamespaced), "longlong")
}
