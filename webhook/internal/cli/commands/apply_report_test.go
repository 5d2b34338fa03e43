package commands

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var rewriteOutputs = flag.Bool("rewrite-outputs", false, "rewrite testdata/depot/outputs")

const applyToDepot = "apply policies.yaml -r resources.yaml --target-resources existing.yaml "

func enterDepot(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/depot")))
	t.Chdir(dir)
}

func TestApplyOutputs(t *testing.T) {
	t.Chdir("testdata/depot")
	seconds := regexp.MustCompile(`(seconds"?: ?)[1-9]\d+`)
	for file, flags := range map[string]string{
		"text.txt":          "",
		"explain.txt":       "--explain",
		"table.txt":         "--table --detailed-results",
		"report-v1.json":    "--output-format json --explain",
		"report-v1.yaml":    "--output-format yaml",
		"junit.xml":         "--output-format junit",
		"results.sarif":     "--output-format sarif",
		"policyreport.yaml": "--policy-report",
		"policyreport.json": "--policy-report --output-format json",
		"exceptions.yaml":   "--generate-exceptions",
	} {
		t.Run(file, func(t *testing.T) {
			run, path := runLine(t, applyToDepot+flags, ""), filepath.Join("outputs", file)
			run.stdout = seconds.ReplaceAllString(run.stdout, "${1}1")
			if *rewriteOutputs {
				writeFixture(t, path, run.stdout)
			}
			assert.Equal(t, commandRun{status: 1, stdout: readFixture(t, path)}, run)
			assert.NotContains(t, run.stdout, "c2VzYW1l", "the Secret's value")
		})
	}
}

func TestApplyReportsBrokenInputsInEachFormat(t *testing.T) {
	enterDepot(t)
	for format, want := range map[string][]string{
		"json":  {`"severity": "error"`, `"file": "<stdin>"`},
		"junit": {`<testsuite name="inputs" tests="1" failures="0" errors="1"`},
		"sarif": {`"executionSuccessful": false`, `"uri": "stdin"`, `"results": []`},
	} {
		run := runLine(t, "apply - -r resources.yaml --output-format "+format, "a: [")
		assert.Equal(t, 1, run.status)
		for _, text := range want {
			assert.Contains(t, run.stdout, text)
		}
	}
}

func TestApplyReportsWarnings(t *testing.T) {
	enterShop(t)
	for flags, want := range map[string]string{
		"--output-format junit": "<system-out>warning: validation error: Pin the image.",
		"--output-format sarif": `"level": "warning"`,
		"--policy-report":       "result: warn",
	} {
		run := runLine(t, applyToShop+"--audit-warn "+flags, "")
		assert.Zero(t, run.status)
		assert.Contains(t, run.stdout, want)
	}
}

// policyOf returns a ClusterPolicy with one rule for Pods.
func policyOf(name, body string) string {
	return "{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: " + name +
		"}, spec: {rules: [{name: rule, match: {any: [{resources: {kinds: [Pod]}}]}, " + body + "}]}}"
}

func TestApplyPlacesAViolationThatAMutationMoved(t *testing.T) {
	enterDepot(t)
	for image, wantLine := range map[string]int{"depot.example/first": 10, "first": 6} {
		prepend := policyOf("first", `mutate: {patchesJson6902: "[{op: add, path: /spec/containers/0, value: {name: first, image: `+image+`}}]"}`)
		var got struct {
			Resources []struct {
				Results []struct {
					Violations []struct{ Position struct{ Line int } }
				}
			}
		}
		require.NoError(t, json.Unmarshal([]byte(runLine(t, applyToDepot+"- --output-format json", prepend).stdout), &got))
		assert.Equal(t, wantLine, got.Resources[0].Results[1].Violations[0].Position.Line, image)
	}
}

func TestApplyGivesANamespacedPolicyItsOwnReport(t *testing.T) {
	enterDepot(t)
	local := strings.Replace(policyOf("local", "reportProperties: {failMessage: Not here.}, validate: {deny: {}}"), "ClusterPolicy", "Policy", 1)
	reports := strings.Split(runLine(t, applyToDepot+"- -p", local).stdout, "---\n")
	require.Len(t, reports, 2)
	assert.Contains(t, reports[1], "kind: PolicyReport\nmetadata:\n  name: local\n  namespace: default\nresults:\n- message: Not here.\n  policy: default/local\n")
}

const unsafeWorkloads = `
apiVersion: batch/v1
kind: CronJob
metadata: {name: Odd_Name}
spec:
  jobTemplate:
    spec:
      template:
        metadata:
          annotations: {container.apparmor.security.beta.kubernetes.io/app: unconfined}
        spec:
          hostNetwork: true
          securityContext: {sysctls: [{name: kernel.msgmax, value: "1"}], seLinuxOptions: {user: root}}
          volumes: [{name: root, hostPath: {path: /}}]
          containers:
          - name: app
            image: depot.example:5000/app:1@sha256:0000000000000000000000000000000000000000000000000000000000000000
            ports: [{containerPort: 80, hostPort: 80}]
            securityContext:
              {privileged: true, runAsUser: 0, procMount: Unmasked, capabilities: {add: [SYS_ADMIN]},
               seccompProfile: {type: Unconfined}, windowsOptions: {hostProcess: true}}
---
{apiVersion: v1, kind: Pod, metadata: {name: odd-name}, spec: {containers: [{name: app, image: app}]}}
`

func TestGeneratedExceptionsExcuseWhatFailed(t *testing.T) {
	enterDepot(t)
	writeFixture(t, "standard.yaml", policyOf("standard", "validate: {podSecurity: {level: restricted, version: latest}}"))
	const line = "apply policies.yaml standard.yaml -r - "
	generated := runLine(t, line+"--generate-exceptions", unsafeWorkloads)
	require.Equal(t, 1, generated.status, generated.stderr)
	assert.Contains(t, generated.stdout, "name: standard-autogen-cronjob-rule-default-odd-name\n")
	assert.Contains(t, generated.stdout, "- controlName: Privileged Containers\n    images:\n    - depot.example:5000/app*\n")
	assert.Contains(t, generated.stdout, "kinds:\n        - CronJob\n        - Job\n        - Pod\n")

	writeFixture(t, "exceptions.yaml", generated.stdout)
	excused := runLine(t, line+"-e exceptions.yaml", unsafeWorkloads)
	assert.Zero(t, excused.status, excused.stdout+excused.stderr)
	assert.Contains(t, excused.stdout, "pass: 0, fail: 0, warn: 0, error: 0, skip: 4")

	report := runLine(t, line+"-p", unsafeWorkloads).stdout
	assert.Contains(t, report, "standard: restricted\n    version: latest\n")
	assert.Contains(t, report, `{"ID":"runAsNonRoot","Name":"Running`)
}
