package cel_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
	"github.com/stile-policy/stile/engine/internal/data/value"
	"github.com/stile-policy/stile/engine/internal/input/source"
	"github.com/stile-policy/stile/engine/internal/k8s/admission"
	"github.com/stile-policy/stile/engine/internal/policy/compile"
	"github.com/stile-policy/stile/engine/internal/policy/index"
	"github.com/stile-policy/stile/engine/internal/policy/program"
	"github.com/stile-policy/stile/engine/internal/rule/match"
)

// In these texts # is the number of a team. The request is team 1's.

const (
	teams      = 3500
	teamLabels = `{"env": "prod", "team": "t1", "app": "t1-web", "owner-t1": "", "kubernetes.io/metadata.name": "t1-of-t1"}`
	teamPod    = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "t1-web", "namespace": "t1-of-t1", "labels": ` + teamLabels + `}}`
)

func teamDocument(apiVersion, kind, spec string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: p#, namespace: t1-of-t1}\nspec: {%s}\n", apiVersion, kind, spec)
}

func teamMatch(filter string) string {
	return `match: {any: [{resources: {kinds: [Pod], ` + filter + `}}]}`
}

func teamRule(kind, filter string) string {
	return teamDocument("kyverno.io/v1", kind, `rules: [{name: r, `+teamMatch(filter)+`, validate: {pattern: {kind: Pod}}}]`)
}

func teamConstraints(selectors, names string) string {
	return `{` + selectors + `resourceRules: [{` + names + `apiGroups: [""], apiVersions: [v1], resources: [pods]}]}`
}

func teamCEL(selectors, names string) string {
	return teamDocument("policies.kyverno.io/v1", "ValidatingPolicy", `matchConstraints: `+teamConstraints(selectors, names)+`, `+validations("true"))
}

func forTeams(text string, count int) []byte {
	var all strings.Builder
	for team := 1; team <= count; team++ {
		all.WriteString(strings.ReplaceAll(text, "#", strconv.Itoa(team)))
	}
	return []byte(all.String())
}

// labelHost gives every namespace team 1's labels.
type labelHost struct {
	labels engine.Data
	asked  int
}

func (h *labelHost) Lookup(context.Context, engine.Query) (engine.Data, error) {
	h.asked++
	return h.labels, nil
}

func teamSet(t *testing.T, text string, count int) *engine.Set {
	policies, diagnostics := engine.Load("policy.yaml", forTeams(text, count))
	require.NoError(t, diagnostics.Err())
	return engine.NewSet(policies...)
}

// tried counts the rules that validation tries, their passes, and the look-ups.
func tried(t *testing.T, set *engine.Set, object string, options engine.Options) (counts [3]int) {
	request, err := engine.NewRequest(engine.Attributes{Object: []byte(object)})
	require.NoError(t, err)
	labels, err := engine.ParseData([]byte(teamLabels))
	require.NoError(t, err)
	host, result := &labelHost{labels: labels}, new(engine.Result)
	options.Host, options.Timed = host, func(*engine.Policy, string, time.Duration) { counts[0]++ }
	set.Validate(t.Context(), request, options, result)
	counts[1], counts[2] = result.Count(engine.StatusPass), host.asked
	return counts
}

func TestOnlyTheTeamsPolicyIsTried(t *testing.T) {
	texts := map[string]string{
		"a tenant's label":  teamRule("Policy", `selector: {matchLabels: {team: t#}}`),
		"objectSelector":    teamCEL(`objectSelector: {matchLabels: {env: prod, team: t#}}, `, ""),
		"namespaceSelector": teamCEL(`namespaceSelector: {matchLabels: {team: t#}}, `, ""),
		"resourceNames":     teamCEL("", `resourceNames: [t#-web], `),
		"all, and two rules": teamDocument("kyverno.io/v1", "ClusterPolicy", `rules: [
  {name: a, match: {all: [{resources: {kinds: [Pod]}}, {resources: {kinds: [Pod], names: ["t#-*"]}}]}, validate: {pattern: {kind: Pod}}},
  {name: b, `+teamMatch(`namespaces: ["t#-*"]`)+`, mutate: {patchStrategicMerge: {kind: Pod}}}]`),
	}
	for _, filter := range teamFilters {
		texts[filter] = teamRule("ClusterPolicy", filter)
	}
	for name, text := range texts {
		want := [3]int{1, 1, strings.Count(text, "namespaceSelector")}
		for _, count := range []int{1, teams} {
			assert.Equal(t, want, tried(t, teamSet(t, text, count), teamPod, engine.Options{}), "%s, %d teams", name, count)
		}
	}
}

