//go:build e2e

package incluster

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/stile-policy/stile/webhook/internal/cli/replay"
	"github.com/stile-policy/stile/webhook/internal/k8s/kube"
)

func TestChangingPoliciesSafely(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	auditPolicy, auditLog := filepath.Join(dir, "audit.yaml"), filepath.Join(dir, "audit.log")
	require.NoError(t, os.WriteFile(auditPolicy, []byte(`---
{apiVersion: audit.k8s.io/v1, kind: Policy, rules: [
  {level: RequestResponse, verbs: [create, update, patch, delete]}, {level: Metadata}]}`), 0o600))
	c := newCluster(t, "APISERVER_FLAGS=--audit-policy-file "+auditPolicy+" --audit-log-path "+auditLog)
	c.run("replay finds the planted differences", func(c cluster, t *testing.T) { replayFindsWhatWasPlanted(c, t, auditLog) })
	c.newService().start()
	c.awaitIn(ofPolicies, "/policyvalidate")
	c.run("lint warns on kubectl apply, and reads the cluster", lintKnowsTheCluster)
	c.run("consolidate's steps keep every verdict", consolidateKeepsVerdicts)
}

func (c cluster) file(name string, documents ...string) string {
	path := filepath.Join(c.dir, name)
	var content []byte
	for _, document := range documents { // kyverno reads no flow style.
		text, err := yaml.YAMLToJSON([]byte(strings.ReplaceAll(document, "\t", " ")))
		require.NoError(c.t, err)
		content = append(append(content, text...), "\n---\n"...)
	}
	require.NoError(c.t, os.WriteFile(path, append([]byte("---\n"), content...), 0o600))
	return path
}

func (c cluster) shell(script string) (string, error) {
	command := exec.Command("sh", "-ec", script)
	command.Env = append(os.Environ(), "KUBECONFIG="+c.kubeconfig(), "KUBECACHEDIR="+filepath.Join(c.dir, "cache"))
	output, err := command.CombinedOutput()
	return string(output), err
}

func pod(namespace, name, spec string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {namespace: %s, name: %s}, spec: {%s containers: [{name: app, image: "example.com/%[2]s:1"}]}}`, namespace, name, spec)
}

func replayFindsWhatWasPlanted(c cluster, t *testing.T, log string) {
	bans := func(name string) string {
		return policy("images", "", forKind("Pod")+`validate: {pattern: {spec: {containers: [{image: "!example.com/`+name+`*"}]}}}`)
	}
	marks := func(mark string) string {
		return policy("marks", "", `match: {any: [{resources: {kinds: [ConfigMap], names: ["marked*"]}}]}, mutate: {patchStrategicMerge: {data: {a: `+mark+`}}}`)
	}
	before := c.file("before.yaml", bans("freed"), marks("one"))
	after := c.file("after.yaml", bans("banned"), marks("two"), policy("keeps", "", `match: {any: [{resources: {kinds: [Pod], names: [kept], operations: [DELETE]}}]}, validate: {deny: {}}`))
	for i := range 20 {
		c.read(c.mustApply(pod("shop", fmt.Sprint("plain", i), "")))
	}
	c.delete(c.mustApply(pod("shop", "kept", "")))
	c.mustApply(pod("shop", "freed", ""))
	output, err := c.shell(`kubectl label pod freed --namespace shop a=b
