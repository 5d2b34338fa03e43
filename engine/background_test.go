package engine_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

const makeSettings = `generate: {apiVersion: v1, kind: ConfigMap, name: s, namespace: shop, data: {data: {a: "%s"}}}`

func TestOnlyWhatAWatchCannotShowNeedsARequest(t *testing.T) {
	plain := fmt.Sprintf(makeSettings, "{{request.object.metadata.name}} {{request.operation}}")
	for rule, want := range map[string]string{
		matchPods + ", " + plain: "",
		matchPods + ", " + fmt.Sprintf(makeSettings, "{{request.userInfo.username}}"):         "CREATE UPDATE CONNECT ",
		matchPods + ", " + fmt.Sprintf(makeSettings, "{{request.oldObject.spec}}"):            "CREATE UPDATE CONNECT ",
		matchPods + ", " + fmt.Sprintf(makeSettings, "{{serviceAccountNamespace}}"):           "CREATE UPDATE CONNECT ",
		`match: {any: [{resources: {kinds: [Pod], operations: [CREATE, DELETE]}}]}, ` + plain: "DELETE ",
		`match: {any: [{resources: {kinds: [Pod/exec], operations: [CONNECT]}}]}, ` + plain:   "CONNECT ",
		matchPods + `, exclude: {any: [{clusterRoles: [admin]}]}, ` + plain:                   "CREATE UPDATE CONNECT ",
	} {
		policy, got := load(t, clusterPolicy("p", "background: false, rules: [{name: r, "+rule+"}]"))[0], ""
		for _, trigger := range policy.Webhook().Triggers {
			got += string(trigger.Operation) + " "
		}
		assert.Equal(t, want, got, rule)
		assert.Equal(t, policy.Webhook().Triggers, policy.Background().Jobs[0].Requests, rule)
	}
}

func TestARulesSettingOverrulesThePolicys(t *testing.T) {
	const clone = `generate: {apiVersion: v1, kind: Secret, name: s, namespace: shop, synchronize: true, clone: {namespace: base, name: s}`
	jobs := load(t, clusterPolicy("p", "generateExisting: true, rules: [{name: a, "+matchPods+", "+clone+"}}, {name: b, "+matchPods+", "+clone+", generateExisting: false}}]"))[0].Background().Jobs
	assert.True(t, jobs[0].Existing && jobs[0].Synchronize && jobs[0].Orphan)
	assert.False(t, jobs[1].Existing)
	assert.Equal(t, []engine.Trigger{{Version: "v1", Kind: "Secret"}}, jobs[0].Reads)
}

func TestEachStageRunsOnlyItsOwnRules(t *testing.T) {
	set := engine.NewSet(load(t, clusterPolicy("scanned", "admission: false, rules: [{name: a, "+matchPods+", "+denyAll+"}]")+
		clusterPolicy("unscanned", "background: false, rules: [{name: b, "+matchPods+", "+denyAll+"}]")+
		clusterPolicy("mutating", "rules: [{name: c, "+matchPods+", mutate: {patchStrategicMerge: {spec: {a: b}}}}]")+
		clusterPolicy("generating", "rules: [{name: d, "+matchPods+", "+fmt.Sprintf(makeSettings, "{{request.object.absent}}")+"}]"))...)
	request, err := engine.NewRequest(engine.Attributes{Object: toJSON(t, pod(""))})
	require.NoError(t, err)
	var result engine.Result
	got := func() string { return fmt.Sprint(ran(&result), statuses(&result)) }
	set.Scan(t.Context(), request, engine.Options{}, &result)
	assert.Regexp(t, `^\[\S*a\]fail$`, got())
	set.Match(t.Context(), request, engine.Options{}, &result)
	assert.Regexp(t, `^\[\S*d\]pass$`, got())
	set.Plan(t.Context(), request, engine.Options{}, &result)
	assert.Regexp(t, `^\[\S*d\]error$`, got())
}
