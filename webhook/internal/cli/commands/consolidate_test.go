package commands

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func tenantPolicy(i int, rest string) string {
	return fmt.Sprintf(`---
{apiVersion: kyverno.io/v1, kind: Policy, metadata: {name: team-%d-ids, namespace: team-%[1]d}, spec: {validationFailureAction: Enforce, rules: [
  {name: set, match: {any: [{resources: {kinds: [Pod]}}]}, mutate: {patchStrategicMerge: {spec: {securityContext: {+(runAsUser): %[2]d}}}}},
  {name: check, match: {any: [{resources: {kinds: [Pod]}}]}, %[3]s validate: {message: "be %[2]d", pattern: {spec: {securityContext: {runAsUser: %[2]d}}}}}]}}
`, i, 1000+i, rest)
}

func podIn(namespace, securityContext string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: %s}, spec: {securityContext: {%s}}}\n", namespace, securityContext)
}

type consolidated struct {
	Groups []struct {
		Name       string
		Replaces   []string
		CanOverlap bool
	}
	NotMerged []struct{ Policy, Reason string }
}

func consolidateText(t *testing.T, policies string) (plan consolidated) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("old.yaml", []byte(policies), 0o600))
	run := runLine(t, "consolidate old.yaml --output new --output-format json", "")
	require.Zero(t, run.status, run.stderr)
	require.NoError(t, json.Unmarshal([]byte(run.stdout), &plan))
	return plan
}

func TestConsolidateKeepsEveryVerdict(t *testing.T) {
	const anyCondition = `preconditions: {any: [{key: "{{ request.object.spec.securityContext.runAsUser }}", operator: GreaterThan, value: 0}]},`
	for name, c := range map[string]struct {
		tenants    int
		rest, want string
	}{"existing violations": {3, "", "- team-2"}, "one ConfigMap": {3, `preconditions: {all: [{key: a, operator: Equals, value: a}]},`, "- team-*"}, "several": {120, `preconditions: {all: [{key: "` + strings.Repeat("x", 1000) + `NUMBER", operator: NotEquals, value: a}]},`, "sha256"}, "any conditions": {3, anyCondition, "- team-2"}} {
		t.Run(name, func(t *testing.T) {
			var policies strings.Builder
			for i := range c.tenants {
				policies.WriteString(tenantPolicy(i, strings.ReplaceAll(c.rest, "NUMBER", fmt.Sprint(i))))
			}
			plan := consolidateText(t, policies.String())
			require.Len(t, plan.Groups, 1)
			assert.Len(t, plan.Groups[0].Replaces, c.tenants)
			assert.True(t, plan.Groups[0].CanOverlap)
			written, err := os.ReadFile("new/ids.yaml")
			require.NoError(t, err)
			assert.Contains(t, string(written), c.want)

			for pod, want := range map[string]string{
				podIn("team-1", ""): "pass: 2, fail: 0, warn: 0, error: 0", podIn("team-1", "runAsUser: 1002"): "be 1001",
				podIn("team-new", ""): "pass: 0, fail: 0, warn: 0, error: 0", podIn("other", "runAsUser: 0"): "pass: 0, fail: 0, warn: 0, error: 0",
			} {
				assert.Contains(t, runLine(t, "apply new --resource -", pod).stdout, want)
				assert.Zero(t, runLine(t, "replay --before old.yaml --after new -", pod).status)
			}
		})
	}
}

