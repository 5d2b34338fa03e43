package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

func TestGenerateExistingOnPolicyUpdateIsRefused(t *testing.T) {
	policy := []byte(withSettings("generateExistingOnPolicyUpdate: true", podRule(denyAll)))
	_, diagnostics := engine.Load("policy.yaml", policy)
	require.ErrorContains(t, diagnostics.Err(), "generateExistingOnPolicyUpdate is no longer read")

	docs, _ := engine.ParseFile("policy.yaml", policy)
	_, diagnostics = engine.CompileStored(docs[0])
	require.NoError(t, diagnostics.Err(), "one that is already stored goes on running")
	require.Len(t, diagnostics, 1)
	assert.True(t, diagnostics[0].ClusterRefuses)
}

func TestAFieldThatSeemsToDoSomethingGetsAWarning(t *testing.T) {
	for body, want := range map[string]string{
		`mutate: {targets: [{apiVersion: v1, kind: Secret, uid: u}], patchStrategicMerge: {type: a}}`: "/spec/rules/0/mutate/targets/0/uid",
		`generate: {` + makeQuota + `namespace: a, uid: u}`:                                           "/spec/rules/0/generate/uid",
		`generate: {foreach: [{list: request.object.a, ` + makeQuota + `namespace: a, uid: u}]}`:      "/spec/rules/0/generate/foreach/0/uid",
		`context: [{name: a, apiCall: {urlPath: /api, data: [{key: k, value: v}]}}], ` + denyAll:      "/spec/rules/0/context/0/apiCall/data",
	} {
		warning := soleWarning(t, podRule(body))
		assert.Equal(t, want, warning.Pointer)
		assert.False(t, warning.ClusterRefuses, body)
	}
}
