package engine_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOldMutationsRunWithAWarning(t *testing.T) {
	for body, suggestion := range map[string]string{
		`overlay: {spec: {+(a): 2, b: "{{ request.name }}"}}`:              "write patchStrategicMerge",
		`patches: [{op: add, path: /spec/b, value: "{{ request.name }}"}]`: "write patchesJson6902",
	} {
		policy := podRule(`mutate: {` + body + `}`)
		assertObject(t, pod("a: 1, b: web"), create(t, policy, pod("a: 1")).Object(), body)
		warning := soleWarning(t, policy)
		assert.Equal(t, suggestion, warning.Suggestion)
		assert.False(t, warning.ClusterRefuses)
	}
}

func TestLowerCaseActions(t *testing.T) {
	for action, allowed := range map[string]bool{"Enforce": false, "Audit": true} {
		policy := strings.Replace(podRule(denyAll), "Enforce", strings.ToLower(action), 1)
		assert.Equal(t, allowed, create(t, policy, pod("")).Allowed(), action)
		assert.Equal(t, "write "+action, soleWarning(t, policy).Suggestion)
	}
}

func TestOverlongRuleNameIsOnlyAWarning(t *testing.T) {
	name := strings.Repeat("r", 70)
	policy := strings.Replace(podRule(denyAll), "name: r,", "name: "+name+",", 1)
	assert.Equal(t, []string{"p/" + name}, ran(create(t, policy, pod(""))))
	assert.False(t, soleWarning(t, policy).ClusterRefuses)
}

func TestEmptyBodiesOfOldExportsAreIgnored(t *testing.T) {
	policy := podRule(`exclude: {resources: {}}, generate: {clone: {}}, mutate: {}, ` + denyAll)
	assert.Equal(t, "fail", statuses(create(t, policy, pod(""))))
}