func TestConsolidateSaysWhatItLeaves(t *testing.T) {
	two := tenantPolicy(1, "") + tenantPolicy(2, "")
	for want, policies := range map[string]string{
		"only in constants": tenantPolicy(1, "") + strings.Replace(tenantPolicy(2, ""), "Enforce", "Audit", 1),
		"reads images":      strings.ReplaceAll(two, "{name: check,", "{name: check, context: [{name: c, imageRegistry: {reference: web}}],"),
		"look data up":      strings.ReplaceAll(two, "{name: check,", "{name: check, context: [{name: c, configMap: {name: c}}],"),
		"an exception names it": two + `---
{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: x, namespace: lab}, spec: {exceptions: [{policyName: team-1/team-1-ids, ruleNames: [check]}], match: {any: [{resources: {kinds: [Pod]}}]}}}`,
		"none that a cluster takes": strings.ReplaceAll(two, "-ids,", " --all,"),
		"change places": two + `---
{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: last}, spec: {rules: [{name: r, match: {any: [{resources: {kinds: [Pod], names: [rare]}}]},
  mutate: {patchStrategicMerge: {spec: {securityContext: {runAsUser: 5}}}}}]}}`,
		"mutates before each Policy": two + `---
{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: last}, spec: {rules: [{name: r, match: {any: [{resources: {kinds: [Pod]}}]},
  mutate: {patchStrategicMerge: {spec: {securityContext: {+(runAsUser): 1001}}}}}]}}`,
	} {
		t.Run(want, func(t *testing.T) {
			plan := consolidateText(t, strings.ReplaceAll(policies, "Enforce", map[bool]string{true: "Audit", false: "Enforce"}[strings.HasPrefix(want, "mutates")]))
			assert.Empty(t, plan.Groups)
			assert.Contains(t, fmt.Sprint(plan.NotMerged), want)
			assert.NoDirExists(t, "new")
		})
	}
}

func TestConsolidateOverwritesNothing(t *testing.T) {
	consolidateText(t, tenantPolicy(1, "")+tenantPolicy(2, ""))
	assert.Zero(t, runLine(t, "consolidate old.yaml -o new", "").status)
	assert.Contains(t, runLine(t, "consolidate old.yaml -o new --output-format json", "").stdout, "--ignore-not-found < new/")
	require.NoError(t, os.WriteFile("new/ids.yaml", []byte("# mine"), 0o600))
	assert.Contains(t, runLine(t, "consolidate old.yaml -o new", "").stderr, "already there")
	assert.Contains(t, runLine(t, "consolidate old.yaml -o other --constants-namespace team-1", "").stderr, "a tenant's namespace")
}

func TestConsolidateWakesNoException(t *testing.T) {
	plan := consolidateText(t, tenantPolicy(1, "")+tenantPolicy(2, "")+`---
{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: x, namespace: lab}, spec: {exceptions: [{policyName: ids, ruleNames: [check]}], match: {any: [{resources: {names: [web]}}]}}}`)
	assert.Equal(t, "ids-2", plan.Groups[0].Name)
}

func TestConsolidateKeepsTheOrderOfTwoMergedGroups(t *testing.T) {
	// In each namespace "a" runs before the other. Its group is named "tenants", since "a" is too short.
	policies := func(other string) (text string) {
		for i := range 2 {
			for name, patch := range map[string]string{fmt.Sprint("a", i): "nodeName: first", other: "nodeName: second, hostname: b"} {
				text += fmt.Sprintf(`---
{apiVersion: kyverno.io/v1, kind: Policy, metadata: {name: %s, namespace: team-%d}, spec: {rules: [{name: r, match: {any: [{resources: {kinds: [Pod]}}]},
  preconditions: {all: [{key: "{{ request.object.spec.priority || '' }}", operator: Equals, value: 7}]}, mutate: {patchStrategicMerge: {spec: {%s}}}}]}}
`, name, i, patch)
			}
		}
		return text
	}
	assert.Len(t, consolidateText(t, policies("zones")).Groups, 2)

	plan := consolidateText(t, policies("nodes"))
	require.Len(t, plan.Groups, 1)
	assert.Equal(t, "tenants", plan.Groups[0].Name)
	require.Len(t, plan.NotMerged, 2)
	assert.Contains(t, plan.NotMerged[0].Reason, "change places with the mutations of tenants")
}
