package engine_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stile-policy/stile/engine"
)

func messageOf(t *testing.T, policy, object string) string {
	t.Helper()
	rules := create(t, policy, object).Rules()
	require.Len(t, rules, 1)
	return rules[0].Message
}

func TestImagesVariable(t *testing.T) {
	digest := "sha256:" + strings.Repeat("a", 64)
	spec := `containers: [{name: a, image: nginx}, {name: b, image: "reg.example:5000/team/app:v2"}], ` +
		`initContainers: [{name: c, image: "reg.example/init@` + digest + `"}], ephemeralContainers: [{name: d, image: "debug:1"}]`
	for expression, want := range map[string]string{
		"containers.a.[registry, path, name, tag]": `["docker.io","nginx","nginx","latest"]`,
		"containers.b.[registry, path, name, tag]": `["reg.example:5000","team/app","app","v2"]`,
		"containers.b.jsonPointer":                 "/spec/containers/1/image",
		"containers.a.referenceWithTag":            "docker.io/nginx:latest",
		"initContainers.c.digest":                  digest,
		"initContainers.c.reference":               "reg.example/init@" + digest,
		"ephemeralContainers.*.tag":                `["1"]`,
	} {
		assert.Equal(t, "is "+want, messageOf(t, podRule(saying("is {{ images."+expression+" }}")), pod(spec)), expression)
	}
}

func TestImagesOfAController(t *testing.T) {
	job := object("batch/v1", "CronJob", `spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: a, image: a}]}}}}}`)
	assert.Equal(t, "/spec/jobTemplate/spec/template/spec/containers/0/image", messageOf(t, podRule(saying("{{ images.containers.a.jsonPointer }}")), job))
}

func TestImagesFollowAMutation(t *testing.T) {
	retag := clusterPolicy("m", `rules: [{name: r, `+matchPods+`, mutate: {patchStrategicMerge: {spec: {containers: [{name: a, image: "{{ images.containers.a.name }}:2"}]}}}}]`)
	result := create(t, retag+podRule(saying("tag {{ images.containers.a.tag }}")), pod(`containers: [{name: a, image: "a:1"}]`))
	require.Equal(t, "pass fail", statuses(result))
	assert.Equal(t, "tag 2", result.Rules()[1].Message)
}

func TestADeletionHasNoImages(t *testing.T) {
	policy := podRule(`validate: {foreach: [{list: "images.containers.*", deny: {}}]}`)
	running := pod(`containers: [{name: a, image: a}]`)
	assert.False(t, create(t, policy, running).Allowed())
	assert.True(t, call{operation: engine.Delete, oldObject: running}.decide(t, policy, engine.Options{}).Allowed())
}

func TestInvalidImageIsAnError(t *testing.T) {
	policy := podRule(`validate: {deny: {conditions: [{key: "{{ images.containers.*.tag }}", operator: AnyIn, value: [latest]}]}}`)
	assert.Equal(t, "error", statuses(create(t, policy, pod(`containers: [{name: a, image: "not an image"}]`))))
}

func TestImageExtractors(t *testing.T) {
	task := object("example.com/v1", "Task", `spec: {steps: [{id: build, uses: "go:1"}], disk: "docker://reg.example/disk:3"}`)
	for _, row := range [][3]string{
		{`{path: /spec/steps/*/uses}`, "keys(images.custom)", `["/spec/steps/0/uses"]`},
		{`{name: steps, path: /spec/steps/*, value: uses, key: id}`, "images.steps.build.tag", "1"},
		{`{path: /spec/disk, jmesPath: "trim_prefix(@, 'docker://')"}`, "images.custom.*.registry", `["reg.example"]`},
	} {
		policy := forKinds("Task", `imageExtractors: {Task: [`+row[0]+`], Other: [{path: /kind}]}, `+saying("is {{ "+row[1]+" }}"))
		assert.Equal(t, "is "+row[2], messageOf(t, policy, task), row)
	}
}
