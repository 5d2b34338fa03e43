package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stile-policy/stile/engine"
)

func TestUpdateMayKeepAnExistingViolation(t *testing.T) {
	const pattern = `pattern: {spec: {a: 1, b: 1}}`
	for _, tc := range []struct{ validate, before, after, want string }{
		{pattern, "a: 1, b: 1", "a: 2, b: 1", "fail"},
		{pattern, "a: 2, b: 1", "a: 2, b: 1", "skip"},
		{pattern, "a: 2, b: 1", "a: 1, b: 2", "skip"},
		{pattern, "a: 2, b: 1", "a: 1, b: 1", "pass"},
		{pattern + ", allowExistingViolations: false", "a: 2, b: 1", "a: 2, b: 1", "fail"},
		{pattern + ", failureAction: Audit", "a: 2, b: 1", "a: 2, b: 1", "fail"},
		{`deny: {conditions: [{key: "{{ request.object.spec.a }}", operator: NotEquals, value: "{{ request.oldObject.spec.a }}"}]}`, "a: 1", "a: 2", "fail"},
	} {
		update := call{operation: engine.Update, oldObject: pod(tc.before), object: pod(tc.after)}
		assert.Equal(t, tc.want, statuses(update.decide(t, podRule("validate: {"+tc.validate+"}"), engine.Options{})), tc)
	}
}

func TestNoExistingViolationIsExcusedWhereKyvernoDenies(t *testing.T) {
	update := call{operation: engine.Update, oldObject: pod("locked: true, a: 1"), object: pod("locked: true, a: 2")}
	for _, policy := range []string{
		podRule(`preconditions: {all: [{key: "{{ request.object.spec.locked }}", operator: Equals, value: true}]}, ` + denyAll),
		podRule(`validate: {failureAction: Audit, failureActionOverrides: [{action: Enforce, namespaces: [shop]}], deny: {}}`),
	} {
		assert.False(t, update.decide(t, policy, engine.Options{}).Allowed(), policy)
	}
}

func TestDeleteJudgesTheOldObject(t *testing.T) {
	remove := call{operation: engine.Delete, oldObject: podWithMetadata("labels: {keep: always}")}
	for policy, want := range map[string]string{
		enforced(`match: {resources: {kinds: [Pod], selector: {matchLabels: {keep: always}}}}, ` + denyAll):                                                 "fail",
		enforced(`match: {resources: {kinds: [Pod], operations: [CREATE, UPDATE]}}, ` + denyAll):                                                            "",
		podRule(`validate: {deny: {conditions: [{key: "{{ request.oldObject.metadata.labels.keep }}", operator: Equals, value: always}]}}`):                 "fail",
		podRule(`validate: {deny: {conditions: [{key: "{{ request.object.metadata.labels.keep }}", operator: Equals, value: always}]}}`):                    "fail",
		podRule(`validate: {deny: {conditions: [{key: '{{ request.object."metadata".labels.keep }}', operator: Equals, value: always}]}}`):                  "fail",
		podRule(`validate: {deny: {conditions: [{key: '{{ request."object".metadata.labels.keep || ` + "`0`" + ` }}', operator: Equals, value: always}]}}`): "pass",
		podRule(wantTagged): "",
		podRule(`mutate: {patchStrategicMerge: {spec: {a: 1}}}`): "",
	} {
		result := remove.decide(t, policy, engine.Options{})
		assert.Equal(t, want, statuses(result), policy)
		assert.Empty(t, responseOf(t, result).Patch)
	}
}

func TestSubresources(t *testing.T) {
	calls := map[string]call{
		"pod":       {object: pod("")},
		"exec":      {operation: engine.Connect, object: object("v1", "PodExecOptions", "command: [sh]"), resource: "v1/pods", subresource: "exec"},
		"eviction":  {object: object("policy/v1", "Eviction", ""), resource: "v1/pods", subresource: "eviction"},
		"status":    {operation: engine.Update, object: pod(""), oldObject: pod(""), subresource: "status"},
		"ephemeral": {operation: engine.Update, object: pod(""), oldObject: pod(""), subresource: "ephemeralcontainers"},
		"scale":     {operation: engine.Update, object: object("autoscaling/v1", "Scale", ""), resource: "apps/v1/deployments", subresource: "scale"},
	}
	for kind, want := range map[string][]string{
		"Pod":                      {"pod", "ephemeral"},
		"Pod/exec":                 {"exec"},
		"v1/Pod/eviction":          {"eviction"},
		"Pod.status":               {"status"},
		"*/status":                 {"status"},
		"PodExecOptions":           {"exec"},
		"Deployment":               nil,
		"Deployment/scale":         {"scale"},
		"apps/v1/Deployment/scale": {"scale"},
		"StatefulSet/scale":        nil,
		"*/scale":                  {"scale"},
	} {
		policy := enforced(`match: {resources: {kinds: ["` + kind + `"]}}, validate: {allowExistingViolations: false, deny: {}}`)
		var denied []string
		for name, c := range calls {
			if !c.decide(t, policy, engine.Options{}).Allowed() {
				denied = append(denied, name)
			}
		}
		assert.ElementsMatch(t, want, denied, kind)
	}
}
