package engine_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const podTemplate = `template: {metadata: {labels: {app: inner}}, spec: {containers: [{name: a, image: a}]}}`

var (
	deployment = object("apps/v1", "Deployment", "spec: {"+podTemplate+"}")
	cronJob    = object("batch/v1", "CronJob", "spec: {jobTemplate: {spec: {"+podTemplate+"}}}")
)

func TestPodRuleGuardsControllers(t *testing.T) {
	const inTemplate = "rule autogen-r failed at path /spec/template/spec/containers/0/image/"
	controllers := map[string]string{cronJob: "rule autogen-cronjob-r failed at path /spec/jobTemplate/spec/template/spec/containers/0/image/"}
	for kind, version := range map[string]string{
		"Deployment": "apps/v1", "DaemonSet": "apps/v1", "StatefulSet": "apps/v1", "ReplicaSet": "apps/v1",
		"Job": "batch/v1", "ReplicationController": "v1",
	} {
		controllers[object(version, kind, "spec: {"+podTemplate+"}")] = inTemplate
	}
	for controller, want := range controllers {
		assert.Contains(t, create(t, podRule(wantTagged), controller).Message(), want, controller)
	}
}

func TestControllerRuleSeesTheTemplate(t *testing.T) {
	policy := podRule(`validate: {deny: {},
		message: "{{ request.object.kind }} {{ request.object.metadata.labels.app }} {{ request.object.spec.containers[0].name }}"}`)
	assert.Equal(t, "CronJob inner a", create(t, policy, cronJob).Rules()[0].Message)

	result := create(t, podRule(`mutate: {patchStrategicMerge: {spec: {containers: [{name: a, tty: true}]}}}`), deployment)
	assert.JSONEq(t, `[{"op":"add","path":"/spec/template/spec/containers/0/tty","value":true}]`, string(result.Patch()))
}

func TestOneRuleSwitchesControllerRulesOff(t *testing.T) {
	for other, guarded := range map[string]bool{
		`match: {resources: {kinds: [Service], namespaces: [bank]}}, ` + denyAll:               true,
		`match: {resources: {kinds: [Pod], names: [db]}}, ` + denyAll:                          false,
		`match: {resources: {kinds: [Pod], selector: {matchLabels: {a: b}}}}, ` + denyAll:      false,
		`match: {resources: {kinds: [Pod, Service]}}, ` + denyAll:                              false,
		matchPods + `, exclude: {resources: {annotations: {a: b}}}, ` + denyAll:                false,
		matchPods + `, mutate: {patchesJson6902: "[{op: add, path: /spec/tty, value: true}]"}`: false,
	} {
		policy := clusterPolicy("p", "rules: [{name: r, "+matchPods+", "+wantTagged+"}, {name: other, "+other+"}]")
		assert.Equal(t, guarded, statuses(create(t, policy, deployment)) == "fail", other)
	}
}

func TestAnnotationChoosesControllers(t *testing.T) {
	for chosen, want := range map[string][2]string{
		"none": {"", ""}, "Deployment": {"fail", ""}, "Job,CronJob": {"", "fail"}, "all": {"fail", "fail"},
	} {
		policy := forControllers(chosen, podRule(wantTagged))
		assert.Equal(t, want, [2]string{statuses(create(t, policy, deployment)), statuses(create(t, policy, cronJob))}, chosen)
	}
}

func TestControllerRuleNamesAreCut(t *testing.T) {
	name := strings.Repeat("n", 60)
	rules := load(t, clusterPolicy("p", "rules: [{name: "+name+", "+matchPods+", "+denyAll+"}]"))[0].Rules()
	require.Len(t, rules, 3)
	assert.Equal(t, []string{name, ("autogen-" + name)[:63], ("autogen-cronjob-" + name)[:63]}, []string{rules[0].Name, rules[1].Name, rules[2].Name})
}