kubectl create deployment banned --namespace shop --image example.com/banned --as ann --as-group system:masters
kubectl create configmap marked --namespace shop; kubectl create configmap marked --namespace shop --from-literal b=c --dry-run=client --output yaml | kubectl replace --filename -`)
	require.NoError(t, err, output)
	c.read(kube.ConfigMaps.Path("shop", "the-end"))
	c.await("the-end", func() string { text, _ := os.ReadFile(log); return string(text) })

	command := exec.Command(binary, "replay", "--before", before, "--after", after, "--output-format", "json", log)
	text, _ := command.Output()
	var report replay.Report
	require.NoError(t, json.Unmarshal(text, &report))
	var found []string
	for _, d := range report.Examples {
		found = append(found, fmt.Sprint(d.Change, " ", d.Operation, " ", d.Kind, " ", d.Name, " ", d.User, " ", d.Policies))
	}
	assert.Equal(t, []string{
		"denied DELETE Pod kept kubernetes-admin [keeps]", "denied CREATE Deployment banned ann [images]",
		"allowed CREATE Pod freed kubernetes-admin [images]",
		"mutated CREATE ConfigMap marked kubernetes-admin [marks]", "mutated UPDATE ConfigMap marked kubernetes-admin [marks]",
		"uncertain UPDATE Pod freed kubernetes-admin [images]", // The old policies may have excused it.
	}, found)
	assert.Greater(t, report.Requests, 100)
	assert.Empty(t, report.BadLines)
	assert.Equal(t, 1, command.ProcessState.ExitCode())

	output, code := c.stile("replay", "--cluster", "--after", after)
	assert.Equal(t, 1, code)
	assert.Contains(t, output, "1 newly denied, 1 mutated differently")
}

func lintKnowsTheCluster(c cluster, t *testing.T) {
	c.mustApply(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, spec: {group: example.com, scope: Cluster,
		names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {colour: {type: string}}}}}]}}`)
	slipped := policy("slipped", "", forKind("Widget")+"validate: {pattern: {=(color): red}}")
	file := c.file("slipped.yaml", slipped)
	c.await(`Warning: [unknown-field] the schema has no field "color" here (did you mean "colour"?)`, func() string {
		output, _ := c.shell("kubectl apply --dry-run=server --filename " + file)
		return output
	})
	c.lend(slipped)
	output, code := c.stile("lint", "--cluster")
	assert.Equal(t, 1, code)
	assert.Regexp(t, `<cluster>/ClusterPolicy/slipped:\d+:\d+: error: .*"color"`, output)
}

func consolidateKeepsVerdicts(c cluster, t *testing.T) {
	var policies, objects []string
	for i := range 3 {
		c.mustApply(namespace(fmt.Sprint("team-", i), "teams"))
	}
	for i := range 2 {
		policies = append(policies, fmt.Sprintf(`{apiVersion: kyverno.io/v1, kind: Policy, metadata: {name: ids, namespace: team-%d}, spec: {rules: [
			{name: set, %s mutate: {patchStrategicMerge: {spec: {securityContext: {+(runAsUser): %d}}}}},
			{name: check, %[2]s validate: {failureAction: Enforce, pattern: {spec: {securityContext: {runAsUser: %[3]d}}}}}]}}`, i, forKind("Pod"), 1000660000+i))
		c.awaitIn(c.mustApply(policies[i]), `"reason":"Succeeded"`)
	}
	for _, namespace := range []string{"team-0", "team-1", "team-2", "shop"} {
		for i, spec := range []string{"", "securityContext: {runAsUser: 1000660000},"} {
			objects = append(objects, pod(namespace, fmt.Sprint("p", i), spec), fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: %s, name: d%d},
				spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {%s containers: [{name: app, image: app}]}}}}`, namespace, i, spec))
		}
	}
	verdicts := func() (all []string) {
		for _, object := range objects {
			_, stored, err := c.send(object, "&dryRun=All")
			all = append(all, fmt.Sprint(kube.HasCode(err, http.StatusBadRequest), regexp.MustCompile(`"runAsUser":\d+`).FindString(string(stored))))
		}
		return all
	}
	want := verdicts()
	require.Equal(t, []string{"false", `false"runAsUser":1000660000`, `false"runAsUser":1000660001`, "true"}, slices.Compact(slices.Sorted(slices.Values(want))))

	output, code := c.stile("consolidate", "--cluster", "--output", filepath.Join(c.dir, "merged"), "--output-format", "json")
	require.Zero(t, code, output)
	var plan struct{ Steps []struct{ Commands []string } }
	require.NoError(t, json.Unmarshal([]byte(output), &plan))
	for _, step := range plan.Steps {
		output, err := c.shell(strings.Join(step.Commands, "\n"))
		require.NoError(t, err, output)
		assert.Equal(t, want, verdicts(), step.Commands)
	}
	assert.Contains(t, c.read("/apis/kyverno.io/v1/policies"), `"items":[]`)

	byKyverno := func(args string) []string {
		output, _ := c.shell("cd " + c.dir + "; kyverno apply --resource " + c.file("objects.yaml", objects...) + " " + args) // Some objects fail.
		return slices.Sorted(slices.Values(regexp.MustCompile(`resource \S+ failed|fail: \d+, warn: \d+, error: \d+|runAsUser: 1000660001`).FindAllString(output, -1)))
	}
	want = byKyverno(c.file("old.yaml", policies...))
	assert.Contains(t, want, "resource team-1/Deployment/d1 failed")
	assert.Contains(t, want, "runAsUser: 1000660001")
	assert.Equal(t, want, byKyverno("merged/ids.yaml --values-file merged/ids_values.txt"))
}