var teamFilters = []string{
	`selector: {matchLabels: {env: prod, team: t#}}`,
	`selector: {matchLabels: {app: "t#-*"}}`,
	`selector: {matchExpressions: [{key: team, operator: In, values: [t#, u#]}]}`,
	`selector: {matchExpressions: [{key: owner-t#, operator: Exists}]}`,
	`namespaces: ["t#-*"]`,
	`namespaces: ["*-t#"]`,
	`namespaces: [t1-of-t1], selector: {matchLabels: {team: t#}}`,
	`name: t#-web`,
	`names: ["t#-*"]`,
	`namespaceSelector: {matchLabels: {env: prod, team: t#}}`,
	`namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: t#-of-t#}}`,
}

func TestNamespaceLabelsAreLookedUpOnlyForAPolicyThatNeedsThem(t *testing.T) {
	const filter = `namespaceSelector: {matchLabels: {team: t#}}`
	cluster, tenant := teamSet(t, teamRule("ClusterPolicy", filter), 50), teamSet(t, teamRule("Policy", filter), 50)
	assert.Zero(t, tried(t, cluster, strings.Replace(teamPod, "Pod", "Secret", 1), engine.Options{}))
	assert.Zero(t, tried(t, cluster, teamPod, engine.Options{FailurePolicy: engine.FailurePolicyIgnore}))
	assert.Zero(t, tried(t, tenant, strings.Replace(teamPod, `"namespace": "t1`, `"namespace": "t2`, 1), engine.Options{}))
	assert.Zero(t, tried(t, teamSet(t, teamRule("ClusterPolicy", filter+", operations: [UPDATE]"), 50), teamPod, engine.Options{}))
}

func TestSelectingAllocatesNothing(t *testing.T) {
	set := teamSet(t, teamRule("ClusterPolicy", `namespaces: ["t#-*"], selector: {matchLabels: {env: prod, team: t#}}`), 50)
	request, err := engine.NewRequest(engine.Attributes{Object: []byte(teamPod)})
	require.NoError(t, err)
	var result engine.Result
	assert.Zero(t, testing.AllocsPerRun(10, func() { set.Validate(t.Context(), request, engine.Options{}, &result) }))
	assert.Equal(t, 1, result.Count(engine.StatusPass))
}

func TestOnlyTheTeamsExceptionOrBindingIsTried(t *testing.T) {
	texts := map[string]program.ID{}
	for _, filter := range append([]string{`namespaces: [t#-of-t#]`}, teamFilters...) {
		text := teamDocument("kyverno.io/v2", "PolicyException", teamMatch(filter)+`, exceptions: [{policyName: p, ruleNames: [r]}]`)
		texts[text] = program.ID{Group: "kyverno.io", Kind: "ClusterPolicy", Name: "p"}
	}
	for _, condition := range []string{
		`object.metadata.namespace == 't#-of-t#'`, `request.namespace in ['t#-of-t#', 'u#']`, `object.metadata.name.startsWith('t#-')`,
		`has(object.metadata.labels) && object.metadata.labels['team'] == 't#'`, `object.metadata.?labels.?team.orValue('') == 't#'`,
	} {
		text := teamDocument("policies.kyverno.io/v1", "PolicyException",
			`policyRefs: [{kind: ValidatingPolicy, name: p}], matchConditions: [{name: c, expression: "`+condition+`"}]`)
		texts[text] = program.ID{Group: "policies.kyverno.io", Kind: "ValidatingPolicy", Name: "p"}
	}
	binding := teamDocument("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding",
		`policyName: p, matchResources: {objectSelector: {matchLabels: {team: t#}}}`)
	texts[binding] = program.ID{Group: "admissionregistration.k8s.io", Kind: "ValidatingAdmissionPolicy", Name: "p"}

	var request admission.Request
	require.NoError(t, request.Build(admission.Attributes{Object: []byte(teamPod)}))
	labels := value.MustParse(teamLabels)
	for text, id := range texts {
		for _, count := range []int{1, teams} {
			set := index.New(programsOf(t, forTeams(text, count)))
			var cursor index.Cursor
			cursor.SelectAttached(&set, &match.Subject{Request: &request, Object: request.Object}, &program.Policy{ID: id})
			var names []string
			for attached := cursor.Next(labels); attached != nil; attached = cursor.Next(labels) {
				names = append(names, attached.ID.Name)
			}
			assert.Equal(t, []string{"p1"}, names, "%d of %s", count, text)
		}
	}
}

func programsOf(t *testing.T, text []byte) (programs []*program.Policy) {
	docs, _ := source.Parse("policy.yaml", text)
	for _, doc := range docs {
		compiled, diagnostics := compile.Policy(doc)
		require.NotNil(t, compiled, diagnostics)
		programs = append(programs, compiled)
	}
	return programs
}
